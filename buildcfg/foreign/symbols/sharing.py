"""Reads a preprocessed file, sharing the work on its headers with files that have the same."""

from __future__ import annotations

import hashlib
import os
import pickle
import re
from pathlib import Path

from buildcfg.foreign.symbols.definitions import Declaration, declarations
from buildcfg.foreign.symbols.statements import Literals


def _end_of_headers(text: str) -> int:
    """The last line marker that returns to the file itself, which the first marker names."""
    first = re.match(r'# \d+ (".*")', text)
    found = text.rfind(f" {first[1]} 2\n") if first else -1
    return text.rfind("\n", 0, found) + 1 if found >= 0 else 0


def read_declarations(text: str, literals: Literals, shared: Path | None) -> list[Declaration]:
    """`shared` is a folder that only this user can write."""
    cut = _end_of_headers(text)
    headers, rest = literals.hide(text[:cut]), literals.hide(text[cut:])
    whole = headers.count("{") == headers.count("}") and headers.rstrip().endswith((";", "}"))
    if not shared or not whole:
        return declarations(headers + rest)
    words = " ".join(headers.split()).encode(errors="surrogateescape")
    path = shared / hashlib.sha256(words).hexdigest()
    if path.exists():
        return [*pickle.loads(path.read_bytes()), *declarations(rest)]
    found, partial = declarations(headers), path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(pickle.dumps(found))
    partial.replace(path)
    return [*found, *declarations(rest)]

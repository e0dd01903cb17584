"""Hashes of what separately compiled code must agree on."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_TOKEN = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|\w+|\S)', re.DOTALL)


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def included_beside(header: Path) -> list[Path]:
    """The header, and those of its folder that it includes, directly or through others."""
    found = [header]
    for path in found:
        for name in re.findall(rb'#\s*include\s*"(?:ops/\w+/)?([\w.-]+)"', path.read_bytes()):
            if (beside := header.with_name(name.decode())).is_file() and beside not in found:
                found.append(beside)
    return found


def hash_headers(paths: Iterable[Path]) -> str:
    """Comments and spacing do not count."""
    return hash_text(repr([list(filter(None, _TOKEN.findall(p.read_bytes()))) for p in paths]))

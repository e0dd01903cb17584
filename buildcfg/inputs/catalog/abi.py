"""Hashes of what separately compiled code must agree on."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_TOKEN = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|\w+|\S)', re.DOTALL)


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def hash_headers(paths: Iterable[Path]) -> str:
    """Comments and spacing do not count."""
    return hash_text(repr([list(filter(None, _TOKEN.findall(p.read_bytes()))) for p in paths]))

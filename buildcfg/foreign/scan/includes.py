"""What the `#include` lines of a source tell."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from buildcfg.base.limits import SOURCE_BYTES
from buildcfg.inputs.reading.text import read_text

SUFFIXES = (".cpp", ".cc", ".cxx", ".hip", ".cu")

INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)[">]')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_CONDITION = re.compile(r"(?m)^[ \t]*#[ \t]*(?:if|else|elif|endif|pragma).*")
_HIP = re.compile(r'#[ \t]*include[ \t]*["<]hip/|\b(?:USE_ROCM|__HIPCC__|__HIP_PLATFORM_\w+)\b')
_MOST_BYTES = 1 << 16  # of a file that only includes others


def source_text(path: Path) -> str:
    return read_text(path, SOURCE_BYTES)


def bundled_sources(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """The sources beside `path` that it includes, if it does nothing else."""
    if path.stat().st_size > _MOST_BYTES:
        return []
    text = _COMMENT.sub("", source_text(path))
    names = INCLUDE.findall(text)
    if not all(name.lower().endswith(suffixes) for name in names):
        return []
    # A macro that it defines first would make it an instance of its own.
    if _CONDITION.sub("", INCLUDE.sub("", text)).strip():
        return []
    members = [Path(os.path.normpath(path.parent / name)) for name in names]
    return members if all(map(os.path.isfile, members)) else []


def written_for_hip(sources: Iterable[Path]) -> bool:
    """Whether one of these files provides for HIP, itself or in a header near it."""
    waiting = [path.resolve() for path in sources]
    seen = set(waiting)
    while waiting:
        path = waiting.pop()
        text = _COMMENT.sub("", source_text(path))
        if _HIP.search(text):
            return True
        named = (path.parent / name for name in INCLUDE.findall(text))
        found = {header.resolve() for header in named if header.is_file()} - seen
        seen |= found
        waiting += found
    return False

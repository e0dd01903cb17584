"""Lists the source files of a tree."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from buildcfg.base import limits
from buildcfg.base.errors import InputError, Place

_BUILD_FOLDER = "CMakeFiles"


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
    """Follows links to folders, but for those that lead back to one above."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in above):
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    for entry in entries:
        if entry.is_file():
            yield prefix + entry.name
        elif entry.is_dir() and entry.name != _BUILD_FOLDER:
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*above, real))


def source_files(tree: Path, suffixes: tuple[str, ...]) -> list[str]:
    """Sorted paths below `tree`. Hidden files and folders, and CMake's own, are passed over."""
    if not tree.is_dir():
        hint = "give the folder that holds the library's kernel sources"
        raise InputError("there is no such folder", Place(str(tree)), hint)
    found = (name for name in _walk(tree, "", ()) if name.lower().endswith(suffixes))
    sources = sorted(islice(found, limits.INSTANCES + 1))
    if len(sources) > limits.INSTANCES:
        raise InputError(f"too many files: the limit is {limits.INSTANCES:,}", Place(str(tree)))
    return sources

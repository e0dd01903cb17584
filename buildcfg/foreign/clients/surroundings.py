"""The folders of a library and its clients, in which includes are looked for."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from buildcfg.foreign.clients.code_file import CodeFile
from buildcfg.foreign.scan.includes import SUFFIXES
from buildcfg.foreign.scan.listing import source_files

SOURCES = (*SUFFIXES, ".c", ".c++")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh")
FRAGMENTS = (".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def")
CODE = (*SOURCES, *HEADERS, *FRAGMENTS)

_TOP_MARKS = (".git", "PKG-INFO")
_PROJECT_MARKS = ("include", "CMakeLists.txt", "setup.py", "meson.build", "Makefile")


def library_top(root: Path) -> Path:
    """The checkout or source archive that a catalog's root is in."""
    root = root.resolve()
    # A home folder, /tmp and /usr hold many projects.
    above = [p for p in (root, *root.parents[:-2]) if not Path.home().is_relative_to(p)]
    for marks, folders in ((_TOP_MARKS, above), (_PROJECT_MARKS, above[::-1])):
        for folder in folders:
            if any((folder / mark).exists() for mark in marks):
                return folder
    return root.parent if root.parent in above else root


def code_files(folder: Path) -> list[Path]:
    return [folder / name for name in source_files(folder, CODE)]


class Surroundings:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            self._by_name[path.name].append(path)
        self._files: dict[Path, CodeFile] = {}
        self._included: dict[CodeFile, list[CodeFile]] = {}
        self._reached: dict[CodeFile, frozenset[CodeFile]] = {}
        self.missing: dict[CodeFile, list[str]] = defaultdict(list)  # the includes not found

    def file(self, path: Path) -> CodeFile:
        if path not in self._files:
            self._files[path] = CodeFile(path)
        return self._files[path]

    def _candidates(self, name: str, folder: Path) -> Sequence[Path]:
        """The search path is unknown, so any file counts whose path ends in `name`."""
        beside = Path(os.path.normpath(folder / name))
        ending = "/" + os.path.normpath(name).replace("../", "")
        found = [p for p in self._by_name.get(beside.name, ()) if str(p).endswith(ending)]
        return [beside] if beside.is_file() else found

    def included(self, file: CodeFile) -> list[CodeFile]:
        if file not in self._included:
            self._included[file] = []
            for name in file.includes:
                paths = self._candidates(name, file.path.parent)
                self._included[file] += map(self.file, paths)
                if not paths:
                    self.missing[file].append(name)
        return self._included[file]

    def _walk(self, first: CodeFile) -> Iterator[CodeFile]:
        waiting, seen = [first], {first}
        while waiting:
            yield (file := waiting.pop())
            waiting += (found := set(self.included(file)) - seen)
            seen |= found

    def seen_by(self, source: CodeFile) -> frozenset[CodeFile]:
        """`source`, and all that it includes at any depth."""
        for header in self.included(source):
            if header not in self._reached:
                self._reached[header] = frozenset(self._walk(header))
        return frozenset([source]).union(*(self._reached[h] for h in self.included(source)))

"""Which of the catalog's files a path is, and whether the build generated it."""

from __future__ import annotations

import filecmp
import os
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath

from buildcfg.base.errors import InputError, printable
from buildcfg.foreign.file_lists import MOVED_HINT
from buildcfg.foreign.wrap.ledger import Ledger
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Instance

_BUILD_FOLDER = re.compile(r"_?(?:build|gen|generated)(?:[-_.].*)?")
_BUILD_FILES = ("CMakeCache.txt", "build.ninja")
_OTHER_PROJECTS = {"CMakeFiles", "_deps", "subprojects", "meson-private", "third_party"}


def _shared_ending(path: Path, source: str) -> int:
    pairs = zip(reversed(path.parts), reversed(PurePosixPath(source).parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class Places:
    """Every path here is real: absolute, and without links."""

    def __init__(self, catalog: Catalog, ledger: Ledger) -> None:
        self.catalog, self.ledger = catalog, ledger
        self.root = catalog.root.resolve()
        self._above = {self.root, *self.root.parents}
        self._at: dict[Path, list[Instance]] = defaultdict(list)
        self._named: dict[str, list[Instance]] = defaultdict(list)
        for instance in catalog.instances:
            self._at[(self.root / instance.source).resolve()].append(instance)
            self._named[PurePosixPath(instance.source).name].append(instance)
        self._folders = {PurePosixPath(i.source).parts[0] for i in catalog.instances}

    def _is_copy(self, path: Path) -> bool:
        """Of a file around the tree, as when pip unpacks the project or copies it."""
        endings = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
        originals = (top / ending for top in self.root.parents[:4] for ending in endings)
        return any(
            original != path and original.is_file() and filecmp.cmp(original, path, shallow=False)
            for original in originals
        )

    def is_generated(self, path: Path) -> bool:
        globs = (
            f"*/{glob.strip('/')}{end}" for glob in self.catalog.generated for end in ("", "/*")
        )
        if str(path) in self.ledger.generated or any(fnmatchcase(str(path), g) for g in globs):
            return True
        own_folders = [parent for parent in path.parents if parent not in self._above]
        # A folder beside the tree's top is no build folder merely by its name, as /build may be.
        named = own_folders[:-1] if own_folders and len(own_folders[-1].parts) <= 2 else own_folders
        # Build tools ask about thousands of sources, so the dearer tests come last.
        likely = (
            path.stat().st_mtime_ns >= self.ledger.started
            or any(_BUILD_FOLDER.fullmatch(folder.name) for folder in named)
            or any((folder / name).exists() for folder in own_folders for name in _BUILD_FILES)
        )
        return likely and not (
            _OTHER_PROJECTS.intersection(Path(os.path.relpath(path, self.root)).parts)
            or any((folder / ".git").exists() for folder in own_folders)
            or self._is_copy(path)
        )

    def instances(self, path: Path) -> list[Instance]:
        """Those of the file itself, or of the file that it is a copy or a new generation of."""
        if path in self._at:
            return self._at[path]
        namesakes = self._named.get(path.name, [])
        best = max((_shared_ending(path, instance.source) for instance in namesakes), default=0)
        found = [i for i in namesakes if _shared_ending(path, i.source) == best]
        if len({instance.source for instance in found}) != 1:
            return []
        original = self.root / found[0].source
        if original.is_file() and filecmp.cmp(original, path, shallow=False):
            return found
        if self.is_generated(path):
            self.ledger.generated.add(str(path))
            return found
        if original.exists():
            return []
        if path.stat().st_ctime_ns >= self.ledger.started:  # unpacked by this build
            return found
        raise InputError(
            f"the build compiles {printable(str(path))}, but the catalog looks for that file "
            f"in {printable(str(self.root))}, where it is not",
            hint=MOVED_HINT,
        )

    def folder_in_tree(self, folder: Path) -> PurePosixPath:
        """Where a folder of generated files would lie. A build folder often mirrors the tree."""
        if folder.is_relative_to(self.root):
            below = folder.relative_to(self.root).parts
            return PurePosixPath(*(part for part in below if not _BUILD_FOLDER.fullmatch(part)))
        for start in reversed(range(1, len(folder.parts))):
            below = folder.parts[start:]
            if folder.parts[start - 1] == self.root.name and (self.root / below[0]).is_dir():
                return PurePosixPath(*below)
        return PurePosixPath(folder.name if folder.name in self._folders else "")

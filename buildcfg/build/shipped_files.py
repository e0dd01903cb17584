"""The product's own files: what a wheel or an sdist holds of the source folder.

A file is the product's if a glob of `[tool.buildcfg]` matches it, and the sources know it: git
tracks it, or the list in an sdist or a wheel has it. A file that is newer than that ships once the
product uses it. A bare copy of the sources has only the globs to go by.
"""

import functools
import hashlib
import io
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from buildcfg.base.errors import enumerate_names
from buildcfg.base.files import LEDGER
from buildcfg.base.version import commit, loader_folder, source_root
from buildcfg.build.toolchain.project import pyproject

SOURCE = "buildcfg/source/"
_LIST = "FILES"
_TOOL = "buildcfg/"
_LOADER = "library/python/"
# Only a C++ compiler reads these. In one archive, they take a third less of a wheel.
HOST_PROGRAMS = ("library/runtime/", "library/profiler/")
_ARCHIVE = "host_programs.zip"
# What marks a folder as the output of a build, or as an environment.
_NOT_SOURCES = ("CMakeCache.txt", "pyvenv.cfg", LEDGER)


def own_files(*, sdist: bool = False) -> dict[str, Path | zipfile.Path]:
    """By path in a checkout."""
    globs = pyproject()["tool"]["buildcfg"]
    found = archived_files() | _matching([*globs["wheel"], *(globs["sdist"] if sdist else ())])
    known = _known_names()
    if known is None:
        return found
    # Only the list tells an installed loader from the packs and headers that share its folder.
    if not (source_root() / _LOADER).exists():
        loader = (name for name in known if name.startswith(_LOADER))
        found |= {name: loader_folder() / name.removeprefix(_LOADER) for name in loader}
    own = {name: found[name] for name in found.keys() & known}
    own |= {name: found[name] for name in found.keys() & _matching(globs["discovered"])}
    added = own
    while added and (rest := found.keys() - own.keys()):
        texts = [p.read_text(encoding="utf-8", errors="replace") for p in added.values()]
        added = {name: found[name] for name in rest if _is_used(PurePosixPath(name), texts)}
        # A package's own module is imported with any module of it.
        packages = {f"{p}/__init__.py" for name in added for p in PurePosixPath(name).parents}
        added |= {name: found[name] for name in rest & packages}
        own = own | added
    return dict(sorted(own.items()))


def archived_files() -> dict[str, Path | zipfile.Path]:
    """None in a checkout."""
    if not (path := source_root() / _ARCHIVE).exists():
        return {}
    archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    return {name: zipfile.Path(archive, name) for name in archive.namelist()}


def source_files() -> dict[str, bytes]:
    """By path below site-packages; the same from a checkout and from an installed wheel."""
    own = own_files()
    files = {SOURCE + name: data for name, data in provenance(own).items()}
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:  # the wheel compresses it
        for name, path in own.items():
            if name.startswith(HOST_PROGRAMS):
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
            elif name.startswith((_TOOL, _LOADER)):
                files[name.removeprefix(_LOADER)] = path.read_bytes()
            else:
                files[SOURCE + name] = path.read_bytes()
    return files | {SOURCE + _ARCHIVE: buffer.getvalue()}


def metadata_files() -> dict[str, bytes]:
    """Those of `source_files` that a pack wheel's metadata comes from."""
    names = ("pyproject.toml", "LICENSE")
    return {SOURCE + name: (source_root() / name).read_bytes() for name in names}


def note_left_out() -> None:
    """Names the files that look like sources, and yet do not ship."""
    if names := sorted(_matching(pyproject()["tool"]["buildcfg"]["wheel"]).keys() - own_files()):
        listed = enumerate_names(names, 5)
        print(f"note: left out, as neither tracked nor used: {listed}", file=sys.stderr)


def provenance(names: Iterable[str]) -> dict[str, bytes]:
    """The files that stand in for git, in sources that have left it."""
    listing = "".join(f"{name}\n" for name in sorted(names))
    return {"COMMIT": f"{commit()}\n".encode(), _LIST: os.fsencode(listing)}


def digest(files: Mapping[str, bytes]) -> str:
    total = hashlib.sha256()
    for name, data in sorted(files.items()):
        total.update(name.encode() + hashlib.sha256(data).digest())
    return total.hexdigest()[:16]


def _matching(globs: Iterable[str]) -> dict[str, Path]:
    root, found = source_root(), {}

    @functools.cache
    def is_output(base: Path, folder: str) -> bool:
        marks, above = (base / folder / mark for mark in _NOT_SOURCES), folder.rpartition("/")[0]
        return folder != "" and (any(map(Path.exists, marks)) or is_output(base, above))

    for glob in globs:
        # In a wheel, the tool lies around its sources and not among them.
        base = Path(__file__).resolve().parents[2] if glob.startswith(_TOOL) else root
        for path in base.glob(glob):
            relative = path.relative_to(base)
            name = relative.as_posix()
            hidden = any(p[0] in ".#" and p not in glob.split("/") for p in relative.parts)
            if hidden or name.startswith(SOURCE) or not name.isprintable() or not path.is_file():
                continue
            if not is_output(base, name.rpartition("/")[0]):
                found[name] = path
    return dict(sorted(found.items()))


def _known_names() -> set[str] | None:
    root = source_root()
    try:
        if (root / ".git").exists():
            command = ["git", f"--git-dir={root / '.git'}", "ls-files", "-z"]
            listing = subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
        else:
            listing = (root / _LIST).read_bytes()
    except OSError:
        return None
    names = set(re.split(r"[\0\r\n]", os.fsdecode(listing)))
    return names if "pyproject.toml" in names else None


def _is_used(name: PurePosixPath, texts: Iterable[str]) -> bool:
    """Whether one of `texts` names the file, or imports it."""
    word = name.parent.name if name.name == "__init__.py" else name.stem
    patterns = [] if name.name == "__init__.py" else [rf"(?<![\w.-]){re.escape(name.name)}\b"]
    if name.suffix == ".py":
        statement = r"\b(?:from|import) (?=\.|buildcfg|ck_kernels|tests)[\w. ]*(?:\([^)]*|[\w, ]*)"
        patterns.append(rf"{statement}\b{re.escape(word)}\b")
    pattern = re.compile("|".join(patterns))
    return any(word in text and pattern.search(text) for text in texts)

"""The one module that writes generated files: atomically, on change, and over none of the user's.

A command that writes to a name which the user chose calls `require_ours` before its work, or
`write_tree`.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place, enumerate_names, quote

LEDGER = ".buildcfg-files"
_HEAD_BYTES = 4096


def cache_folder() -> Path:
    return (
        Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "ck-kernels"
    )


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _holds(path: Path, data: bytes) -> bool:
    try:
        return path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def require_ours(path: Path, mark: bytes, writer: str, hint: str = "") -> None:
    """Refuses a file that `writer` did not write. An empty one, or a pipe, has nothing to lose.

    `mark` is a regular expression that the start of each file of `writer` matches.
    """
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head and not re.match(mark, head, re.DOTALL):
            raise _not_ours(path, writer, hint)


def require_unedited(path: Path, content: str, writer: str) -> None:
    """`require_ours` for a format with no room for a mark: a hidden copy knows the last content."""
    data = path.read_bytes() if path.is_file() else b""
    if data not in (b"", content.encode()) and not _holds(_hidden_copy(path), data):
        raise _not_ours(path, writer, "")


def write_with_copy(path: Path, content: str) -> None:
    write_file(path, content)
    _replace(_hidden_copy(path), content)


def _hidden_copy(path: Path) -> Path:
    return path.with_name(f".buildcfg-{path.name}")


def _not_ours(path: Path, writer: str, hint: str) -> InputError:
    message = f"the file exists, and is not what `{writer}` wrote"
    return InputError(message, Place(str(path)), hint or "move it, or write to another place")


def write_file(path: Path, content: str | bytes) -> bool:
    """Returns whether the file changed. A link stays one, and the file that it names is written."""
    if path.exists() and not path.is_file():  # a terminal or a pipe; a folder fails here
        path.write_bytes(_as_bytes(content))
        return True
    return _replace(Path(os.path.realpath(path)) if path.is_symlink() else path, content)


def _replace(path: Path, content: str | bytes) -> bool:
    """Follows no link at `path`. A reader sees the old content or the new, never a part."""
    data = _as_bytes(content)
    if _holds(path, data):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:100]}.{os.getpid()}.partial")
    try:
        temporary.write_bytes(data)
        if path.is_file():
            temporary.chmod(path.stat().st_mode & 0o777)
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)
    return True


def _inside(folder: Path, name: str) -> bool:
    """Whether `name` stays below the resolved `folder`, through any links on the way."""
    relative = PurePosixPath(name)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts or "\0" in name:
        return False
    return (folder / name).parent.resolve().is_relative_to(folder)


def _read_ledger(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / LEDGER).read_bytes())["files"]
        return {name for name in names if isinstance(name, str)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _write_ledger(folder: Path, names: Iterable[str]) -> None:
    _replace(
        folder / LEDGER, json.dumps({"format": formats.LEDGER, "files": sorted(names)}, indent=1)
    )


@dataclass(frozen=True)
class Changes:
    written: tuple[str, ...]
    removed: tuple[str, ...]


def require_room(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Refuses what `write_tree` would refuse."""
    place, folder = Place(str(folder)), folder.resolve()
    if outside := [name for name in files if not _inside(folder, name)]:
        raise InputError(f"{quote(outside[0])} would lie outside the output folder", place)
    ours = _read_ledger(folder)
    foreign = [
        name
        for name in sorted(files.keys() - ours)
        if os.path.lexists(folder / name) and not _holds(folder / name, _as_bytes(files[name]))
    ]
    parents = {parent for name in files for parent in PurePosixPath(name).parents}
    foreign += sorted(str(parent) for parent in parents if (folder / parent).is_file())
    if foreign:
        raise InputError(
            f"files that were not generated are in the way: {enumerate_names(foreign, 5)}",
            place,
            "move them, or choose another folder",
        )


def write_tree(folder: Path, files: Mapping[str, str | bytes]) -> Changes:
    """Makes `folder` hold `files`. Overwrites and removes only what an earlier call wrote."""
    require_room(folder, files)
    folder = folder.resolve()
    ours = _read_ledger(folder)
    # Before the files, so that those of an interrupted run are known to the next.
    if not ours.issuperset(files):
        _write_ledger(folder, ours.union(files))
    written = [name for name in sorted(files) if _replace(folder / name, files[name])]
    removed = []
    for name in sorted(ours - files.keys()):
        if _inside(folder, name) and (folder / name).is_file():
            (folder / name).unlink()
            removed.append(name)
            with suppress(OSError):  # the first folder that is not empty ends it
                for parent in list(PurePosixPath(name).parents)[:-1]:
                    (folder / parent).rmdir()
    _write_ledger(folder, files)
    return Changes(tuple(written), tuple(removed))

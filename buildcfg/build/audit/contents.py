"""The files of a wheel or a folder, read on demand."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import BuildError


@dataclass(frozen=True)
class Contents:
    label: str
    names: frozenset[str]  # relative, with forward slashes
    read: Callable[[str], bytes]
    is_wheel: bool = False
    folder: Path | None = None


def folder_contents(folder: Path) -> Contents:
    names = frozenset(
        (Path(parent) / name).relative_to(folder).as_posix()
        for parent, _, files in os.walk(folder)
        if Path(parent).name != "__pycache__"
        for name in files
        if Path(parent, name).is_file()  # a link to nothing is a missing file
    )
    return Contents(
        str(folder), names, lambda n: (folder / n).read_bytes(), folder=folder.resolve()
    )


def wheel_contents(label: str, data: bytes) -> Contents:
    files = read_archive(label, data)
    return Contents(label, frozenset(files), files.__getitem__, is_wheel=True)


def read_archive(label: str, data: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {m.filename: archive.read(m) for m in archive.infolist() if not m.is_dir()}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise BuildError(f"{label} is damaged, or no zip archive: {error}") from error

"""Which op folders a path of `op_folders` stands for."""

from __future__ import annotations

import re
from pathlib import Path

from buildcfg.base.errors import InputError, Place, quote, suggest
from buildcfg.inputs.catalog.op_folders.resolving import OP_FILE

# What `#include "..."` cannot hold. The range at the end is that of bytes which are not UTF-8.
_BAD_SIGN = re.compile(r'["\\\x00-\x1f\ud800-\udfff]')


def op_folders_at(path: Path, place: Place) -> list[Path]:
    """An op folder itself, its op.toml, or a folder of op folders."""
    if path.name == OP_FILE and path.is_file():
        path = path.parent
    if not path.is_dir():
        beside = [p.name for p in path.parent.glob("*") if p.is_dir()]
        hint = suggest(path.name, beside) or "give a folder, relative to this file, and no glob"
        raise InputError(f"there is no folder {quote(path)}", place, hint)
    folders = [path] if (path / OP_FILE).exists() else sorted(path.glob("[!.]*"))
    for folder in folders:
        if not (folder / OP_FILE).exists() and (misnamed := _misnamed(folder)):
            raise InputError(f"{folder} has no {OP_FILE}", place, f"rename {misnamed} to that")
    folders = [folder for folder in folders if (folder / OP_FILE).exists()]
    if not folders:
        hint = f"each op is a folder with an {OP_FILE}; `buildcfg new-op NAME` writes one"
        raise InputError(f"{quote(path)} holds no op folder", place, hint)
    for folder in folders:
        if sign := _BAD_SIGN.search(str(folder.resolve())):
            message = f"a compiler cannot include files whose path holds {sign[0]!r}"
            raise InputError(message, Place(str(folder.resolve())), "move or rename the folder")
    return folders


def _misnamed(folder: Path) -> str:
    """A folder with kernels would otherwise be passed over in silence."""
    has_kernels = any((folder / name).is_file() for name in ("gpu.hpp", "cpu.hpp"))
    files = sorted(folder.glob("*.[Tt][Oo][Mm][Ll]*")) if has_kernels else []
    return files[0].name if files else ""

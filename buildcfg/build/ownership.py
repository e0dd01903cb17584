"""Refuses a folder that a build must not, or cannot, work in, before anything is written there."""

import os
import re
from pathlib import Path

from buildcfg.base.errors import InputError, Place, enumerate_names
from buildcfg.base.files import LEDGER
from buildcfg.base.version import source_root

LOCK = "buildcfg.lock"
_OWN_FOLDER = "give the build a folder of its own"
# What this project writes into a build folder, and what CMake and Ninja do.
_PROJECT_NAMES = ("generated", "toolchain", "source", "objects", "package")
_TOOL_NAMES = (
    *("CMakeCache.txt", "CMakeFiles", "cmake_install.cmake", "install_manifest.txt"),
    *("build.ninja", ".ninja_log", ".ninja_deps", "Makefile", "compile_commands.json"),
    *("runtime", "profiler", "packs.ninja"),
)
# The range at the end is that of bytes which are not UTF-8.
_BAD_ANYWHERE = r'\$[{<]|[;"\\|\x00-\x1f\ud800-\udfff]'
_BAD_IN_BUILD_FOLDER = _BAD_ANYWHERE + r"|[#$\[\]<>]"


def require_usable_paths(folder: Path) -> None:
    for path, bad, action, hint in (
        (source_root(), _BAD_ANYWHERE, "build sources", "move the sources, or rename their folder"),
        (folder, _BAD_IN_BUILD_FOLDER, "build in a folder", "choose another build folder"),
    ):
        if special := re.search(bad, str(path)):
            message = f"CMake cannot {action} whose path holds {special[0]!r}"
            raise InputError(message, Place(str(path)), hint)


def require_own_build_folder(folder: Path) -> None:
    """For `buildcfg build`, which starts CMake afresh whenever it sees fit."""
    require_usable_paths(folder)
    if (folder / "CMakeLists.txt").exists():
        raise InputError(f"{folder} holds sources", hint="give --build-dir a folder of its own")
    cache = _cache(folder)
    if "CMAKE_HOME_DIRECTORY" in cache and "CK_PREPARED" not in cache:
        raise _configured_by_another(folder, cache)
    # The lock is made first, so a build that starts at this very moment is no stranger.
    if (taken := _taken(folder, *_PROJECT_NAMES, *_TOOL_NAMES)) and not (folder / LOCK).exists():
        raise _in_the_way(folder, taken)


def require_own_cmake_folder(folder: Path) -> None:
    """For pip and plain CMake, whose own files are there already."""
    require_usable_paths(folder)
    taken = _taken(folder, *_PROJECT_NAMES)
    if taken and not (folder / "generated" / LEDGER).exists():
        raise _in_the_way(folder, taken)


def require_no_other_project(folder: Path) -> None:
    """For pip's build-dir: scikit-build-core drops a cache that was made for other sources."""
    cache = _cache(folder)
    if cache.get("CMAKE_PROJECT_NAME", "ck_kernels") != "ck_kernels" or "CK_PREPARED" in cache:
        raise _configured_by_another(folder, cache)
    if not cache and (taken := _taken(folder, "build.ninja", "Makefile")):
        raise _in_the_way(folder, taken)


def require_own_stage(folder: Path, packs_only: bool = False) -> None:
    """Files that equal ours would pass for ours, and a later run could remove them."""
    names = ["buildcfg", "ck_kernels", *(path.name for path in folder.glob("ck_kernels_pack_*"))]
    if (taken := _taken(folder, *names)) and not (folder / LEDGER).exists():
        raise _in_the_way(folder, taken, "give --stage a folder of its own")
    if packs_only and _taken(folder, "ck_kernels"):
        hint = "give --stage a folder of its own, and put that in CK_PACK_PATH"
        message = "the folder holds a core, which --packs-only would remove"
        raise InputError(message, Place(str(folder)), hint)


def _cache(folder: Path) -> dict[str, str]:
    try:
        text = (folder / "CMakeCache.txt").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return {}
    return dict(re.findall(r"(?m)^(\w+):\w+=(.*)", text))


def _taken(folder: Path, *names: str) -> list[str]:
    """Those of `names` that exist, and are more than an empty folder."""
    paths = (folder / name for name in names if os.path.lexists(folder / name))
    return [p.name for p in paths if p.is_symlink() or not p.is_dir() or any(p.iterdir())]


def _configured_by_another(folder: Path, cache: dict[str, str]) -> InputError:
    sources = cache.get("CMAKE_HOME_DIRECTORY", "other sources")
    message = f"the folder belongs to another CMake build, of {sources}"
    return InputError(message, Place(str(folder)), _OWN_FOLDER)


def _in_the_way(folder: Path, names: list[str], hint: str = _OWN_FOLDER) -> InputError:
    message = f"files that were not generated are in the way: {enumerate_names(names, 5)}"
    return InputError(message, Place(str(folder)), hint)

"""Where the runtime, the headers and the packs are on disk.

Functions import what they need: pathlib and importlib.metadata each take as long as this package.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from ck_kernels._errors import PackError
from ck_kernels._forking import importing

if TYPE_CHECKING:
    from pathlib import Path

_ENTRY_POINT_GROUP = "ck_kernels.packs"
_FORMAT = 1
# What the loader reads of each file: a type, a list of one shape, or the keys of an object.
_SHAPES: dict[str, Any] = {
    "manifest.json": {
        "digest": str,
        "dtypes": [str],
        "ops": [str],
        "composed": [{"op": str, "dtype": str}],
    },
    "reasons.json": {
        "target": str,
        "gpu_targets": [str],
        "arguments": [str],
        "reasons": [{"kind": str, "text": str, "arguments": list | None}],
        "absent": [
            dict.fromkeys(("op", "inputs", "output", "layout", "epilogue"), str) | {"reason": int}
        ],
        "possible": [{"targets": [str], "kinds": [str], "ids": [str]}],
    },
}


def root() -> Path:
    """The folder that holds lib/, include/, bin/ and packs/."""
    with importing:
        from pathlib import Path

    if staged := os.environ.get("CK_KERNELS_ROOT"):
        return Path(staged).absolute()
    # An editable install has the Python files in the checkout and the built ones elsewhere, and
    # puts both folders on the package's path.
    folders = map(Path, sys.modules["ck_kernels"].__path__)
    return next((each for each in folders if (each / "lib").is_dir()), Path(__file__).parent)


def find(relative_path: str) -> str:
    path = root() / relative_path
    if not path.exists() and "libck_kernels" not in relative_path and not has_tool():
        raise PackError(
            f"{path} does not exist. A core of `--runtime-only` has no headers, CMake package or "
            "profiler: compile against a full wheel of this version."
        )
    if not path.exists():
        raise PackError(
            f"{path} does not exist, so this copy of ck_kernels is not built or not complete. "
            "Install a wheel from `buildcfg build`, or run `pip install .` in the source folder. "
            "CK_KERNELS_ROOT, if it is set, must name a folder that holds lib/ and packs/."
        )
    return str(path)


def get_include() -> str:
    """Returns the folder to put on a C or C++ compiler's include path, for <ck/kernels.hpp>."""
    return find("include/ck/kernels.hpp").removesuffix("/ck/kernels.hpp")


def get_cmake_dir() -> str:
    """Returns the value of `ck_kernels_DIR` with which CMake finds this installation."""
    return find("lib/cmake/ck_kernels")


def split_pack_folders() -> list[str]:
    """The folders of the pack wheels that are installed."""
    folders: set[str] = set()
    with importing:  # they import more as they run
        import importlib.metadata
        import importlib.util

        for entry_point in importlib.metadata.entry_points(group=_ENTRY_POINT_GROUP):
            spec = importlib.util.find_spec(entry_point.module)
            if spec is not None:
                folders.update(spec.submodule_search_locations or ())
    return sorted(folders)


def has_tool() -> bool:
    """Whether buildcfg is here: a core of `--runtime-only` comes without it."""
    with importing:
        import importlib.util

        return importlib.util.find_spec("buildcfg") is not None


def is_bundled(pack_folder: str) -> bool:
    """Whether a pack came in the same wheel as the runtime."""
    with importing:
        from pathlib import Path

    return Path(pack_folder).parent.resolve() == (root() / "packs").resolve()


def read_json(folder: str, name: str) -> dict[str, Any]:
    """Reads manifest.json or reasons.json."""
    with importing:
        import json
        from pathlib import Path

    path = Path(folder, name)
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise PackError(f"{path} cannot be read ({error}); reinstall its wheel") from None
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise PackError(
            f"{path} is not of format {_FORMAT}, the one that this ck_kernels reads; "
            "install a core and packs of one version"
        )
    damaged = [key for key, shape in _SHAPES[name].items() if not _fits(content.get(key), shape)]
    if name == "reasons.json" and not damaged and not _reasons_are_whole(content):
        damaged = ["reasons"]
    if damaged:
        raise PackError(f'{path} is damaged: it has no valid "{damaged[0]}"; reinstall its wheel')
    return content


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            key in value and _fits(value[key], each) for key, each in shape.items()
        )
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    return isinstance(value, shape)


def _reasons_are_whole(build: dict[str, Any]) -> bool:
    reasons = build["reasons"]
    return all(0 <= row["reason"] < len(reasons) for row in build["absent"]) and all(
        _fits(reason["arguments"] or [], [str]) for reason in reasons
    )

"""What pack wheels will meet in this Python environment."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from buildcfg.base.errors import enumerate_names
from buildcfg.base.version import VERSION
from buildcfg.outputs.emit.headers import pack_package
from buildcfg.selection.plan import Plan

_BUILD_A_CORE = "`buildcfg build --split` writes the core of these sources"


def _folders(module: str) -> list[Path]:
    """Without importing it."""
    spec = PathFinder.find_spec(module)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def installed_root() -> Path | None:
    """The folder of the core that Python would load."""
    named = os.environ.get("CK_KERNELS_ROOT")
    roots = [Path(named)] if named else _folders("ck_kernels")
    return next((root for root in roots if (root / "lib").is_dir()), None)


def core_warnings(plan: Plan) -> Iterator[str]:
    root = installed_root()
    if root is None or not (header := root / "include/ck/version.h").is_file():
        yield f"no core is installed here, and the packs need one; {_BUILD_A_CORE}"
        return
    macros = dict(re.findall(r'#define CK_(\w+) "(.*)"', header.read_text(encoding="utf-8")))
    found = (macros.get("VERSION"), macros.get("ABI_HASH"))
    if found != (VERSION, plan.catalog.abi):
        yield (
            f"the core in {header.parents[2]} will refuse these packs: it is of version {found[0]} "
            f"and ABI {found[1]}, and they of {VERSION} and {plan.catalog.abi}. Run the buildcfg "
            f"that came with it; or {_BUILD_A_CORE}"
        )


def replacement_warnings(plan: Plan, package: str) -> Iterator[str]:
    """pip keeps one pack of a name and target."""
    for pack in plan.packs:
        for folder in _folders(pack_package(pack.target, package)):
            with suppress(OSError, ValueError, LookupError, TypeError):
                ops = json.loads((folder / "manifest.json").read_bytes())["ops"]
                if lost := sorted(set(ops) - set(pack.ops)):
                    yield (
                        f"installing the pack for {pack.target} replaces the one in {folder}, "
                        f"and with it {enumerate_names(lost, 5)}; to keep both, give this one "
                        "another [package] name in ck.toml"
                    )

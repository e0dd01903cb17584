"""--mend: the selection of the installed packs, and some kernels more."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from buildcfg.base.errors import BuildError, InputError, Place, Problems
from buildcfg.build.installed import installed_root
from buildcfg.build.toolchain.packages import installer
from buildcfg.cli.options import add_selection, load_config
from buildcfg.inputs.catalog.masks import Mask, union, union_of
from buildcfg.inputs.config import Config
from buildcfg.selection import select

_PACKS = ("packs/*", "ck_kernels/packs/*", "ck_kernels_pack_*")


class _Pack(NamedTuple):
    target: str
    ids: list[str]
    flags: list[str]  # of its build
    built_beside: list[str]  # the targets of that
    is_split: bool


def add_mending(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mend",
        action="append",
        metavar="RULE",
        help="select what the installed packs have, and these kernels too",
    )
    parser.add_argument(
        "--installed",
        type=Path,
        metavar="DIR",
        help="for --mend: where those packs are (default: in this Python environment)",
    )


def _read(folder: Path) -> _Pack | None:
    """None for a pack of the user's own package, which its own ck.toml describes."""
    try:
        manifest: Any = json.loads((folder / "manifest.json").read_bytes())
        build: Any = json.loads((folder / "reasons.json").read_bytes())
        is_split = folder.parent.name != "packs"
        ids = [instance["id"] for instance in manifest["instances"]]
        pack = _Pack(build["target"], ids, build["arguments"], build["gpu_targets"], is_split)
    except (OSError, ValueError, LookupError, TypeError) as error:
        hint = "reinstall its wheel"
        raise InputError(f"the pack cannot be read ({error})", Place(str(folder)), hint) from None
    return None if is_split and manifest.get("package") else pack


def _installed_packs(named: Path | None) -> list[_Pack]:
    root = installed_root()
    places = [named] if named else [root, root.parent] if root else []
    folders = {f for place in places for glob in _PACKS for f in place.glob(glob)}
    found = (_read(folder) for folder in sorted(folders) if (folder / "index.txt").exists())
    if not (packs := list(filter(None, found))):
        place = Place(str(named)) if named else None
        hint = "--installed names the folder of ck_kernels, or the site-packages with its packs"
        raise InputError("--mend finds no installed pack", place, hint)
    return packs


def _asked_for(config: Config) -> Mask:
    catalog = config.catalog
    ops = {op for rule in config.include for op in rule.names.get("op", ())}
    parts = union_of(catalog.by_op, (part for op in ops for part in catalog.ops[op].needs))
    return parts | union(rule.instances for rule in config.include)


def mend(arguments: argparse.Namespace) -> None:
    """Puts the flags that give that selection into `arguments`."""
    if not arguments.mend:
        if arguments.installed:
            raise InputError("--installed goes only with --mend")
        return
    packs, parser = _installed_packs(arguments.installed), argparse.ArgumentParser()
    add_selection(parser)
    flags = parser.parse_args(packs[0].flags)
    for name, value in vars(flags).items():
        if name not in ("config", "gpu_targets") and getattr(arguments, name):
            hint = "the installed packs decide; --gpu-targets adds to their targets"
            raise InputError(f"--{name.replace('_', '-')} does not go with --mend", hint=hint)
        if name not in ("config", "gpu_targets"):
            setattr(arguments, name, value)
    targets = dict.fromkeys(name for pack in packs for name in pack.built_beside)
    arguments.gpu_targets = [*targets, *(arguments.gpu_targets or ())]
    arguments.split = getattr(arguments, "split", False) or all(pack.is_split for pack in packs)

    asked = _asked_for(load_config(arguments, include=arguments.mend))
    config = load_config(arguments)
    has = {pack.target: config.catalog.mask_of_ids(pack.ids) for pack in packs}
    # An exclude beats an include, so one that is in the way has to go.
    arguments.exclude = []
    for rule in config.exclude:
        there = (has.get(target.name, 0) for target in config.targets if rule.applies_to(target))
        if not rule.instances & (asked | union(there)):
            arguments.exclude.append(rule.text)
    arguments.include = [*(arguments.include or ()), *arguments.mend]
    for pack in select(load_config(arguments), Problems()).packs:  # some may be of other builds
        if lost := config.catalog.select(has.get(pack.target.name, 0) & ~pack.built):
            ids = "|".join(instance.id for instance in lost)
            arguments.include.append(f"target={pack.target.name},id={ids}")


def reinstall(wheels: Sequence[Path], arguments: argparse.Namespace) -> None:
    """Replaces the mended wheels, if they are those of this Python environment."""
    root, command = installed_root(), installer()
    site = Path(sysconfig.get_path("platlib")).resolve()
    if arguments.installed or not root or root.resolve().parent != site or not command:
        hint = "install them with `pip install --force-reinstall --no-deps`"
        print(f"note: the packs are not those of this Python; {hint}", file=sys.stderr)
        return
    command += ["--quiet", "--force-reinstall", "--no-deps", *map(str, wheels)]
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2).returncode != 0:
        raise BuildError("the wheels are written, but could not be installed")
    print(f"Installed into {site}", file=sys.stderr)

"""A selection of another library's GPU kernels that names no target, so its build keeps its own."""

from __future__ import annotations

from dataclasses import replace

from buildcfg.base.errors import Problems, enumerate_names
from buildcfg.inputs.catalog.masks import union
from buildcfg.inputs.config import Config
from buildcfg.inputs.targets import TARGETS, Target
from buildcfg.inputs.targets.names import ordered
from buildcfg.selection import select
from buildcfg.selection.capability import possible_on


def on_every_gpu(config: Config) -> Config:
    """A file stays if any target could have it."""
    if config.gpu_targets.origin.place:
        return config
    return replace(
        config, targets=tuple(t for t in config.catalog.targets.values() if not t.generic)
    )


def is_untargeted(config: Config) -> bool:
    """Whether it is left with the default target, which can run nothing of its catalog."""
    return not config.gpu_targets.origin.place and not possible_on(config.catalog, TARGETS["cpu"])


def on_sample_targets(config: Config) -> Config:
    """For reports: a few targets on which, together, all that is selected can be built."""
    if not is_untargeted(config):
        return config
    packs = select(on_every_gpu(config), Problems()).packs
    chosen: list[Target] = []
    left = union(pack.built for pack in packs)
    while left or not chosen:
        best = max(packs, key=lambda p: ((p.built & left).bit_count(), bool(p.possible)))
        chosen.append(best.target)
        left &= ~best.built
    names = tuple(target.name for target in ordered(chosen))
    note = (
        f"no targets are named, so this is for {enumerate_names(names)}, and `buildcfg wrap` keeps "
        "the build's own: set gpu_targets in the file, or pass --gpu-targets"
    )
    return replace(
        config,
        targets=ordered(chosen),
        gpu_targets=replace(config.gpu_targets, names=names, spelling=names),
        notes=(*config.notes, note),
    )

"""The cost model and its shipped figures.

A unit costs a base that depends on its platform, plus a share for each instance. The share is a
product of factors, one for each trait of the instance and its target. A trait that was never
measured has the factor 1, so a new tile or op gets the figure of its relatives.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from math import prod
from pathlib import Path

from buildcfg.inputs.catalog import Instance
from buildcfg.inputs.targets import Target
from buildcfg.selection.plan import Unit

PATH = Path(__file__).with_name("figures.json")
MEASURES = ("seconds", "bytes", "memory")

Traits = tuple[str, ...]
Triple = tuple[float, float, float]  # in the order of MEASURES
_ONES: Triple = (1.0, 1.0, 1.0)


def architecture(target: Target) -> str:
    """Targets of one architecture compile to nearly the same code."""
    if target.platform == "amd":
        return target.matrix.lower() or f"amd_wave{target.wave}"
    return target.platform


def _unit_traits(unit: Unit) -> Traits:
    platform = unit.target.platform
    kernel, inputs = unit.instances[0].kernel, "_".join(unit.inputs)
    return f"unit {platform}", f"unit {platform} {kernel}", f"unit {platform} {inputs}"


def _side(platform: str) -> str:
    return "cpu" if platform == "cpu" else "gpu"


def _shape(layout: str) -> str:
    return "product" if layout else "row"


def _kind_traits(target: Target, instance: Instance) -> Traits:
    platform, family, kernel = target.platform, instance.family, instance.kernel
    side, chip, shape = _side(platform), architecture(target), _shape(instance.layout)
    inputs = "_".join(instance.inputs)
    variant = " ".join(str(value) for _, value in instance.variant)
    return (
        f"instance {platform}",
        f"instance {chip} {family} {shape}",
        f"instance {platform} {kernel}",
        f"instance {side} {instance.op}",
        f"instance {side} {shape} {inputs}",
        f"instance {family} {shape} {inputs}",
        f"instance {chip} {family} {shape} {inputs}",
        f"instance {side} {kernel} variant {variant}",
        f"instance {side} {kernel} layout {instance.layout}",
    )


@lru_cache(maxsize=1 << 14)
def _tile_traits(
    platform: str, family: str, kernel: str, layout: str, tile: str, again: tuple[bool, bool]
) -> Traits:
    """An instance like an earlier one of its unit shares code with it, or compresses against it."""
    return (
        f"instance {_side(platform)} {kernel} tile {tile}",
        f"instance {family} {_shape(layout)} tile {tile}",
        f"instance {platform} {'same' if again[0] else 'new'} variant",
        f"instance {platform} {'same' if again[1] else 'new'} tile",
    )


def terms_of(unit: Unit) -> Iterator[tuple[Traits, Traits]]:
    """The traits of the unit's base, and of each instance: in halves, which recur more often."""
    yield _unit_traits(unit), ()
    platform = unit.target.platform
    kinds: dict[object, Traits] = {}
    seen: set[object] = set()
    for instance in unit.instances:
        family, kernel, layout = instance.family, instance.kernel, instance.layout
        kind, tile = (family, kernel, layout, instance.variant), (family, instance.tile)
        if kind not in kinds:
            kinds[kind] = _kind_traits(unit.target, instance)
        again = (instance.variant in seen, tile in seen)
        seen.update((instance.variant, tile))
        yield kinds[kind], _tile_traits(platform, family, kernel, layout, instance.tile, again)


@dataclass(frozen=True)
class Figures:
    fixed: tuple[float, int, int]
    pack_bytes: int  # of the files that describe a pack
    factors: Mapping[str, Triple]
    _products: dict[Traits, Triple] = field(default_factory=dict, compare=False)

    def _product(self, traits: Traits) -> Triple:
        if (found := self._products.get(traits)) is None:
            factors = (self.factors.get(trait, _ONES) for trait in traits)
            seconds, size, memory = map(prod, zip(_ONES, *factors, strict=True))
            found = self._products[traits] = seconds, size, memory
        return found

    def predict(self, unit: Unit) -> tuple[float, int, int]:
        seconds = size = memory = 0.0
        for of_kind, of_tile in terms_of(unit):
            first, second = self._product(of_kind), self._product(of_tile)
            seconds += first[0] * second[0]
            size += first[1] * second[1]
            memory += first[2] * second[2]
        return round(seconds, 3), round(size), round(memory)


def parse_figures(text: str) -> Figures:
    data = json.loads(text)
    seconds, size, memory = (data["fixed"][measure] for measure in MEASURES)
    factors = {
        row["trait"]: (row["seconds"], row["bytes"], row["memory"]) for row in data["factors"]
    }
    return Figures((seconds, size, memory), data["pack_bytes"], factors)


@cache
def shipped_figures() -> Figures:
    return parse_figures(PATH.read_text(encoding="utf-8"))

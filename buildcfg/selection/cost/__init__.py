"""What a build will cost, estimated before it starts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from buildcfg.inputs.catalog import Catalog
from buildcfg.selection.cost.figures import Figures, shipped_figures
from buildcfg.selection.cost.measured import measurements
from buildcfg.selection.plan import Plan, Unit

__all__ = ["Cost", "estimate", "has_figures", "source_cost", "total", "unit_cost"]


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0  # of compiler CPU time
    bytes: int = 0  # in the wheel, so compressed
    memory: int = 0  # the peak of the largest job, in bytes


_KNOWN: WeakKeyDictionary[Unit, Cost] = WeakKeyDictionary()


def total(costs: Iterable[Cost]) -> Cost:
    listed = list(costs)
    return Cost(
        sum(cost.seconds for cost in listed),
        sum(cost.bytes for cost in listed),
        max((cost.memory for cost in listed), default=0),
    )


def _figures(catalog: Catalog) -> Figures | None:
    return None if catalog.external else shipped_figures()


def has_figures(catalog: Catalog) -> bool:
    """Another project's catalog has figures only if it states them, or its files were measured."""
    return bool(_figures(catalog) or catalog.source_cost or measurements(catalog))


def source_cost(catalog: Catalog, source: str, of_shards: bool = True) -> Cost:
    """For one target: as measured, or stated, or like the measured files, or else one second."""
    measured = measurements(catalog, of_shards)
    if own := measured.get(source):
        return Cost(own.seconds / own.targets, own.bytes // own.targets, own.memory)
    like = catalog.source_cost or measured.typical
    return Cost(like.seconds, like.bytes, like.memory) if like else Cost(1.0)


def unit_cost(unit: Unit) -> Cost:
    """The same on every machine that has the same files."""
    if unit not in _KNOWN:
        figures = _figures(unit.catalog)
        cost = Cost(*figures.predict(unit)) if figures else source_cost(unit.catalog, unit.source)
        _KNOWN[unit] = cost
    return _KNOWN[unit]


def fixed_cost(catalog: Catalog) -> Cost:
    """Of what every wheel holds: the runtime, the loader, this tool and the sources."""
    figures = _figures(catalog)
    return Cost(*figures.fixed) if figures else Cost()


def estimate(plan: Plan) -> Cost:
    """Of a cold build of one wheel."""
    figures = _figures(plan.catalog)
    packs = Cost(bytes=figures.pack_bytes * len(plan.packs) if figures else 0)
    return total([fixed_cost(plan.catalog), packs, *map(unit_cost, plan.units)])

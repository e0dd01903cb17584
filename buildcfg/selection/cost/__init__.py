"""What a build will cost, estimated before it starts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from buildcfg.inputs.catalog import Catalog
from buildcfg.selection.cost.figures import shipped_figures
from buildcfg.selection.plan import Plan, Unit

__all__ = ["Cost", "estimate", "has_figures", "total", "unit_cost"]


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


def has_figures(catalog: Catalog) -> bool:
    """Another project's catalog has figures only if it states them."""
    return not catalog.external or catalog.source_cost is not None


def unit_cost(unit: Unit) -> Cost:
    """The same on every machine. Without figures, every source file counts as one second."""
    if unit.catalog.external:
        stated = unit.catalog.source_cost
        return Cost(stated.seconds, stated.bytes, stated.memory) if stated else Cost(1.0)
    if unit not in _KNOWN:
        _KNOWN[unit] = Cost(*shipped_figures().predict(unit))
    return _KNOWN[unit]


def fixed_cost(catalog: Catalog) -> Cost:
    """Of what every wheel holds: the runtime, the loader, this tool and the sources."""
    return Cost() if catalog.external else Cost(*shipped_figures().fixed)


def estimate(plan: Plan) -> Cost:
    """Of a cold build of one wheel."""
    packs = Cost(
        bytes=0 if plan.catalog.external else shipped_figures().pack_bytes * len(plan.packs)
    )
    return total([fixed_cost(plan.catalog), packs, *map(unit_cost, plan.units)])

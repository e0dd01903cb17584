"""What a plan lacks of a workload."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from buildcfg.base.errors import count, enumerate_names
from buildcfg.inputs.catalog.instances import Kind
from buildcfg.inputs.catalog.masks import Mask
from buildcfg.selection.plan import Pack, Plan
from buildcfg.trace.demands import Demand
from buildcfg.trace.workload import Workload


@dataclass(frozen=True)
class Gap:
    demand: Demand
    shapes: int
    targets: Sequence[str]
    why: str
    possible: bool  # whether another selection would close it

    def __str__(self) -> str:
        part = f" in {self.demand.via}" if self.demand.via else ""
        where = f"{count(self.shapes, 'shape')}, on {enumerate_names(self.targets)}"
        return f"{self.demand}{part}, {where}: {self.why}"


def _lacking(workload: Workload, demand: Demand, pack: Pack) -> Mask:
    """Any one layout serves the call, but an axis that it leaves open needs each value."""
    variants: dict[object, list[Kind]] = {}
    for kind in workload.kinds[demand]:
        variants.setdefault(kind.variant, []).append(kind)
    masks = map(workload.instances_of, variants.values())
    return next((mask for mask in masks if not mask & pack.built), 0)


def gaps(workload: Workload, plan: Plan) -> Iterator[Gap]:
    for demand, calls in workload.by_demand.items():
        targets: dict[tuple[str, bool], list[str]] = {}
        for pack in plan.packs:
            if lacking := _lacking(workload, demand, pack):
                why = "; ".join(map(str, pack.obstacles(lacking)))
                targets.setdefault((why, bool(lacking & pack.possible)), []).append(
                    pack.target.name
                )
        for (why, possible), names in targets.items():
            yield Gap(demand, len({call.shape for call in calls}), names, why, possible)

"""Warns of calls that a plan leaves to the tile for any shape, where a much faster one exists."""

from __future__ import annotations

from collections.abc import Iterator

from buildcfg.base.errors import count, enumerate_names
from buildcfg.selection.plan import Pack, Plan
from buildcfg.trace.demands import Call, Demand, kinds_of_op
from buildcfg.trace.workload import Workload

_THIN = 4  # rows or columns up to which the CPU has tiles of their own


def _lack_of_fast_tiles(workload: Workload, demand: Demand, pack: Pack) -> str:
    fast, own = pack.possible & ~workload.any_shape, workload.instances_for(demand)
    if own & fast:
        return "" if own & fast & pack.built else "the selection leaves out the faster ones"
    kinds = (k for k in kinds_of_op(workload.catalog, demand.op) if k.inputs == demand.inputs)
    layouts = sorted(
        {k.layout for k in kinds if workload.instances_of([k]) & fast} - {*demand.layouts}
    )
    return f"only {' and '.join(layouts)} has faster ones" if layouts else ""


def _is_thin(call: Call) -> bool:
    return any(0 < call.sizes.get(name, [0])[0] <= _THIN for name in "mn")


def slow_tile_warnings(workload: Workload, plan: Plan) -> Iterator[str]:
    found: dict[tuple[str, str], tuple[dict[str, None], dict[str, None]]] = {}
    for pack in plan.packs:
        for demand, calls in workload.by_demand.items():
            if not workload.instances_for(demand) & pack.built:
                continue
            why = _lack_of_fast_tiles(workload, demand, pack)
            for call in calls:
                if why and not call.tuned and (pack.target.platform != "cpu" or _is_thin(call)):
                    targets, shapes = found.setdefault((str(demand), why), ({}, {}))
                    targets[pack.target.name] = shapes[call.shape] = None
    for (demand_text, why), (targets, shapes) in found.items():
        yield (
            f"{demand_text} gets only the slow tile that takes any shape on "
            f"{enumerate_names(targets)}, for {count(len(shapes), 'shape')} such as "
            f"{next(iter(shapes))}: {why}"
        )

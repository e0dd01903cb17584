"""Warns of calls that a plan leaves to the tile for any shape, where a much faster one exists."""

from __future__ import annotations

from collections.abc import Iterator

from buildcfg.base.errors import count, enumerate_names
from buildcfg.inputs.catalog.masks import Mask
from buildcfg.selection.plan import Pack, Plan
from buildcfg.trace.demands import Call, Demand, chunk_elements, kinds_of_op
from buildcfg.trace.workload import Workload

_THIN = 4  # rows or columns up to which the CPU has tiles of their own


def _contiguous_axes(demand: Demand, layout: str) -> list[tuple[str, str]]:
    """Of each factor: the size that is contiguous in this layout, and the data type."""
    if layout == "channels_last":
        names = "ck" if "bwd_weight" in demand.op else "kc" if "bwd_data" in demand.op else "c"
    else:
        names = layout[1::3] if len(layout) == len("mk_kn") and layout[2] == "_" else ""
    return list(zip(names, demand.inputs, strict=False))


def _is_misaligned(call: Call) -> bool:
    """In every layout that would do, as far as the sizes are known."""
    sizes = call.sizes
    return all(
        any(
            sizes.get(name, [0])[0] % chunk_elements(dtype)
            for name, dtype in _contiguous_axes(call.demand, layout)
        )
        for layout in call.demand.layouts
    )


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
    # A model's convolution is kept as it stands too, beside the form that is fast on a GPU.
    converted = {(c.demand.op, c.shape) for c in workload.calls if c.demand.on == "gpu"}
    for pack in plan.packs:
        on_gpu = pack.target.platform != "cpu"
        fast: Mask = pack.built & ~workload.any_shape
        for demand, calls in workload.by_demand.items():
            own = workload.instances_for(demand)
            if not demand.applies_to(pack.target) or not own & pack.built:
                continue
            lack = _lack_of_fast_tiles(workload, demand, pack)
            for call in calls:
                why = lack if on_gpu or _is_thin(call) else ""
                if not why and on_gpu and own & fast and _is_misaligned(call):
                    why = "the faster ones need the contiguous axes in multiples of 16 bytes"
                if (
                    why
                    and not call.tuned
                    and (demand.on or (demand.op, call.shape) not in converted)
                ):
                    targets, shapes = found.setdefault((str(demand), why), ({}, {}))
                    targets[pack.target.name] = shapes[call.shape] = None
    for (demand_text, why), (targets, shapes) in found.items():
        yield (
            f"{demand_text} gets only the slow tile that takes any shape on "
            f"{enumerate_names(targets)}, for {count(len(shapes), 'shape')} such as "
            f"{next(iter(shapes))}: {why}"
        )

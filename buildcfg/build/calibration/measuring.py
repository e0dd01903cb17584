"""The two jobs of `buildcfg calibrate`."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import BuildError
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.build.calibration.bench import Bench, zipped_size
from buildcfg.build.calibration.fitting import fit, most_informative_first
from buildcfg.inputs.config import load
from buildcfg.outputs.emit.quoting import json_records
from buildcfg.outputs.emit.tree import pack_files
from buildcfg.selection import resolve
from buildcfg.selection.cost import Cost, estimate, total, unit_cost
from buildcfg.selection.cost.figures import MEASURES, Figures
from buildcfg.selection.plan import Plan, Unit

# One of each architecture. Every other target is left for checking the figures.
SAMPLE_TARGETS = "cpu gfx906 gfx908 gfx90a gfx942 gfx1030 gfx1100 gfx1200 sm_80 sm_90a"
SIZE_TOLERANCE = 0.10
TIME_TOLERANCE = 1.5


def _plan(targets: str, ops: str = "", dtypes: str = "") -> Plan:
    return resolve(load(os.devnull, gpu_targets=targets, ops=ops, dtypes=dtypes, environ={}))


def _pack_bytes(plan: Plan) -> int:
    pack = plan.packs[0]
    files = {**pack_files(plan, pack), "index.txt": ""}
    return sum(zipped_size(f"{pack.folder}/{name}", text.encode()) for name, text in files.items())


def _sample(bench: Bench, plan: Plan, deadline: float) -> dict[Unit, Cost]:
    """Compiles in batches, each sized by the pace so far, until the time is used."""
    samples: dict[Unit, Cost] = {}
    order = most_informative_first(plan.units)
    platforms = {target.platform for target in plan.targets}
    started, pace = time.monotonic(), 2 / bench.jobs  # wall seconds for an estimated second
    while True:
        unseen = platforms - {unit.target.platform for unit in samples}
        room, batch = 0.8 * (deadline - time.monotonic()) / pace, []
        while (room > 5 or unseen) and (unit := next(order, None)):
            batch.append(unit)
            room -= unit_cost(unit).seconds
            unseen.discard(unit.target.platform)
        if not batch:
            return samples
        samples |= bench.units(plan, batch)
        pace = (time.monotonic() - started) / total(map(unit_cost, samples)).seconds


def _machine(bench: Bench, plan: Plan) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gpu = bench.tools(plan).gpu
    versions = [
        re.sub(r" \(.*", "", program.version) for program in (gpu.clang, gpu.ptxas) if program
    ]
    return "; ".join([processor[1] if processor else os.uname().machine, *versions])


def measure_figures(bench: Bench, seconds: float) -> str:
    """The text of figures.json, measured in about `seconds` of wall time."""
    deadline = time.monotonic() + seconds
    plan = _plan(SAMPLE_TARGETS)
    small = min(plan.packs[0].units, key=lambda unit: (unit_cost(unit).seconds, unit.id))
    smallest = _plan(small.target.name, ops=small.op, dtypes=",".join(small.inputs))
    whole = bench.wheel(smallest)
    samples = _sample(bench, plan, deadline)
    factors = fit(samples)
    figures = Figures((0, 0, 0), 0, factors)
    kernels = total(Cost(*figures.predict(unit)) for unit in smallest.units)
    pack_bytes = _pack_bytes(smallest)
    fixed = Cost(
        round(whole.seconds - kernels.seconds, 1),
        whole.bytes - kernels.bytes - pack_bytes,
        whole.memory,
    )
    print(f"measured {len(samples)} of {len(plan.units)} units", file=sys.stderr)
    rows = [
        {"trait": trait, **{m: float(f"{v:.3g}") for m, v in zip(MEASURES, values, strict=True)}}
        for trait, values in sorted(factors.items())
    ]
    return json_records(
        {
            "format": formats.COST_FIGURES,
            "measured_on": _machine(bench, plan),
            "measured_units": len(samples),
            "fixed": asdict(fixed),
            "pack_bytes": pack_bytes,
            "factors": rows,
        }
    )


def check_figures(bench: Bench, plan: Plan) -> Iterator[str]:
    """Builds `plan` cold, and gives a report. Raises if the estimate was too far off."""
    expected, real = estimate(plan), bench.wheel(plan)
    yield "| | estimated | measured | ratio |\n|---|---|---|---|"
    for name, show, first, second in (
        ("compiler CPU time", format_duration, expected.seconds, real.seconds),
        ("wheel size", format_size, expected.bytes, real.bytes),
        ("memory of a job", format_size, expected.memory, real.memory),
    ):
        yield f"| {name} | {show(first)} | {show(second)} | {first / second:.2f} |"
    if abs(expected.bytes / real.bytes - 1) > SIZE_TOLERANCE:
        message = f"the estimated size is off by more than {SIZE_TOLERANCE:.0%}"
    elif not 1 / TIME_TOLERANCE <= expected.seconds / real.seconds <= TIME_TOLERANCE:
        message = f"the estimated time is off by more than a factor of {TIME_TOLERANCE}"
    else:
        return
    raise BuildError(message, "`buildcfg calibrate` measures the figures afresh")

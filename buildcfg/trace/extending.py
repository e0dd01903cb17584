"""Adds to a ck.toml what it lacks of a workload, and changes nothing that it has."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from buildcfg.base.errors import InputError, Place, Problems
from buildcfg.inputs.config import load
from buildcfg.inputs.config.editing import with_lines
from buildcfg.selection import select
from buildcfg.selection.plan import Plan
from buildcfg.trace.coverage import Gap, gaps
from buildcfg.trace.keeping import includes_for
from buildcfg.trace.request import Advice, Request
from buildcfg.trace.slow_tiles import slow_tile_warnings
from buildcfg.trace.trimmed_config import rule_lines
from buildcfg.trace.workload import Workload


def extended_config(request: Request, path: Path) -> tuple[bytes, list[Gap], Advice]:
    """The new content, and the gaps that it closes."""
    plan = select(load(path, environ={}), Problems())
    found = request.read(plan.catalog)
    workload = Workload(plan.catalog, found.calls)
    lacking = list(gaps(workload, plan))
    closed = [gap for gap in lacking if gap.possible]
    rules = includes_for(workload, dict.fromkeys(gap.demand for gap in closed))
    lines = [line for rule in rules for line in rule_lines(rule)]
    data = with_lines(path.read_bytes(), lines)

    trial = path.with_name(f".{path.name}.{os.getpid()}.partial")  # beside it, for relative paths
    try:
        trial.write_bytes(data)
        plan = select(load(trial, environ={}), Problems())
    except InputError:
        hint = "\n".join(["write its includes as [[include]] tables, or add these:", *lines])
        raise InputError("no table can be appended", Place(str(path)), hint) from None
    finally:
        trial.unlink(missing_ok=True)
    workload = Workload(plan.catalog, found.calls)
    if blocked := [gap for gap in gaps(workload, plan) if gap.possible]:
        hint = "\n".join(str(gap).replace(trial.name, path.name) for gap in blocked)
        message = "an exclude beats any include, so narrow or remove these first"
        raise InputError(message, Place(str(path)), hint)
    notes = [*found.notes(), *(f"not possible: {gap}" for gap in lacking if not gap.possible)]
    notes += _other_targets(workload, plan)
    return data, closed, Advice(notes, list(slow_tile_warnings(workload, plan)))


def _other_targets(workload: Workload, plan: Plan) -> Iterator[str]:
    served = {chip for target in plan.targets for chip in target.runs_on}
    for name, target in workload.targets.items():
        if served.isdisjoint(target.runs_on):
            yield f"calls ran on {name}, which gpu_targets lacks"

"""Holds a plan, and then its wheel, to the [budget] of its configuration."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from buildcfg.base.errors import BuildcfgError, BuildError, InputError, Problem
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.selection.cost import estimate, fixed_cost, has_figures, unit_cost
from buildcfg.selection.plan import Plan

_MOST_CUTS = 6


def _cuts(plan: Plan, measure: str) -> list[tuple[str, float]]:
    """The flags that would save most, each by itself. None of them empties the plan."""
    catalog = plan.catalog
    groups = {op: [g for g, ops in catalog.groups.items() if op in ops] for op in plan.ops}
    parts = {part for op in plan.ops for part in catalog.ops[op].needs}
    savings: Counter[str] = Counter()
    units: Counter[str] = Counter()
    for unit in plan.units:
        names = [f"the target {unit.target}", *(f"the dtype {d}" for d in set(unit.inputs))]
        names += [f"the group {group}" for group in groups[unit.op]]
        names += [] if unit.op in parts else [f"the op {unit.op}"]
        units.update(names)
        savings.update(dict.fromkeys(names, getattr(unit_cost(unit), measure)))
    cuts = [
        (name, float(saved)) for name, saved in savings.items() if units[name] < len(plan.units)
    ]
    return sorted(cuts, key=lambda cut: (-cut[1], cut[0]))[:_MOST_CUTS]


def _advice(plan: Plan, measure: str, excess: float, show: Callable[[float], str]) -> str:
    lines = [
        f"  {show(saved):>9}  without {name}" + (" (enough by itself)" if saved >= excess else "")
        for name, saved in _cuts(plan, measure)
    ]
    fixed = getattr(fixed_cost(plan.catalog), measure)
    heading = ["these cuts would save most:"] if lines else []
    floor = [f"{show(fixed)} does not depend on the selection"] if fixed else []
    return "\n".join([*heading, *lines, *floor])


def check_budget(plan: Plan) -> None:
    """Raises if the estimate exceeds a limit."""
    budget = plan.config.budget
    if not budget.places:
        return
    if not has_figures(plan.catalog):
        raise InputError(
            "a budget needs figures, and this catalog has none",
            next(iter(budget.places.values())),
            "give the catalog a [cost] table, with the time, size and memory of one source file, "
            "or measure some files with `buildcfg wrap` and no budget",
        )
    cost, problems = estimate(plan), []
    checks: list[tuple[str, str, Callable[[float], str]]] = [
        ("wheel_size", "bytes", format_size),
        ("build_time", "seconds", format_duration),
    ]
    for key, measure, show in checks:
        limit, expected = getattr(budget, key), getattr(cost, measure)
        if limit is not None and expected > limit:
            message = f"the estimated {key} is {show(expected)}, over the budget of {show(limit)}"
            advice = _advice(plan, measure, expected - limit, show)
            problems.append(Problem(message, budget.places[key], advice))
    if problems:
        raise BuildcfgError(*problems)


def check_wheel_size(plan: Plan, size: int) -> None:
    """Raises if the real wheel, of `size` bytes, exceeds the limit."""
    budget = plan.config.budget
    if budget.wheel_size is not None and size > budget.wheel_size:
        raise BuildError(
            f"the wheel has {format_size(size)}, over the wheel_size budget of "
            f"{format_size(budget.wheel_size)} ({budget.places['wheel_size']})",
            _advice(plan, "bytes", size - budget.wheel_size, format_size),
        )

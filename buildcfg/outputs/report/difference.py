"""What is gained and lost from one plan to another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict

from buildcfg.base import formats
from buildcfg.base.errors import count, enumerate_names, printable
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.inputs.catalog.axes import axis_value, in_order
from buildcfg.outputs.emit.quoting import json_records
from buildcfg.selection.cost import estimate, has_figures
from buildcfg.selection.plan import Plan

_Entry = tuple[str, str, str, str]  # target, op, inputs and id


def _entries(plan: Plan) -> set[_Entry]:
    return {
        (pack.target.name, instance.op, " x ".join(dict.fromkeys(instance.inputs)), instance.id)
        for pack in plan.packs
        for instance in pack.instances
    }


def _changes(before: Plan, after: Plan) -> dict[str, list[_Entry]]:
    old, new = _entries(before), _entries(after)
    return {"gained": sorted(new - old), "lost": sorted(old - new)}


def _composed_changes(before: Plan, after: Plan) -> dict[str, list[tuple[str, str, str]]]:
    """A composed op has no instances, but a call to it works in one build and not in the other."""
    old, new = (
        {(p.target.name, c.op, c.dtype) for p in plan.packs for c in p.compositions if c.built}
        for plan in (before, after)
    )
    return {"gained": sorted(new - old), "lost": sorted(old - new)}


def _axis_changes(before: Plan, after: Plan) -> dict[str, dict[str, list[str]]]:
    """The values that only one of the plans builds at all."""

    def beyond(plan: Plan, other: Plan) -> dict[str, list[str]]:
        only = {name: set(v) - set(other.axes.get(name, ())) for name, v in plan.axes.items()}
        return {name: in_order(values) for name, values in only.items() if values}

    return {"gained": beyond(after, before), "lost": beyond(before, after)}


def _cost_lines(before: Plan, after: Plan) -> Iterator[str]:
    old, new = estimate(before), estimate(after)
    rows: list[tuple[str, float, float, Callable[[float], str]]] = [
        ("compiler CPU time", old.seconds, new.seconds, format_duration),
        ("memory a job", old.memory, new.memory, format_size),
        ("wheel size", old.bytes, new.bytes, format_size),
    ]
    for name, first, second, show in rows:
        change = f"{'+' if second >= first else '-'}{show(abs(second - first))}"
        yield f"estimated {name:<17} {show(first):>9} -> {show(second):>9}  ({change})"


def difference(before: Plan, after: Plan, every_id: bool = False) -> str:
    changes = _changes(before, after)
    lines = []
    for sign, entries in zip("+-", changes.values(), strict=True):
        if every_id:
            lines += [f"{sign} {target}  {name}" for target, _, _, name in entries]
            continue
        for (target, op, inputs), number in Counter(entry[:3] for entry in entries).items():
            lines.append(f"{sign} {target}  {op} {inputs}: {count(number, 'instance')}")
    for sign, composed in zip("+-", _composed_changes(before, after).values(), strict=True):
        lines += [f"{sign} {target}  {op} {dtype}: composed" for target, op, dtype in composed]
    if not lines:
        return f"no difference: both build the same {count(after.instance_count, 'instance')}"
    lines.append("")
    for change, axes in _axis_changes(before, after).items():
        lines += [f"{name} {change}: {enumerate_names(values)}" for name, values in axes.items()]
    lines += [
        f"{count(len(changes['gained']), 'instance')} gained, {len(changes['lost']):,} lost: "
        f"{before.instance_count:,} -> {after.instance_count:,}",
    ]
    if has_figures(before.catalog) and has_figures(after.catalog):
        lines += _cost_lines(before, after)
    return "\n".join(map(printable, lines))


def difference_json(before: Plan, after: Plan) -> str:
    fields: dict[str, object] = {"format": formats.DIFFERENCE}
    for name, entries in _changes(before, after).items():
        fields[name] = [{"id": id_, "op": op, "target": target} for target, op, _, id_ in entries]
    for name, composed in _composed_changes(before, after).items():
        fields[f"composed_{name}"] = [
            {"op": op, "dtype": dtype, "target": target} for target, op, dtype in composed
        ]
    for name, axes in _axis_changes(before, after).items():
        fields[f"axes_{name}"] = {axis: list(map(axis_value, v)) for axis, v in axes.items()}
    for name, plan in (("before", before), ("after", after)):
        fields[name] = asdict(estimate(plan)) if has_figures(plan.catalog) else None
    return json_records(fields)

"""Why instances are in or out, and the edit that would change it. It only reads the reasons."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from buildcfg.base.errors import Problems, count, enumerate_names, printable, quote
from buildcfg.inputs.catalog import Instance
from buildcfg.inputs.config import Rule
from buildcfg.inputs.targets import parse_pattern
from buildcfg.outputs.emit.quoting import toml_value
from buildcfg.selection import select
from buildcfg.selection.checks import who_has
from buildcfg.selection.plan import Pack, Plan, Reason

_MOST_IDS = 3


def _further_edits(plan: Plan, query: Rule) -> Iterator[str]:
    """What must change too, or excluding `query` would be an error."""
    config = replace(plan.config, exclude=(*plan.config.exclude, query))
    conflicts = Problems()
    after = select(config, conflicts)
    if conflicts:
        kept = {(p.target, c.op, c.dtype) for p in after.packs for c in p.compositions if c.built}
        composed = {
            c.op
            for pack in plan.packs
            for c in pack.compositions
            if c.built and (pack.target, c.op, c.dtype) not in kept
        }
        yield f"exclude {enumerate_names(sorted(composed))} too, which needs it"
    emptied = {
        "gpu_targets": {pack.target.name for pack in after.packs if not pack.built},
        "dtypes": config.dtypes.named.keys() & set(plan.dtypes).difference(after.dtypes),
        "ops": config.ops.named.keys() & set(plan.ops).difference(after.ops),
    }
    for name, values in emptied.items():
        if values:
            yield f"remove {enumerate_names(map(quote, sorted(values)), 6)} from {name}"


def _edit_of_source(reason: Reason, instances: Sequence[Instance], op: str = "") -> str:
    """The change to the list or rule that gave `reason`, if one did."""
    cause, place = reason.cause, reason.origin.place if reason.origin else None
    where = f"at {place}" if place and place.line else f"in {place}"
    if cause in ("dtypes", "families", "ops", "layouts"):
        names = {
            "ops": {op} if op else {instance.op for instance in instances},
            "layouts": {instance.layout for instance in instances},
        }.get(cause, {reason.subject})
        return f"add {enumerate_names(map(quote, sorted(names)), 6)} to {cause} {where}"
    if cause == "axes":
        return f"add {toml_value(reason.subject)} to axes.{reason.axis} {where}"
    if cause in ("exclude", "include"):
        return f"remove or narrow the rule {where}"
    return ""


def edits_to_build(plan: Plan, pack: Pack, instance: Instance) -> list[str]:
    """What brings a left-out instance back. Nothing does if the target cannot run it."""
    return [
        _edit_of_source(reason, [instance]) or f"ask for it with --include id={instance.id}"
        for reason in pack.reasons(instance)
        if not reason.built and reason.cause != "target"
    ]


def _edit(plan: Plan, query: Rule, reason: Reason, instances: Sequence[Instance], op: str) -> str:
    if edit := _edit_of_source(reason, instances, op):
        return edit
    cause = reason.cause
    if cause == "twin":
        family = instances[0].family if instances else ""
        rule = query.text if query.masks.keys() & {"family", "id"} else f"{query},family={family}"
        return f"ask for it with --include {shlex.quote(rule)}, or the same as an [[include]]"
    if cause == "needed":
        return "leave the composed op out"
    if cause == "lists":
        advice = f"--exclude {shlex.quote(query.text)}, or the same as an [[exclude]]"
        return "; ".join([advice, *_further_edits(plan, query)])
    return who_has(plan.catalog, reason.subject) if reason.subject else ""


def _because(
    plan: Plan, query: Rule, reasons: Sequence[Reason], instances: Sequence[Instance], op: str = ""
) -> Iterator[str]:
    for reason in reasons:
        yield f"  because {reason}"
        origins = [reason.origin] if reason.origin else []
        if reason.cause == "lists":
            given = {n: s for n, s in plan.config.settings.items() if s.origin.place}
            for name, setting in given.items():
                yield f"    {name} = [{enumerate_names(setting.spelling)}] ({setting.origin})"
        for place in (origin.place for origin in origins if origin.place and origin.place.line):
            yield f"    {place.line} | {place.excerpt()[0].strip()}"
        if edit := _edit(plan, query, reason, instances, op):
            yield f"    to change that: {edit}"


def _heading(reasons: Sequence[Reason], subject: str, targets: Sequence[str]) -> str:
    state = "BUILT" if reasons[0].built else "LEFT OUT"
    state = "CANNOT RUN" if reasons[0].cause == "target" else state
    return f"{state}: {subject} for {', '.join(targets)}"


def _instance_sections(
    plan: Plan, packs: Sequence[Pack], query: Rule, every_id: bool
) -> Iterator[list[str]]:
    groups: dict[tuple[tuple[Reason, ...], int], list[str]] = {}
    for pack in packs:
        for reasons, mask in pack.partition(query.instances):
            # That a target cannot run other targets' families is news only if it runs nothing here.
            routine = reasons[0].cause == "target" and not reasons[0].subject
            if every_id or not routine or not query.instances & pack.possible:
                groups.setdefault((reasons, mask), []).append(pack.target.name)
    for reasons, mask in sorted(groups, key=lambda g: (not g[0][0].built, Reason.distance(g[0]))):
        instances = plan.catalog.select(mask)
        shown = instances if every_id else instances[:_MOST_IDS]
        lines = [_heading(reasons, count(len(instances), "instance"), groups[reasons, mask])]
        lines += [f"  {instance.source or instance.id}" for instance in shown]
        if len(shown) < len(instances):
            lines.append(f"  and {len(instances) - len(shown):,} more (--all lists them)")
        yield [*lines, *_because(plan, query, reasons, instances)]


def _composed_sections(plan: Plan, packs: Sequence[Pack], query: Rule) -> Iterator[list[str]]:
    groups: dict[tuple[str, tuple[Reason, ...], str], list[str]] = {}
    for pack in packs:
        for c in pack.compositions:
            if query.names_composed(c.op, c.dtype):
                groups.setdefault((c.op, c.reasons, pack.target.name), []).append(c.dtype)
    for (op, reasons, target), dtypes in groups.items():
        yield [
            _heading(reasons, f"{op} in {', '.join(dtypes)}", [target]),
            f"  composed of {' and '.join(plan.catalog.ops[op].needs)}",
            *_because(plan, query, reasons, (), op),
        ]


def explanation(plan: Plan, query: Rule, every_id: bool = False) -> str:
    """Of all that the rule `query` matches."""
    patterns = query.targets
    # A question about a chip is answered by the generic that covers it.
    served = {
        pack: [p for p in patterns if p.matches(pack.target) or p.divides(pack.target)]
        for pack in plan.packs
    }
    packs = [pack for pack in plan.packs if served[pack] or not patterns]
    if packs and patterns:  # so that the rules which are suggested name whole targets
        names = "|".join(pack.target.name for pack in packs)
        query = replace(
            query,
            text=re.sub(r"\btarget=[^,]*", f"target={names}", query.text),
            targets=tuple(parse_pattern(pack.target.name) for pack in packs),
        )
    sections = [
        *_instance_sections(plan, packs, query, every_id),
        *_composed_sections(plan, packs, query),
    ]
    if packs and not sections:
        sections.append([f"The catalog has no instance that matches {query}."])
    origin = plan.config.gpu_targets.origin
    for pattern in (p for p in patterns if not any(p in found for found in served.values())):
        sections.append(
            [
                f"LEFT OUT: everything for {pattern.name}",
                f"  because it is not in gpu_targets = [{', '.join(map(str, plan.targets))}] "
                f"({origin})",
                f"    to change that: add {quote(pattern.name)} to gpu_targets",
            ]
        )
    return "\n\n".join("\n".join(map(printable, section)) for section in sections)

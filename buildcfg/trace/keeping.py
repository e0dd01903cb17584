"""The rules that keep what a workload needs, and nothing else.

Includes name ops, data types, layouts and axes, so they hold for any target, also one that is added
later. Excludes then take away by id the other signatures and tiles that those bring.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from buildcfg.base import words
from buildcfg.base.errors import InputError, Problems, count, enumerate_names
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import in_order
from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.inputs.config import load
from buildcfg.inputs.targets import parse_pattern
from buildcfg.selection import select
from buildcfg.selection.plan import Pack, Plan
from buildcfg.trace.demands import Demand
from buildcfg.trace.workload import Workload


@dataclass(frozen=True)
class NewRule:
    kind: str  # include or exclude
    comments: Sequence[str]
    values: Mapping[str, Sequence[str]]

    def __str__(self) -> str:
        return ",".join(f"{key}={'|'.join(names)}" for key, names in self.values.items() if names)


def plan_of(
    targets: Sequence[str],
    rules: Sequence[NewRule] | None = None,
    catalog: Catalog | None = None,
) -> Plan:
    """What only `rules` select; without them, everything."""
    config = load(
        os.devnull,
        gpu_targets=targets,
        ops=None if rules is None else [],
        include=[str(rule) for rule in rules or () if rule.kind == "include"],
        exclude=[str(rule) for rule in rules or () if rule.kind == "exclude"],
        catalog=catalog,
        environ={},
    )
    return select(config, Problems())


def _narrowing(workload: Workload, demands: Sequence[Demand]) -> dict[str, tuple[str, ...]]:
    """The layouts of these demands on one op, and the values of its axes that have a choice."""
    kinds = [kind for demand in demands for kind in workload.kinds[demand]]
    found = {"layout": tuple(sorted({kind.layout for kind in kinds} - {""}))}
    catalog, instances = workload.catalog, workload.instances_of(kinds)
    for name in dict.fromkeys(name for kind in kinds for name, _ in kind.variant):
        values = catalog.by_axis.get(name, {})
        used = [value for value, mask in values.items() if mask & instances]
        offered = [value for value, mask in values.items() if mask & catalog.by_op[kinds[0].op]]
        everywhere = all(name in dict(kind.variant) for kind in kinds)
        if used != offered and everywhere and not demands[0].via:
            found[name] = tuple(in_order(used))
    return found


def includes_for(workload: Workload, demands: Iterable[Demand]) -> Iterator[NewRule]:
    """One rule for all ops that share their data type, layouts and axes."""
    by_dtype = workload.catalog.by_dtype
    groups: dict[tuple[str, str], list[Demand]] = {}
    for demand in demands:
        rarest = min(demand.inputs, key=lambda dtype: by_dtype[dtype].bit_count())
        groups.setdefault((demand.via or demand.op, rarest), []).append(demand)
    rules: dict[tuple[tuple[str, tuple[str, ...]], ...], tuple[list[str], list[str]]] = {}
    for (op, dtype), group in sorted(groups.items()):
        keys = {"dtype": (dtype,), **_narrowing(workload, group)}
        ops, comments = rules.setdefault(tuple(keys.items()), ([], []))
        ops.append(op)
        for demand in group:
            shapes = count(len({call.shape for call in workload.by_demand[demand]}), "shape")
            comments.append(f"{demand}{f' in {demand.via}' if demand.via else ''}: {shapes}")
    for values, (ops, comments) in rules.items():
        yield NewRule("include", sorted(comments), {"op": ops, **dict(values)})


def _shared_start(names: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*names, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _glob(ids: Sequence[str], spared: Sequence[str]) -> list[str]:
    """One glob for `ids` if it matches none of `spared`, and otherwise the ids."""
    parts = [name.split("_") for name in ids]
    start = _shared_start(parts)
    end = _shared_start([part[len(start) :][::-1] for part in parts])[::-1]
    glob = "_".join([*start, "*", *end])
    exact = len(words.matching(glob, ids)) == len(ids) and not words.matching(glob, spared)
    return [glob] if exact else list(ids)


def _ids(workload: Workload, instances: Mask) -> list[str]:
    return [instance.id for instance in workload.catalog.select(instances)]


def _other_kinds(workload: Workload, included: Plan) -> Iterator[NewRule]:
    catalog, needed = workload.catalog, workload.instances_of(workload.needed)
    brought = included.built | union(rule.instances for rule in included.config.include)
    kinds = dict.fromkeys(instance.kind for instance in catalog.select(brought & ~needed))
    spared = _ids(workload, catalog.everything & ~(brought & ~needed))
    globs = [g for k in kinds for g in _glob(_ids(workload, workload.instances_of([k])), spared)]
    if globs:
        comment = "Other signatures and combinations of these, which no call used."
        yield NewRule("exclude", [comment], {"id": sorted(globs)})


def _other_tiles(
    workload: Workload, packs: Sequence[Pack], wanted: Mapping[str, Mask]
) -> Iterator[NewRule]:
    needed, anywhere = workload.instances_of(workload.needed), union(wanted.values())
    rules: dict[tuple[str, ...], Mask] = {}
    for pack in packs:
        extra = pack.built & needed & ~wanted[pack.target.name]
        rules[()] = rules.get((), 0) | extra & ~anywhere
        # A rule for a chip must also name its generic, if that is built beside it.
        pattern = parse_pattern(pack.target.name)
        peers = tuple(
            p.target.name for p in packs if pattern.matches(p.target) or pattern.divides(p.target)
        )
        only_here = extra & anywhere & ~union(wanted[name] for name in peers)
        rules[peers] = rules.get(peers, 0) | only_here
    comment = "Tiles that no call chose. The tile that takes any shape always stays."
    for targets, extra in rules.items():
        if extra:
            yield NewRule("exclude", [comment], {"target": targets, "id": _ids(workload, extra)})


def _pinned_twins(
    workload: Workload, packs: Sequence[Pack], wanted: Mapping[str, Mask]
) -> Iterator[NewRule]:
    if twins := union(wanted[pack.target.name] & ~pack.built for pack in packs):
        comment = "These were chosen, though the matrix unit serves the same calls."
        yield NewRule("include", [comment], {"id": _ids(workload, twins)})


def _check_targets(workload: Workload, packs: Sequence[Pack]) -> Iterator[str]:
    """Notes on the calls that some targets cannot serve. None at all is an error."""
    problems = Problems()
    for demand in workload.demands:
        unable = [p.target.name for p in packs if not p.possible & workload.instances_for(demand)]
        text = f"{enumerate_names(unable)} cannot run {demand}"
        if len(unable) == len(packs):
            place = workload.by_demand[demand][0].place
            problems.add(text, place, "add a target that can; `buildcfg list targets` shows them")
        elif unable:
            yield text
    problems.raise_any()
    for pack in packs:
        if not pack.possible & workload.instances_of(workload.needed):
            raise InputError(f"{pack.target} can run none of the calls", hint="leave it out")


def rules_for(workload: Workload, full: Plan) -> tuple[list[NewRule], list[str]]:
    """The rules for the targets of the untrimmed plan `full`, and notes on them."""
    notes = list(_check_targets(workload, full.packs))
    if unused := workload.unused_tuning(full.targets):
        notes.append(f"the winners on {enumerate_names(unused)} say nothing about these targets")
    wanted = {pack.target.name: workload.wanted(pack) for pack in full.packs}
    includes = list(includes_for(workload, workload.demands))
    included = plan_of(list(wanted), includes, workload.catalog)
    rules = [
        *includes,
        *_pinned_twins(workload, included.packs, wanted),
        *_other_kinds(workload, included),
        *_other_tiles(workload, included.packs, wanted),
    ]
    return rules, notes

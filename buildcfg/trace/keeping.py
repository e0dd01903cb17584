"""The rules that keep what a workload needs, and nothing else.

Includes name ops, data types and layouts, so they hold for any target, also one that is added
later. Excludes then take away by id the other epilogues, signatures and tiles that those bring.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from buildcfg.base import words
from buildcfg.base.errors import InputError, Problems, count, enumerate_names
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.inputs.config import load
from buildcfg.inputs.targets import parse_pattern
from buildcfg.selection import select
from buildcfg.selection.plan import Pack, Plan
from buildcfg.trace.workload import Workload, describe


@dataclass(frozen=True)
class NewRule:
    kind: str  # include or exclude
    comments: Sequence[str]
    values: Mapping[str, Sequence[str]]

    def __str__(self) -> str:
        return ",".join(f"{key}={'|'.join(names)}" for key, names in self.values.items() if names)


def plan_of(
    targets: Sequence[str],
    includes: Sequence[NewRule] | None = None,
    catalog: Catalog | None = None,
) -> Plan:
    """What only `includes` select; without them, everything."""
    config = load(
        os.devnull,
        gpu_targets=targets,
        ops=None if includes is None else [],
        include=[str(rule) for rule in includes or ()],
        catalog=catalog,
        environ={},
    )
    return select(config, Problems())


def _includes(workload: Workload) -> Iterator[NewRule]:
    """One rule for all ops that share their data type and layouts."""
    by_dtype = workload.catalog.by_dtype
    shapes = Counter(demand for demand, _ in {(c.demand, c.shape) for c in workload.calls})
    layouts: dict[tuple[str, str], set[str]] = {}
    comments: dict[tuple[str, str], list[str]] = {}
    for demand in workload.demands:
        rarest = min(demand.inputs, key=lambda dtype: by_dtype[dtype].bit_count())
        key = demand.via or demand.op, rarest
        layouts.setdefault(key, set()).update(k.layout for k in workload.kinds[demand] if k.layout)
        part = f" in {demand.via}" if demand.via else ""
        comment = f"{describe(demand)}{part}: {count(shapes[demand], 'shape')}"
        comments.setdefault(key, []).append(comment)
    ops: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for op, dtype in sorted(layouts):
        ops.setdefault((dtype, tuple(sorted(layouts[op, dtype]))), []).append(op)
    for (dtype, layout), names in ops.items():
        lines = sorted(comment for op in names for comment in comments[op, dtype])
        yield NewRule("include", lines, {"op": names, "dtype": [dtype], "layout": layout})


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
        comment = "Other epilogues and signatures of these ops, which no call used."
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
        instances = workload.instances_of(workload.kinds[demand])
        unable = [pack.target.name for pack in packs if not pack.possible & instances]
        text = f"{enumerate_names(unable)} cannot run {describe(demand)}"
        if len(unable) == len(packs):
            place = next(call.place for call in workload.calls if call.demand == demand)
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
    includes = list(_includes(workload))
    included = plan_of(list(wanted), includes, workload.catalog)
    rules = [
        *includes,
        *_pinned_twins(workload, included.packs, wanted),
        *_other_kinds(workload, included),
        *_other_tiles(workload, included.packs, wanted),
    ]
    return rules, notes

"""Which instances a workload needs on each target."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from buildcfg.base.errors import InputError, Problems, count, enumerate_names, quote
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Kind
from buildcfg.inputs.catalog.masks import Mask, mask_of, union
from buildcfg.inputs.catalog.vocabulary import find
from buildcfg.inputs.targets import Target, parse_target
from buildcfg.selection.plan import Pack
from buildcfg.trace.demands import Call, Demand

# A call with no size above the first, and no more work than the second, takes as long as a launch.
_TOY_SIZE, _TOY_WORK = 96, 64**3


def _alike(traced: Target, target: Target) -> bool:
    """Whether a choice made on one says anything about the other: a chip and its generic do."""
    shared = set(traced.runs_on) & set(target.runs_on)
    related = traced.processor == target.processor or traced.generic or target.generic
    return bool(shared) and related


def _is_toy(call: Call) -> bool:
    sizes = [size for values in call.sizes.values() for size in values if size]
    return bool(sizes) and max(sizes) <= _TOY_SIZE and prod(sizes) <= _TOY_WORK


class Workload:
    def __init__(self, catalog: Catalog, calls: Sequence[Call], only_chosen: bool = False) -> None:
        """`only_chosen` gives up the tiles for other sizes, where a choice is known."""
        self.catalog, self.only_chosen = catalog, only_chosen
        self.notes: list[str] = []
        self.kinds: dict[Demand, list[Kind]] = {}  # one for each layout that would do
        self.targets: dict[str, Target] = {}  # on which the calls were made
        self._check(calls)
        # A tuning file may serve many workloads, so beside a trace it adds no kernel of its own.
        self.calls = list(dict.fromkeys(c for c in calls if not c.tuned)) or list(calls)
        self.by_demand: dict[Demand, list[Call]] = {}
        for call in self.calls:
            self.by_demand.setdefault(call.demand, []).append(call)
        self.demands = list(self.by_demand)
        self.needed = list(dict.fromkeys(k for d in self.demands for k in self.kinds[d]))
        if idle := [c for c in calls if set(self.kinds[c.demand]).isdisjoint(self.needed)]:
            self.notes.append(f"ignoring {count(len(idle), 'tuned call')} that no trace needs")
        self._choices = self._chosen(calls)
        self._tuned_on = sorted({call.target for call in calls if call.tuned})

    def _check(self, calls: Iterable[Call]) -> None:
        problems = Problems()
        for call in calls:
            if call.demand not in self.kinds:
                self.kinds[call.demand] = []
                with problems.caught(call.place):
                    self.kinds[call.demand] = self._kinds(call.demand)
            if call.target and call.target not in self.targets:
                with problems.caught(call.place.narrowed(f"target={call.target}")):
                    self.targets[call.target] = parse_target(call.target)[0]
        problems.raise_any()

    def _kinds(self, demand: Demand) -> list[Kind]:
        catalog = self.catalog
        if demand.op not in catalog.ops:
            find(demand.op, catalog.ops, "op")
        if demand.via and (
            demand.via not in catalog.ops or demand.op not in catalog.ops[demand.via].needs
        ):
            raise InputError(f"{quote(demand.via)} is no op that is composed of {demand.op}")
        kinds = demand.kinds(catalog)
        if not kinds:
            raise InputError(
                f"the catalog has no kernel for {quote(demand)} "
                f"with the output {quote(demand.output)}",
                hint="record the trace again with this version of ck-kernels",
            )
        return kinds

    def _chosen(self, calls: Sequence[Call]) -> dict[str, Mask]:
        """By target, the instances that ran or won. A winner replaces what ran on its problem."""
        catalog = self.catalog
        problems: dict[tuple[str, Kind, str], set[int]] = {}
        unknown: dict[str, None] = {}
        for call in sorted((c for c in calls if c.instance), key=lambda call: call.tuned):
            position = catalog.position_of(call.instance)
            kind = None if position is None else self._kind_at[position]
            if position is None or kind is None or kind not in self.kinds[call.demand]:
                unknown[call.instance] = None
                continue
            chosen = problems.setdefault((call.target, kind, call.shape), set())
            if call.tuned:
                chosen.clear()
            chosen.add(position)
        self.notes += self._unknown_notes(unknown)
        if renamed := sorted({call.instance for call in calls} & catalog.successors.keys()):
            self.notes.append(f"renamed, so the successor is kept: {enumerate_names(renamed, 3)}")
        by_target: dict[str, set[int]] = {}
        for (target, _, _), chosen in problems.items():
            by_target.setdefault(target, set()).update(chosen)
        return {target: mask_of(chosen) for target, chosen in by_target.items()}

    def _unknown_notes(self, ids: Collection[str]) -> Iterator[str]:
        if retired := [name for name in ids if name in self.catalog.retired]:
            yield f"retired, so the choice is not used: {enumerate_names(retired, 3)}"
        if others := [quote(name) for name in ids if name not in self.catalog.retired]:
            yield (
                f"the catalog has no {enumerate_names(others, 3)} for the calls that name them, "
                "so those choices are not used"
            )

    @cached_property
    def _kind_at(self) -> list[Kind]:
        return [instance.kind for instance in self.catalog.instances]

    @cached_property
    def any_shape(self) -> Mask:
        instances = self.catalog.instances
        return mask_of(at for at, each in enumerate(instances) if each.takes_any_shape)

    def instances_of(self, kinds: Iterable[Kind]) -> Mask:
        return mask_of(position for kind in kinds for position in self.catalog.kinds[kind])

    def with_other_inputs(self) -> Iterator[Call]:
        """Each call again without the axes that another input would change."""
        for demand, calls in self.by_demand.items():
            declaration = self.catalog.ops[demand.op].declaration
            varying = declaration.file.varying_axes if declaration else ()
            axes = tuple(pair for pair in demand.axes if pair[0] not in varying)
            if axes != demand.axes and not self._is_settled(demand):
                wider = replace(demand, axes=axes)
                yield from (replace(each, demand=wider, instance="", tuned=False) for each in calls)

    def _is_settled(self, demand: Demand) -> bool:
        calls = self.by_demand[demand]
        return self.only_chosen or all(call.instance and _is_toy(call) for call in calls)

    def instances_for(self, demand: Demand) -> Mask:
        return self.instances_of(self.kinds[demand])

    def unused_tuning(self, targets: Sequence[Target]) -> list[str]:
        """The targets that were tuned on, and are like none of `targets`."""
        return [n for n in self._tuned_on if not any(_alike(self.targets[n], t) for t in targets)]

    def wanted(self, full: Pack) -> Mask:
        """Of what the target of `full`, an untrimmed pack, can run."""
        alike = (name for name, traced in self.targets.items() if _alike(traced, full.target))
        chosen = union(self._choices.get(name, 0) for name in alike) & full.possible
        return union(mask for demand in self.demands for mask in self._for(demand, full, chosen))

    def _for(self, demand: Demand, full: Pack, chosen: Mask) -> Iterator[Mask]:
        kinds = self.kinds[demand]
        choices = chosen & self.instances_of(kinds)
        yield choices
        settled = self._is_settled(demand)
        for kind in kinds:
            tiles = full.built & self.instances_of([kind])
            # Another batch size, length or GPU may choose any tile. An axis of length one fits
            # two layouts, and a larger batch may turn out to have either.
            yield (tiles & self.any_shape or tiles) if choices and settled else tiles

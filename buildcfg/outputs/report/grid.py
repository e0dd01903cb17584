"""The op x dtype x target grid that the terminal and the HTML page both show."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from buildcfg.base.errors import count
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.selection.cost import Cost, estimate, fixed_cost, has_figures, total, unit_cost
from buildcfg.selection.plan import Composition, Pack, Plan

MIXED = "mixed"  # the column of instances whose inputs differ in type
UNTYPED = "any"  # and of those whose types are not known


def _column(inputs: tuple[str, ...]) -> str:
    return UNTYPED if not inputs else MIXED if len(set(inputs)) > 1 else inputs[0]


def columns(catalog: Catalog) -> dict[str, Mask]:
    masks = dict.fromkeys((*catalog.dtypes, MIXED, UNTYPED), 0)
    for inputs, mask in catalog.by_inputs.items():
        masks[_column(inputs)] |= mask
    return {name: mask for name, mask in masks.items() if mask}


@dataclass(frozen=True)
class Cell:
    instances: Mask  # of the catalog, built or not
    built: int
    possible: bool
    cost: Cost
    composition: Composition | None = None

    @property
    def present(self) -> bool:
        return self.composition.built if self.composition else self.built > 0

    @property
    def label(self) -> str:
        if self.present:
            return "+" if self.composition else str(self.built)
        return "." if self.possible else "x"


LEGEND = "numbers count instances   . left out   x cannot run   + composed of other ops"


def cells(pack: Pack) -> Mapping[tuple[str, str], Cell]:
    """By op and column. There is none where the catalog has no instance."""
    costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)
    for unit in pack.units:
        costs[unit.op, _column(unit.inputs)].append(unit_cost(unit))
    found = {}
    for column, typed in columns(pack.catalog).items():
        for op, members in pack.catalog.by_op.items():
            if mask := typed & members:
                built, possible = (mask & pack.built).bit_count(), bool(mask & pack.possible)
                found[op, column] = Cell(mask, built, possible, total(costs[op, column]))
    for composition in pack.compositions:
        possible = composition.reasons[0].cause != "target"
        found[composition.op, composition.dtype] = Cell(0, 0, possible, Cost(), composition)
    return found


def sources(plan: Plan) -> Iterator[tuple[str, str, str]]:
    """Each setting and rule, with its value and where that came from."""
    config = plan.config
    for name, setting in config.settings.items():
        values = map(str, plan.targets) if name == "gpu_targets" else setting.spelling
        if name in ("layouts", "families") and setting.origin.place is None:
            continue
        yield name, " ".join(values) or "none", str(setting.origin)
    for name, rules in (("exclude", config.exclude), ("include", config.include)):
        for rule in rules:
            yield name, rule.text, str(rule.origin)


def axis_counts(plan: Plan) -> dict[str, dict[str, tuple[int, int]]]:
    """By axis and value: the instances that are built, and all that some target could run."""
    possible = union(pack.possible for pack in plan.packs)
    counts = {
        name: {
            value: ((mask & plan.built).bit_count(), (mask & possible).bit_count())
            for value, mask in table.items()
            if mask & possible
        }
        for name, table in plan.catalog.by_axis.items()
    }
    return {name: values for name, values in counts.items() if values}


def target_title(pack: Pack) -> str:
    """The target, with its encoding where fp8 is built."""
    encoded = {"fp8", "bf8"}.intersection(pack.dtypes)
    return pack.target.name + (f" (fp8: {pack.target.fp8.upper()})" if encoded else "")


def summary(plan: Plan) -> list[str]:
    catalog = plan.catalog
    if catalog.external:
        files = f"{plan.built.bit_count():,} of {count(len(catalog.instances), 'source file')}"
        lines = [f"{files}, {count(len(plan.units), 'compile')}; digest {plan.digest[:8]}"]
    else:
        instances = f"{count(plan.instance_count, 'instance')} in {count(len(plan.units), 'unit')}"
        lines = [f"{instances}; digest {plan.digest[:8]}"]
    if has_figures(catalog):
        cost, fixed = estimate(plan), fixed_cost(catalog)
        lines.append(
            f"estimated: {format_duration(cost.seconds)} of compiler CPU time, "
            f"{format_size(cost.memory)} a job, {format_size(cost.bytes)}"
            + (" wheel" if fixed.bytes else "")
        )
        if fixed.bytes:
            lines.append(
                f"of which {format_duration(fixed.seconds)} and {format_size(fixed.bytes)} "
                "are the runtime, loader, tool and sources"
            )
    return lines

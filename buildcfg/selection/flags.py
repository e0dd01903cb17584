"""Flags that give a plan again, whatever ck.toml and the environment then say."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import in_order
from buildcfg.inputs.catalog.masks import union_of
from buildcfg.inputs.config import Rule
from buildcfg.inputs.targets import Target
from buildcfg.selection.plan import Plan, Reason

Names = tuple[str, ...] | None  # None: all


@dataclass(frozen=True)
class Request:
    """A selection without its targets, in canonical form."""

    dtypes: Names
    ops: Names
    layouts: Names
    families: Names
    keep_twins: tuple[str, ...]  # families that are named beside "all"
    axes: Mapping[str, tuple[str, ...]]  # those that are narrowed
    exclude: tuple[str, ...]
    include: tuple[str, ...]
    composed: frozenset[str]  # the catalog's composed ops
    # Excludes that aim at a part of a composed op. They are errors once that op is selected.
    fragile: frozenset[str]

    def flags(self) -> list[str]:
        families = ("all", *self.keep_twins) if self.families is None else self.families
        lists = {"dtypes": self.dtypes, "ops": self.ops, "layouts": self.layouts}
        flags = ["--no-rules"]
        for name, names in {**lists, "families": families}.items():
            flags += [f"--{name}", "all" if names is None else ",".join(names) or "none"]
        flags += ["--axis", "all"]
        for name, values in self.axes.items():
            flags += ["--axis", f"{name}={','.join(values) or '[]'}"]
        for name, rules in (("exclude", self.exclude), ("include", self.include)):
            for rule in rules:
                flags += [f"--{name}", rule]
        return flags

    def widened(
        self, op: str, inputs: Sequence[str], layout: str, reasons: Sequence[Reason]
    ) -> Request:
        """This request and a kernel that `reasons` keep out. Nothing that it has is lost."""
        dropped = {reason.rule.text for reason in reasons if reason.rule}
        if dropped or op in self.composed:
            dropped |= self.fragile
        request = replace(self, exclude=tuple(r for r in self.exclude if r not in dropped))
        # A further layout would narrow further ops, and an empty list means "only the includes".
        narrowed = any(reason.cause in ("layouts", "families", "twin") for reason in reasons)
        if narrowed or () in (self.dtypes, self.ops) or self.fragile - dropped:
            values = {"op": op, "dtype": inputs[-1] if inputs else "", "layout": layout}
            rule = ",".join(f"{key}={value}" for key, value in values.items() if value)
            return replace(request, include=tuple(sorted({*self.include, rule})))
        axes = {
            name: tuple(in_order({*values, *(r.subject for r in reasons if r.axis == name)}))
            for name, values in self.axes.items()
        }
        dtypes, ops = _with(self.dtypes, inputs), _with(self.ops, [op])
        return replace(request, dtypes=dtypes, ops=ops, axes=axes)


def _with(names: Names, more: Iterable[str]) -> Names:
    return None if names is None else tuple(sorted({*names, *more}))


def _within(names: Names, built: set[str]) -> Names:
    return None if names is None else tuple(name for name in names if name in built)


def _is_fragile(rule: Rule, catalog: Catalog) -> bool:
    return bool(rule.masks.keys() & {"op", "id"}) and any(
        rule.instances & union_of(catalog.by_op, op.needs)
        and not (rule.masks.keys() <= {"op", "dtype"} and op.name in rule.names["op"])
        for op in catalog.ops.values()
    )


def request_of(plan: Plan, targets: Iterable[Target] | None = None) -> Request:
    """Leaves out each name that builds nothing on `targets`, for as a flag it would be an error."""
    config = plan.config
    chosen = set(plan.targets if targets is None else targets)
    packs = [pack for pack in plan.packs if pack.target in chosen]
    every_op = config.ops.names is None or len(config.ops.names) == len(plan.catalog.ops)
    families = config.families
    # A family that came from a glob must stay one: by name, it would ask for its twins.
    by_glob = families.names is not None and set(families.names) != set(families.named)
    return Request(
        dtypes=_within(config.dtypes.names, {dtype for pack in packs for dtype in pack.dtypes}),
        ops=None if every_op else _within(config.ops.names, {o for p in packs for o in p.ops}),
        layouts=config.layouts.names,
        families=families.spelling if by_glob else families.names,
        keep_twins=tuple(sorted(families.named)),
        axes={name: axis.names for name, axis in config.axes.items() if axis.names is not None},
        exclude=tuple(rule.text for rule in config.exclude),
        include=tuple(rule.text for rule in config.include),
        composed=frozenset(op.name for op in plan.catalog.ops.values() if op.needs),
        fragile=frozenset(rule.text for rule in config.exclude if _is_fragile(rule, plan.catalog)),
    )


def arguments(plan: Plan, targets: Iterable[Target] | None = None) -> list[str]:
    """The flags for this plan, or for its part for `targets`."""
    chosen = list(plan.targets if targets is None else targets)
    names = ",".join(target.name for target in chosen)
    return [*request_of(plan, chosen).flags(), "--gpu-targets", names]

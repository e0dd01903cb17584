"""What was asked for by name fails loudly. What was automatic is dropped, at most with a note."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from buildcfg.base.errors import Problems, count, enumerate_names
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import in_order
from buildcfg.inputs.catalog.masks import Mask, union, union_of
from buildcfg.inputs.config import Config, Setting
from buildcfg.selection.macros import unguarded
from buildcfg.selection.plan import Pack, Plan, Reason


def check_rules(config: Config, problems: Problems) -> None:
    for rule in (*config.exclude, *config.include):
        for target in config.targets:
            if rule.applies_to(target):
                continue
            for pattern in (pattern for pattern in rule.targets if pattern.divides(target)):
                problems.add(
                    f"the rule names {pattern.name}, which is only a part of the target {target}",
                    rule.origin.place,
                    f"one code object serves all of {target}: name that in the rule, "
                    f"or build for {pattern.name} in its place",
                )


def _closest_reasons(packs: Iterable[Pack], instances: Mask) -> tuple[Reason, ...]:
    """What stands in the way of those `instances` that come nearest to being built."""
    candidates = (pack.obstacles(instances) for pack in packs if instances & pack.possible)
    return min(candidates, key=Reason.distance, default=())


def who_has(catalog: Catalog, dtype: str) -> str:
    chips = (target for target in catalog.targets.values() if not target.is_ptx)
    able = (target.name for target in chips if catalog.has_dtype(target, dtype))
    return f"the targets that have {dtype} are {enumerate_names(able, 16)}"


def _of_listed_dtypes(config: Config) -> Mask:
    by_inputs = config.catalog.by_inputs.items()
    return union(mask for inputs, mask in by_inputs if all(map(config.lists_dtype, inputs)))


def _why_none(plan: Plan, key: str, name: str) -> str:
    catalog, config = plan.catalog, plan.config
    compositions = [c for pack in plan.packs for c in pack.compositions if c.op == name]
    if key == "op" and compositions:
        return "; ".join(map(str, min((c.reasons for c in compositions), key=Reason.distance)))
    mask = (catalog.by_op if key == "op" else catalog.by_dtype).get(name, 0)
    if not mask:
        return "the catalog has no such instance"
    if key == "dtype" and not any(catalog.has_dtype(target, name) for target in plan.targets):
        return f"{enumerate_names(map(str, plan.targets))} cannot run it; {who_has(catalog, name)}"
    if key == "dtype" and config.ops.names and not mask & union_of(catalog.by_op, config.ops.names):
        return f"none of the ops ({config.ops.origin}) takes {name}"
    if key == "op" and not mask & _of_listed_dtypes(config):
        its = [dtype for dtype, typed in catalog.by_dtype.items() if typed & mask]
        return f"it takes {', '.join(its)}, which dtypes ({config.dtypes.origin}) leaves out"
    reasons = _closest_reasons(plan.packs, mask)
    return "; ".join(map(str, reasons)) or "none of the targets can run it"


def _why_empty(plan: Plan, pack: Pack) -> str:
    dtypes = plan.config.dtypes.names
    if dtypes and not any(plan.catalog.has_dtype(pack.target, dtype) for dtype in dtypes):
        return "\n".join(f"it cannot run {d}; {who_has(plan.catalog, d)}" for d in dtypes)
    for name, setting in plan.config.settings.items():
        if (
            setting.names == ()
            and name in ("dtypes", "ops", "families")
            and not plan.config.include
        ):
            return f"{name} is empty ({setting.origin}), and no include adds anything"
    reasons = _closest_reasons([pack], plan.catalog.everything)
    if not reasons:
        return "it can run nothing in this catalog; choose another with gpu_targets"
    return "of the instances that come nearest: " + "; ".join(map(str, reasons))


def _overridden(config: Config, setting: Setting) -> bool:
    """Whether a later source than that of `setting` replaced another list or added a rule."""
    origins = [other.origin for other in config.settings.values() if other.names is not None]
    origins += [rule.origin for rule in (*config.exclude, *config.include)]
    return any(origin.rank > setting.origin.rank for origin in origins)


def check_outcome(plan: Plan, problems: Problems) -> list[str]:
    """Reports each name and target that ends with no instance. Returns the milder cases."""
    config, notes = plan.config, []
    for key, setting, built in (
        ("dtype", config.dtypes, plan.dtypes),
        ("op", config.ops, plan.ops),
    ):
        for name in sorted(setting.named.keys() - set(built)):
            why = _why_none(plan, key, name)
            if _overridden(config, setting):
                notes.append(f"nothing is built for {name}: {why}")
            else:
                message = f"{name} is asked for by name, but ends with no instance"
                problems.add(message, setting.named[name], why)
    explained = bool(problems) and not plan.built
    for pack in plan.packs:
        if not pack.built and not explained:
            place = config.gpu_targets.named.get(pack.target.name, config.gpu_targets.origin.place)
            if place is None:  # the default target: point at what emptied it
                reasons = _closest_reasons([pack], plan.catalog.everything)
                place = next((reason.origin.place for reason in reasons if reason.origin), None)
            message = f"the target {pack.target} ends with no instance"
            problems.add(message, place, _why_empty(plan, pack))
    return notes


def plan_notes(plan: Plan) -> Iterator[str]:
    config, catalog = plan.config, plan.catalog
    for dtype in sorted(config.dtypes.named.keys() & set(plan.dtypes)):
        without = (pack.target for pack in plan.packs if dtype not in pack.dtypes)
        if unable := [t.name for t in without if not catalog.has_dtype(t, dtype)]:
            yield f"{dtype} is not built for {enumerate_names(unable)}, which cannot run it"
    for table, setting in (
        (catalog.by_layout, config.layouts),
        (catalog.by_family, config.families),
    ):
        for name in sorted(setting.named):
            if not table[name] & plan.built:
                yield f"no {name} instance is built, though it is listed ({setting.origin})"
    for axis, setting in config.axes.items():
        for value in in_order(setting.named):
            if value not in plan.axes[axis]:
                yield f"nothing is built for {axis} {value}, though it is listed ({setting.origin})"
    for rule in config.include:
        packs = [pack for pack in plan.packs if rule.applies_to(pack.target)]
        composed = any(catalog.ops[op].needs for op in rule.names.get("op", ()))
        if not composed and not rule.instances & union(pack.possible for pack in packs):
            yield f"the rule `include {rule}` ({rule.origin}) adds nothing for these targets"
    if generics := [target.name for target in plan.targets if target.generic]:
        yield (
            f"generic targets ({', '.join(generics)}) need ROCm 6.4 or later to run, and 7.0 is "
            "advised; for an older one, name the chip"
        )


def plan_warnings(plan: Plan) -> Iterator[str]:
    catalog = plan.catalog
    if catalog.states_guards and (files := catalog.select(unguarded(plan))):
        yield (
            f"{count(len(files), 'file')} left out, though the macros that guard them are defined, "
            f"so the headers of {catalog.name!r} may still call them: "
            f"{enumerate_names((instance.source for instance in files), 3)} "
            "(`buildcfg list unguarded` shows all; under `buildcfg wrap` the build links anyway)"
        )

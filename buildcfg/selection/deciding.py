"""The rule: an instance is built for a target when the target can run it, and the lists or an
include match it, and no exclude matches it. Each step keeps its reason."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from buildcfg.base.errors import Problems, enumerate_names
from buildcfg.inputs.catalog import Op
from buildcfg.inputs.catalog.masks import Mask, union, union_of
from buildcfg.inputs.config import Config, Rule, Setting
from buildcfg.inputs.targets import Target
from buildcfg.selection.capability import Twins, obstacles
from buildcfg.selection.plan import Cause, Composition, Pack, Reason

Grounds = list[tuple[Reason, Mask]]

_LISTED = Reason("lists", "the lists match it")


def _not_listed(subject: str, cause: Cause, setting: Setting) -> Reason:
    # Expanded names, so that the text does not depend on how the list was typed.
    held = enumerate_names(setting.names or (), 8)
    text = f"{subject} is not in {cause} = [{held}]" if held else "no include names it"
    return Reason(cause, text, setting.origin, None, subject)


def _rule_reason(cause: Cause, rule: Rule) -> Reason:
    verb = "removes" if cause == "exclude" else "adds"
    return Reason(cause, f"the rule `{cause} {rule}` {verb} it", rule.origin, rule)


class Selector:
    def __init__(self, config: Config, problems: Problems) -> None:
        self.config = config
        self.catalog = config.catalog
        self.problems = problems
        self.twins = Twins(self.catalog)
        self.unlisted = list(self._unlisted())
        self.includes = [(_rule_reason("include", rule), rule) for rule in config.include]
        self.excludes = [(_rule_reason("exclude", rule), rule) for rule in config.exclude]

    def _unlisted(self) -> Iterator[tuple[Reason, Mask]]:
        config, catalog = self.config, self.catalog
        for dtype, mask in catalog.by_dtype.items():
            if not config.lists_dtype(dtype):
                yield _not_listed(dtype, "dtypes", config.dtypes), mask
        if config.ops.names is not None:
            others = catalog.everything & ~union_of(catalog.by_op, config.ops.names)
            yield _not_listed("the op", "ops", config.ops), others
        if config.layouts.names is not None:
            listed = union_of(catalog.by_layout, config.layouts.names)
            narrowed = union(mask for mask in catalog.by_op.values() if mask & listed)
            others = narrowed & ~listed & ~catalog.by_layout.get("", 0)
            yield _not_listed("the layout", "layouts", config.layouts), others
        for family, mask in catalog.by_family.items():
            if family and not config.families.holds(family):
                yield _not_listed(family, "families", config.families), mask
        for name, setting in config.axes.items():
            choosing, held = catalog.choosing(name), enumerate_names(setting.names or (), 8)
            for value, mask in catalog.by_axis[name].items():
                if not setting.holds(value):
                    text = f"{value} is not in axes.{name} = [{held}]"
                    yield Reason("axes", text, setting.origin, None, value, name), mask & choosing

    def pack(self, target: Target) -> Pack:
        grounds: Grounds = []
        possible = self.catalog.everything
        for reason, mask in obstacles(self.catalog, target):
            grounds.append((reason, mask & possible))
            possible &= ~mask

        includes = [(why, rule) for why, rule in self.includes if rule.applies_to(target)]
        excludes = [(why, rule) for why, rule in self.excludes if rule.applies_to(target)]
        asked = union(
            rule.instances for _, rule in includes if rule.masks.keys() & {"family", "id"}
        )
        vetoes: Grounds = [(why, rule.instances & possible) for why, rule in excludes]
        vetoes += [
            (why, mask & ~asked)
            for family, why, mask in self.twins.among(possible)
            if family not in self.config.families.named
        ]
        allowed = possible & ~union(mask for _, mask in vetoes)

        wishes: Grounds = [(_LISTED, possible & ~union(mask for _, mask in self.unlisted))]
        wishes += [(why, rule.instances) for why, rule in includes]
        compositions = []
        for op in self.catalog.ops.values():
            for dtype, parts in self._parts(op):
                reasons, needed = self._compose(op, dtype, parts, target, possible, allowed)
                compositions.append(Composition(op.name, dtype, op.needs, tuple(reasons)))
                wishes.append((Reason("needed", f"{op.name} is composed of it"), needed))
        wanted = union(mask for _, mask in wishes)

        built = 0
        for reason, mask in wishes:
            grounds.append((reason, mask & allowed & ~built))
            built |= mask & allowed
        grounds += [(reason, mask & possible & ~wanted) for reason, mask in self.unlisted]
        grounds += vetoes
        kept = tuple(ground for ground in grounds if ground[1])
        return Pack(self.catalog, target, built, possible, kept, tuple(compositions))

    def _parts(self, op: Op) -> Iterator[tuple[str, list[Mask]]]:
        """For each data type that all parts of a composed op have, each part's instances."""
        for dtype in self.catalog.by_dtype if op.needs else ():
            typed = self.catalog.only_dtype(dtype)
            parts = [self.catalog.by_op.get(part, 0) & typed for part in op.needs]
            if all(parts):
                yield dtype, parts

    def _compose(
        self,
        op: Op,
        dtype: str,
        parts: Sequence[Mask],
        target: Target,
        possible: Mask,
        allowed: Mask,
    ) -> tuple[list[Reason], Mask]:
        """The reasons for a composed op, and the instances that it brings in."""
        for name, part in zip(op.needs, parts, strict=True):
            if not part & possible:
                return [Reason("target", f"{target} cannot run its part {name} in {dtype}")], 0
        every_part = union(parts)
        against = [
            reason
            for reason, mask in self.unlisted
            if (reason.cause == "dtypes" and mask & every_part)
            or (reason.cause == "ops" and not self.config.ops.holds(op.name))
        ]
        narrowing = [ground for ground in self.unlisted if ground[0].cause not in ("dtypes", "ops")]
        reasons = [] if against else [_LISTED]
        listed = every_part & ~union(mask for _, mask in narrowing)
        wanted = 0 if against else listed
        for reason, rule in self.includes:
            if rule.applies_to(target) and (added := self._included(rule, op, dtype, parts)):
                reasons.append(reason)
                wanted |= added
        excludes = [(why, rule) for why, rule in self.excludes if rule.applies_to(target)]
        removed = [why for why, rule in excludes if rule.names_composed(op.name, dtype)]
        selected = bool(reasons) and not removed
        found = removed if reasons else against + removed

        for name, part in zip(op.needs, parts, strict=True):
            candidates = part & possible & (wanted if reasons else listed)
            if candidates & allowed:
                continue
            hits = [(why, rule) for why, rule in excludes if rule.instances & part & possible]
            for _, rule in hits if selected and candidates else ():
                self._check_conflict(op, name, rule)
            causes = [why for why, mask in narrowing if mask & part & possible & ~candidates]
            causes += [why for why, _ in hits]
            found += causes or [Reason("twin", f"only a twin of its part {name} is asked for")]
        return (list(dict.fromkeys(found)), 0) if found else (reasons[:1], wanted)

    def _included(self, rule: Rule, op: Op, dtype: str, parts: Sequence[Mask]) -> Mask:
        names = rule.names
        if op.name not in names.get("op", [op.name]) or dtype not in names.get("dtype", [dtype]):
            return 0
        narrowing = [mask for key, mask in rule.masks.items() if key not in ("op", "dtype")]
        if "id" in rule.masks or (narrowing and "op" not in names):
            return 0
        added = 0
        for part in parts:
            for mask in narrowing:  # a layout, family or axis narrows only the parts that have it
                part = part & mask or part
            added |= part
        return added

    def _check_conflict(self, op: Op, part: str, rule: Rule) -> None:
        """A rule that aims at a part is an error. A broad one just takes the composed op along."""
        beyond = rule.instances & ~union_of(self.catalog.by_op, op.needs)
        if "op" in rule.masks or ("id" in rule.masks and not beyond):
            self.problems.add(
                f"{op.name} needs {part}, which the rule `exclude {rule}` removes",
                rule.origin.place,
                f"exclude {op.name} too, or keep {part}",
            )

"""The targets that a word in a rule stands for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from buildcfg.base import words
from buildcfg.base.errors import InputError, quote
from buildcfg.inputs.targets.names import BARE_FAMILIES, parse_target
from buildcfg.inputs.targets.table import KNOWN_TARGETS, TARGETS, Target

_RANGE = re.compile(r"sm_?(\d{2,3})\.\.(?:sm_?(\d{2,3}))?")


@dataclass(frozen=True)
class TargetPattern:
    name: str  # the canonical spelling
    members: frozenset[Target]

    def matches(self, target: Target) -> bool:
        """A member matches its suffixed forms too."""
        return any(
            member.processor == target.processor and member.modes.items() <= target.modes.items()
            for member in self.members
        )

    def divides(self, target: Target) -> bool:
        """Whether it names only some of the devices that `target`'s one code object serves."""
        return not self.matches(target) and any(
            member.overlaps(target) or (target.generic and member.processor in target.runs_on)
            for member in self.members
        )


def _with_generics(name: str, targets: Iterable[Target]) -> TargetPattern:
    members = set(targets)
    names = {member.name for member in members}
    members.update(t for t in TARGETS.values() if t.generic and names.issuperset(t.runs_on))
    return TargetPattern(name, frozenset(members))


def parse_pattern(word: str, foreign: bool = True) -> TargetPattern:
    """Without `foreign`, a target that we have no kernels for is refused."""
    table = KNOWN_TARGETS if foreign else TARGETS
    name = word.lower()
    if name == "native":
        hint = "it would mean something else on each machine; name the chip or its family"
        raise InputError('a rule cannot name the target "native"', hint=hint)
    if name == "all":
        return _with_generics(name, table.values())
    if name in ("amd", "nvidia"):
        return _with_generics(name, (t for t in table.values() if t.platform == name))
    if name in BARE_FAMILIES:
        chips = (chip for target in parse_target(name) for chip in target.runs_on)
        return _with_generics(name, (table[chip] for chip in chips))
    if bounds := _RANGE.fullmatch(name):
        first, last = int(bounds[1]), int(bounds[2] or 999)
        usable = (t for t in table.values() if not (foreign and t.is_ptx))
        if not (within := [t for t in usable if 0 < first <= t.capability <= last]):
            hint = "a range is like sm_80..sm_89, or sm_80.. for that chip and all later ones"
            raise InputError(f"the range {quote(word)} holds no target", hint=hint)
        return _with_generics(f"sm_{first}.." + (f"sm_{last}" if bounds[2] else ""), within)
    if words.is_glob(name):
        if not (found := words.matching(name, table)):
            raise InputError(f"the glob {quote(word)} matches no target")
        return _with_generics(name, (table[match] for match in found))
    targets = parse_target(word, foreign)
    return _with_generics(targets[0].name if len(targets) == 1 else name, targets)

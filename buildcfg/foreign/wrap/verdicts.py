"""What becomes of each source that the build compiles."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import or_
from pathlib import Path
from threading import RLock
from typing import Literal

from buildcfg.base.errors import Problems, enumerate_names
from buildcfg.base.version import VERSION
from buildcfg.build.shards import Shard
from buildcfg.foreign.file_lists import selected_sources
from buildcfg.foreign.scan.further import read_further
from buildcfg.foreign.scan.includes import bundled_sources, source_text
from buildcfg.foreign.symbols.invocation import SOURCE_SUFFIXES, Invocation
from buildcfg.foreign.wrap.places import Places
from buildcfg.foreign.wrap.retargeting import only_for_others
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Instance, Op
from buildcfg.inputs.config import Config
from buildcfg.inputs.targets import Target
from buildcfg.outputs.report.explanation import edits_to_build
from buildcfg.selection import resolve, select
from buildcfg.selection.plan import Pack, Plan, Reason
from buildcfg.selection.untargeted import on_every_gpu

Fate = Literal["kept", "left out", "elsewhere"]


@dataclass(frozen=True)
class Verdict:
    name: str  # its path in the catalog
    fate: Fate  # elsewhere: another shard compiles it
    targets: tuple[Target, ...] = ()  # none: those that the build asks for
    message: str = ""  # follows the name of a function in the error of its stub
    generated: bool = False  # and not in the catalog


def plan_for(config: Config) -> Plan:
    if config.gpu_targets.origin.place is None:
        packs = select(on_every_gpu(config), Problems()).packs
        useful = [p.target for p in packs if p.built] or [p.target for p in packs if p.possible][:1]
        config = replace(config, targets=tuple(useful))
    return resolve(config)


def as_budgeted(plan: Plan) -> Plan:
    """Where no target is named, each file counts once."""
    if plan.config.gpu_targets.origin.place:
        return plan
    earlier = accumulate((pack.built for pack in plan.packs), or_, initial=0)
    packs = (
        replace(p, built=p.built & ~seen) for p, seen in zip(plan.packs, earlier, strict=False)
    )
    return replace(plan, packs=tuple(packs))


def _nearest_pack(plan: Plan, instance: Instance) -> Pack:
    return min(plan.packs, key=lambda pack: Reason.distance(pack.reasons(instance)))


def _message(plan: Plan, instance: Instance) -> str:
    pack = _nearest_pack(plan, instance)
    reasons = pack.reasons(instance)
    edits = edits_to_build(plan, pack, instance)
    if reasons[0].cause == "target":
        edits = ["add a target that can run it to gpu_targets"]
    return (
        f"was left out of this build with {instance.source}, because "
        f"{', and '.join(reason.text for reason in reasons)}. To bring it back, "
        f"{', '.join(dict.fromkeys(edits))}, and build again under `buildcfg wrap`"
    )


class Verdicts:
    def __init__(
        self, plan: Plan, shard: Shard | None, places: Places, reload: Callable[[Catalog], Config]
    ) -> None:
        self.plan, self.shard, self.places, self._reload = plan, shard, places, reload
        self.own = selected_sources(plan, shard)
        config = plan.config
        self.names_targets = config.gpu_targets.origin.place is not None
        self._narrows = self.names_targets or any(
            r.targets for r in config.exclude + config.include
        )
        self._known: dict[Path, Verdict | None] = {}
        self._further: dict[Path, tuple[Plan, Instance] | None] = {}
        self._lock = RLock()

    def of(self, path: Path) -> Verdict | None:
        """None for a file that is no instance. `path` is real."""
        with self._lock:
            if path not in self._known and path.is_file():
                if instances := self.places.instances(path):
                    self._known[path] = self._verdict(self.plan, instances, generated=False)
                elif self.places.is_generated(path) and not self.members(path):
                    self.places.ledger.generated.add(str(path))
                    self._known[path] = self._of_generated(path)
                else:
                    self._known[path] = None
            return self._known.get(path)

    def members(self, path: Path) -> dict[Path, Verdict | None]:
        """Of a file that only includes other sources, among which are instances."""
        paths = [member.resolve() for member in bundled_sources(path)] if path.is_file() else []
        found = {member: self.of(member) for member in paths if member != path}
        return found if any(found.values()) else {}

    def in_command(self, verdict: Verdict | None, call: Invocation) -> Verdict | None:
        """A kept file is left out after all, if the command compiles it only for other targets.

        Named targets replace those for a file of the catalog, which says where it can run. Of a
        generated file only the build knows that.
        """
        if not verdict or not verdict.targets or (self.names_targets and not verdict.generated):
            return verdict
        if not (chips := only_for_others(call, verdict.targets, or_later=self.names_targets)):
            return verdict
        message = (
            f"was left out of this build with {verdict.name}, because the build compiles that only "
            f"for {enumerate_names(chips)}. To bring it back, select it for such a target, "
            "and build again under `buildcfg wrap`"
        )
        return replace(verdict, fate="left out", message=message)

    def signature(self, source: str) -> str:
        """Changes whenever the object would. Empty if that is the plain build's."""
        catalog, verdict = self.plan.catalog, self.of(Path(source))
        if verdict is None:
            parts = [self.signature(str(member)) for member in self.members(Path(source))]
            return "|".join(parts) if any(parts) else ""
        if verdict.fate == "kept":
            return ",".join(target.name for target in verdict.targets)
        # The stubs for another shard's file last only as long as the session.
        once = self.places.ledger.started if verdict.fate == "elsewhere" else 0
        style = (catalog.adding_functions, catalog.failing_functions, bool(self.shard))
        return f"{zlib.crc32(repr((VERSION, verdict.message, style, once)).encode()):08x}"

    def _verdict(self, plan: Plan, instances: Sequence[Instance], generated: bool) -> Verdict:
        bits = sum(1 << plan.catalog.positions[instance.id] for instance in instances)
        name = instances[0].source
        if not (targets := tuple(pack.target for pack in plan.packs if pack.built & bits)):
            return Verdict(name, "left out", (), _message(plan, instances[0]), generated)
        if self.shard and not (
            zlib.crc32(name.encode(errors="replace")) % self.shard.count == self.shard.number - 1
            if generated
            else any(instance.source in self.own for instance in instances)
        ):
            message = (
                f"was left out of shard {self.shard} with {name}, which another shard compiles. "
                "Link the objects of all shards together"
            )
            return Verdict(name, "elsewhere", (), message, generated)
        return Verdict(name, "kept", targets if self._narrows else (), "", generated)

    def _of_generated(self, path: Path) -> Verdict | None:
        if path not in self._further:
            self._read_folder(path)
        if (found := self._further[path]) is None:
            return None
        plan, instance = found
        if re.search(r"\bint\s+main\s*\(", source_text(path)):
            return None
        # A name without a data type or family may be that of a dispatcher, which only a rule drops.
        if not (instance.inputs or instance.family) and not any(
            reason.cause in ("exclude", "axes")
            for reason in _nearest_pack(plan, instance).reasons(instance)
        ):
            return None
        return self._verdict(plan, [instance], generated=True)

    def _read_folder(self, path: Path) -> None:
        """Selects among a generated file and its siblings, as if the catalog had them."""
        catalog, folder = self.plan.catalog, self.places.folder_in_tree(path.parent)
        siblings = (p for p in path.parent.iterdir() if p.suffix == path.suffix)
        paths = {str(folder / p.name): p for p in siblings if p.suffix in SOURCE_SUFFIXES}
        self._further |= dict.fromkeys([path, *paths.values()])
        names = [name for name in paths if _is_plain(name)]
        further = [
            instance._replace(
                id=f"generated.{instance.id}",
                family=instance.family if instance.family in catalog.families else "",
            )
            for instance in read_further(catalog, names)
        ]
        if further:
            extended = replace(
                catalog,
                instances=(*catalog.instances, *further),
                ops={**{i.op: Op(i.op, "", ()) for i in further}, **catalog.ops},
                dtypes=tuple(
                    dict.fromkeys([*catalog.dtypes, *(d for i in further for d in i.inputs)])
                ),
            )
            plan = select(on_every_gpu(self._reload(extended)), Problems())
            self._further |= {paths[instance.source]: (plan, instance) for instance in further}


def _is_plain(name: str) -> bool:
    """Whether a catalog could list it."""
    return name.isprintable() and not set(name) & set(";[]\\")

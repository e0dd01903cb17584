"""A plan: a decision with its reasons for every (instance, target), and the units that follow."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from buildcfg.inputs.catalog import Catalog, Instance
from buildcfg.inputs.catalog.instances import signature_name
from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.inputs.config import Config, Rule
from buildcfg.inputs.config.settings import Origin
from buildcfg.inputs.targets import Target

Cause = Literal[
    # An instance is built because:
    "lists",
    "include",
    "needed",  # by a composed op
    "locked",  # though it has become a twin
    # It is left out because:
    "target",  # cannot run it
    "dtypes",
    "ops",
    "layouts",
    "families",
    "axes",
    "exclude",
    "twin",  # of an instance of a better family
    "lock",  # is older than it
]


@dataclass(frozen=True)
class Reason:
    cause: Cause
    text: str  # names no file, so that it can go into a wheel
    origin: Origin | None = None
    rule: Rule | None = None
    subject: str = ""  # the data type, family or value of an axis that it is about
    axis: str = ""

    @property
    def built(self) -> bool:
        return self.cause in ("lists", "include", "needed", "locked")

    @staticmethod
    def distance(reasons: Sequence[Reason]) -> tuple[bool, bool, int]:
        """Orders left-out instances by how much would have to change to build them."""
        causes = {reason.cause for reason in reasons}
        return "target" in causes, "twin" in causes, len(reasons)

    def __str__(self) -> str:
        return f"{self.text} ({self.origin})" if self.origin else self.text


@dataclass(frozen=True)
class Composition:
    """The decision on a composed op, for one data type and target."""

    op: str
    dtype: str
    needs: tuple[str, ...]
    reasons: tuple[Reason, ...]

    @property
    def built(self) -> bool:
        return self.reasons[0].built


@dataclass(frozen=True, eq=False)
class Unit:
    """One kernel library; in a catalog of source files, one file for one target."""

    name: str
    op: str
    inputs: tuple[str, ...]
    target: Target
    instances: tuple[Instance, ...]
    catalog: Catalog

    @property
    def id(self) -> str:
        return f"{self.name}.{self.target.file_name}"

    @property
    def file_name(self) -> str:
        return self.name + self.target.extension

    @property
    def file(self) -> str:
        return f"packs/{self.target.file_name}/{self.file_name}"

    @property
    def source(self) -> str:
        """Below the generated tree, or below the root of a catalog of source files."""
        return self.instances[0].source or f"units/{self.target.file_name}/{self.name}.cpp"

    def __repr__(self) -> str:
        return f"Unit({self.id!r})"


def _axis_values(catalog: Catalog, instances: Mask) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(value for value, mask in table.items() if mask & instances)
        for name, table in catalog.by_axis.items()
    }


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Pack:
    """What is built for one target, and why."""

    catalog: Catalog
    target: Target
    built: Mask
    possible: Mask  # what the target can run
    # Every instance has at least one reason; one that is left out has each that stands in its way.
    grounds: tuple[tuple[Reason, Mask], ...]
    compositions: tuple[Composition, ...]

    @property
    def folder(self) -> str:
        return f"packs/{self.target.file_name}"

    def reasons(self, instance: Instance) -> tuple[Reason, ...]:
        bit = 1 << self.catalog.positions[instance.id]
        return tuple(reason for reason, mask in self.grounds if mask & bit)

    def partition(self, instances: Mask) -> list[tuple[tuple[Reason, ...], Mask]]:
        """Cuts `instances` into the sets that share all their reasons."""
        return self._cut(instances, len(self._covers) - 1, 0) if instances else []

    @cached_property
    def _covers(self) -> list[list[Mask]]:
        """The grounds' masks, then the unions of each two, and so on up to one."""
        levels = [[mask for _, mask in self.grounds]]
        while len(last := levels[-1]) > 1:
            levels.append([union(last[at : at + 2]) for at in range(0, len(last), 2)])
        return levels

    def _cut(self, held: Mask, level: int, at: int) -> list[tuple[tuple[Reason, ...], Mask]]:
        """By the grounds below one union. Trying each on each part would take quadratic time."""
        covers = self._covers[level]
        if at >= len(covers) or not (covered := held & covers[at]):
            return [((), held)]
        if level == 0:
            parts = [((self.grounds[at][0],), covered), ((), held ^ covered)]
            return [part for part in parts if part[1]]
        return [
            (first + second, mask)
            for first, part in self._cut(held, level - 1, 2 * at)
            for second, mask in self._cut(part, level - 1, 2 * at + 1)
        ]

    def obstacles(self, instances: Mask) -> tuple[Reason, ...]:
        """What keeps out the one of these left-out instances that comes nearest to being built."""
        parts = self.partition(instances & self.possible or instances)
        return min((reasons for reasons, _ in parts), key=Reason.distance, default=())

    @cached_property
    def instances(self) -> tuple[Instance, ...]:
        return tuple(self.catalog.select(self.built))

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        groups: dict[tuple[str, tuple[str, ...], str], list[Instance]] = defaultdict(list)
        for instance in self.instances:
            groups[instance.op, instance.inputs, instance.source and instance.id].append(instance)
        units = (
            Unit(
                name or f"{op}_{signature_name(inputs)}",
                op,
                inputs,
                self.target,
                tuple(instances),
                self.catalog,
            )
            for (op, inputs, name), instances in groups.items()
        )
        return tuple(sorted(units, key=lambda unit: unit.name))

    def _present(self, table: Mapping[str, Mask]) -> tuple[str, ...]:
        return tuple(sorted(name for name, mask in table.items() if name and mask & self.built))

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return self._present(self.catalog.by_dtype)

    @cached_property
    def families(self) -> tuple[str, ...]:
        return self._present(self.catalog.by_family)

    @cached_property
    def axes(self) -> dict[str, tuple[str, ...]]:
        return _axis_values(self.catalog, self.built)

    @cached_property
    def ops(self) -> tuple[str, ...]:
        composed = {composition.op for composition in self.compositions if composition.built}
        return tuple(sorted(composed.union(self._present(self.catalog.by_op))))

    @cached_property
    def op_dtypes(self) -> tuple[tuple[str, str], ...]:
        """Each (op, dtype) that is built. An instance without data types gives ""."""
        pairs = {(unit.op, dtype) for unit in self.units for dtype in unit.inputs or ("",)}
        return tuple(sorted(pairs.union((c.op, c.dtype) for c in self.compositions if c.built)))

    @cached_property
    def digest(self) -> str:
        """Covers this target alone, so that a pack is the same whichever build it came from."""
        composed = (f"{c.op} {c.dtype}" for c in self.compositions if c.built)
        return _digest([self.target.name, *(i.id for i in self.instances), *composed])[:16]


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    packs: tuple[Pack, ...]  # sorted by target
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # of what may break a client

    @property
    def catalog(self) -> Catalog:
        return self.config.catalog

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(pack.target for pack in self.packs)

    @cached_property
    def built(self) -> Mask:
        """The instances that are built for any target."""
        return union(pack.built for pack in self.packs)

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        return tuple(unit for pack in self.packs for unit in pack.units)

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(sorted({dtype for pack in self.packs for dtype in pack.dtypes}))

    @cached_property
    def ops(self) -> tuple[str, ...]:
        return tuple(sorted({op for pack in self.packs for op in pack.ops}))

    @cached_property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The values of each axis that are built for any target."""
        return _axis_values(self.catalog, self.built)

    @property
    def instance_count(self) -> int:
        """An instance counts once for each target."""
        return sum(pack.built.bit_count() for pack in self.packs)

    @cached_property
    def digest(self) -> str:
        """Covers what is built, not how it was typed."""
        return _digest(pack.digest for pack in self.packs)

    def __repr__(self) -> str:
        targets = ",".join(target.name for target in self.targets)
        return f"<Plan {self.digest[:8]}: {self.instance_count} instances for {targets}>"

"""A catalog, expanded and indexed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from buildcfg.base.errors import InputError
from buildcfg.inputs.catalog.axes import RESERVED, TAG, TILE, Axes, in_order
from buildcfg.inputs.catalog.masks import Mask, mask_of, masks_by, positions_by, positions_of, union
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from buildcfg.inputs.catalog.releases import Release
from buildcfg.inputs.dtypes import EIGHT_BIT_FLOATS
from buildcfg.inputs.targets import KNOWN_TARGETS, TARGETS, Target, TargetPattern

Parameters = tuple[tuple[str, int | str], ...]


class Kind(NamedTuple):
    """What a call needs. Instances of one kind differ only in family and tile."""

    op: str
    inputs: tuple[str, ...]
    output: str
    layout: str
    variant: Parameters


class Instance(NamedTuple):
    """One kernel. A text field that does not apply is empty."""

    id: str
    op: str
    inputs: tuple[str, ...]
    output: str
    layout: str
    family: str
    tile: str = ""
    kernel: str = ""  # the template
    parameters: Parameters = ()  # sorted by name
    variant: Parameters = ()  # those of them that a call selects, such as the epilogue
    source: str = ""  # in a catalog of source files: the file
    twin_of: tuple[str, ...] | None = None  # the families that make it redundant, if its tile says
    axes: Axes = ()  # what sets it apart from its siblings: its tile, or a file's tags
    formerly: tuple[str, ...] = ()  # the earlier names of its tile
    targets: tuple[TargetPattern, ...] = ()  # of a source file; empty: all that its family has

    @property
    def symbol(self) -> str:
        return "" if self.source else f"ck_{self.id}"

    @property
    def call(self) -> str:
        """Its id with * for the family and tile: what it shares with those of its kind."""
        return self.id.replace(f"_{self.family}_{self.tile}", "_*", 1)

    @property
    def takes_any_shape(self) -> bool:
        """Any size, strides and alignment, and so what other tiles fall back on."""
        return ("vector_bytes", 0) in self.parameters and ("special", 1) not in self.parameters

    @property
    def kind(self) -> Kind:
        variant = tuple(a for a in self.axes if a[0] != TAG) if self.source else self.variant
        return Kind(self.op, self.inputs, self.output, self.layout, variant)


def signature_name(inputs: tuple[str, ...]) -> str:
    """The inputs as ids spell them: a repeated one is written once."""
    return "_".join(inputs[:1] if len(set(inputs)) == 1 else inputs)


@dataclass(frozen=True)
class Op:
    name: str
    summary: str
    needs: tuple[str, ...]  # the ops that a composed op runs
    elsewhere: tuple[str, ...] = ()  # what other libraries call it
    declaration: Declaration | None = None  # of an op that has a folder
    # By kernel and family: the header in a folder, as a unit includes it.
    headers: Mapping[tuple[str, str], str] = field(default_factory=dict)


@dataclass(frozen=True)
class Family:
    name: str
    header: str = ""
    template: str = ""
    targets: tuple[TargetPattern, ...] | None = None  # None: the target table knows
    dtypes: tuple[str, ...] | None = None  # None: all that the target has
    twin_of: tuple[str, ...] = ()
    facts: tuple[tuple[str, int], ...] = ()  # for the kinds that plan its instances

    def twins_of(self, of_tile: tuple[str, ...] | None) -> tuple[str, ...]:
        """The families that make a tile redundant. One that lists none is never so."""
        return () if of_tile == () else tuple(dict.fromkeys(self.twin_of + (of_tile or ())))

    def runs_on(self, target: Target) -> bool:
        if self.targets is None:
            return self.name in target.families
        return any(pattern.matches(target) for pattern in self.targets)

    def serves(self, target: Target, dtype: str) -> bool:
        """Whether it computes in `dtype` on a target that it runs on."""
        served = target.families[self.name] if self.targets is None else self.dtypes
        return served is None or dtype in served


@dataclass(frozen=True)
class Macro:
    """Defined when a built instance is among `instances`; always, if that is None."""

    name: str
    instances: Mask | None


@dataclass(frozen=True)
class SourceCost:
    """What one source file costs for one target, by the catalog's own account."""

    seconds: float
    bytes: int
    memory: int


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    name: str
    path: Path
    files: tuple[Path, ...]  # every file that was read
    macro_prefix: str
    abi: str  # a hash of the headers that the runtime and the units share
    dtypes: tuple[str, ...]
    ops: Mapping[str, Op]
    groups: Mapping[str, tuple[str, ...]]
    families: Mapping[str, Family]  # under "": where instances without a family run
    instances: tuple[Instance, ...]  # sorted by id
    external: bool  # whether its instances are source files that another project compiles
    root: Path  # what their paths are relative to
    releases: tuple[Release, ...] = ()  # the first comes first
    macros: tuple[Macro, ...] = ()
    guards: tuple[str, ...] = ()
    kept_dtypes: tuple[str, ...] = ()  # count as listed, whatever `dtypes` says
    states_guards: bool = False  # whether it says how its headers hide what is left out
    source_cost: SourceCost | None = None
    # Globs for `buildcfg wrap`: of functions' names, and of sources that the build generates.
    adding_functions: tuple[str, ...] = ()
    failing_functions: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()
    replaced: tuple[Declaration, ...] = ()  # its own ops whose place a user's have taken

    @property
    def everything(self) -> Mask:
        return (1 << len(self.instances)) - 1

    @property
    def targets(self) -> Mapping[str, Target]:
        """All that a configuration may name."""
        return KNOWN_TARGETS if self.external else TARGETS

    def require_own(self) -> None:
        if self.external:
            raise InputError(
                f"the catalog {self.name} lists another project's sources, which buildcfg "
                "does not compile",
                hint="run that project's own build under `buildcfg wrap`; "
                "`buildcfg matrix` prints CI jobs for it",
            )

    def select(self, mask: Mask) -> list[Instance]:
        return [self.instances[position] for position in positions_of(mask)]

    def has_dtype(self, target: Target, dtype: str) -> bool:
        if self.external:  # its families are not bound to the instructions that ours use
            return dtype not in EIGHT_BIT_FLOATS or target.fp8 != "none"
        return dtype in target.dtypes

    @cached_property
    def declarations(self) -> Mapping[str, Declaration]:
        """By the name that each is called by."""
        return {op.declaration.name: op.declaration for op in self.ops.values() if op.declaration}

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {instance.id: position for position, instance in enumerate(self.instances)}

    @cached_property
    def successors(self) -> Mapping[str, str]:
        """From an id under a tile's former name to today's."""
        found = {
            instance.call.replace("*", f"{instance.family}_{tile}"): instance.id
            for instance in self.instances
            for tile in instance.formerly
        }
        return {former: name for former, name in found.items() if former not in self.positions}

    @cached_property
    def retired(self) -> Mapping[str, str]:
        """The released ids that are gone and have no successor, each with its call."""
        return {
            name: call
            for release in self.releases
            for name, call in release.calls.items()
            if name not in self.positions and name not in self.successors
        }

    @cached_property
    def former_tiles(self) -> Mapping[str, list[str]]:
        """The names that no tile has any more, each with those that took its place."""
        names = {(former, i.tile) for i in self.instances for former in i.formerly}
        known = {former for former, _ in names}.union(*(r.tiles for r in self.releases))
        gone = known.difference(self.by_axis.get(TILE, ()))
        return {name: sorted(tile for former, tile in names if former == name) for name in gone}

    def position_of(self, name: str) -> int | None:
        """Of an id, or else of its successor."""
        return self.positions.get(self.successors.get(name, name))

    def mask_of_ids(self, ids: Iterable[str]) -> Mask:
        return mask_of(at for at in map(self.position_of, ids) if at is not None)

    @cached_property
    def by_call(self) -> Mapping[str, Mask]:
        return masks_by(instance.call for instance in self.instances)

    @cached_property
    def kinds(self) -> Mapping[Kind, list[int]]:
        return positions_by(instance.kind for instance in self.instances)

    @cached_property
    def by_op(self) -> Mapping[str, Mask]:
        return masks_by(instance.op for instance in self.instances)

    @cached_property
    def by_layout(self) -> Mapping[str, Mask]:
        return masks_by(instance.layout for instance in self.instances)

    @cached_property
    def by_family(self) -> Mapping[str, Mask]:
        return masks_by(instance.family for instance in self.instances)

    @cached_property
    def by_inputs(self) -> Mapping[tuple[str, ...], Mask]:
        return masks_by(instance.inputs for instance in self.instances)

    @cached_property
    def by_dtype(self) -> Mapping[str, Mask]:
        """The instances that have an input of each data type."""
        found = {
            dtype: union(mask for inputs, mask in self.by_inputs.items() if dtype in inputs)
            for dtype in self.dtypes
        }
        return {dtype: mask for dtype, mask in found.items() if mask}

    @cached_property
    def by_targets(self) -> Mapping[tuple[TargetPattern, ...], Mask]:
        return masks_by(instance.targets for instance in self.instances)

    @cached_property
    def _by_axes(self) -> Mapping[tuple[Axes, Parameters], list[int]]:
        return positions_by((instance.axes, instance.variant) for instance in self.instances)

    @cached_property
    def by_axis(self) -> Mapping[str, Mapping[str, Mask]]:
        """By axis and value, both in order. A value that a row fixes counts too."""
        found: dict[str, dict[str, list[int]]] = {}
        for (axes, variant), positions in self._by_axes.items():
            for name, value in {*axes, *variant}:
                found.setdefault(name, {}).setdefault(str(value), []).extend(positions)
        return {
            name: {value: mask_of(found[name][value]) for value in in_order(found[name])}
            for name in sorted(found.keys() - RESERVED)
        }

    def choosing(self, axis: str) -> Mask:
        """The instances that have `axis` as a choice, and not as a parameter of their whole row."""
        groups = (group for (axes, _), group in self._by_axes.items() if axis in dict(axes))
        return mask_of(position for group in groups for position in group)

    def only_dtype(self, dtype: str) -> Mask:
        """The instances whose every input is of `dtype`."""
        return union(mask for inputs, mask in self.by_inputs.items() if set(inputs) == {dtype})

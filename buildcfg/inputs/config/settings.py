"""A configuration, with every name resolved and every value's origin kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildcfg.base.errors import Place
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask
from buildcfg.inputs.speeds import Speeds
from buildcfg.inputs.targets import Target, TargetPattern


@dataclass(frozen=True)
class Origin:
    place: Place | None = None  # None: the default
    preset: str = ""
    rank: int = -1  # a later source has a higher one

    def __str__(self) -> str:
        return f"{self.place or 'default'}" + (f", preset {self.preset}" if self.preset else "")


@dataclass(frozen=True)
class Setting:
    """One of the lists."""

    names: tuple[str, ...] | None = None  # sorted, with groups and globs expanded; None: all
    spelling: tuple[str, ...] = ("all",)  # with groups and globs kept
    named: Mapping[str, Place] = field(default_factory=dict)  # what was asked for by name
    origin: Origin = Origin()

    def holds(self, name: str) -> bool:
        return self.names is None or name in self.names


@dataclass(frozen=True, eq=False)
class Rule:
    text: str  # canonical, as a flag takes it
    names: Mapping[str, frozenset[str]]  # what each key but target and id stands for
    masks: Mapping[str, Mask]  # the instances that each key but target matches
    instances: Mask  # those that all of them match
    targets: tuple[TargetPattern, ...]  # empty: any
    origin: Origin

    def applies_to(self, target: Target) -> bool:
        return not self.targets or any(pattern.matches(target) for pattern in self.targets)

    def names_composed(self, op: str, dtype: str) -> bool:
        """A composed op has only an op and a data type, so a rule with another key passes it by."""
        wanted = {"op": op, "dtype": dtype}
        return all(key in wanted and wanted[key] in self.names[key] for key in self.masks)

    def __str__(self) -> str:
        return self.text


@dataclass
class Layer:
    """What one source says."""

    settings: dict[str, Setting] = field(default_factory=dict)
    axes: dict[str, Setting] = field(default_factory=dict)
    rules: dict[str, list[Rule]] = field(default_factory=lambda: {"exclude": [], "include": []})
    budget: dict[str, tuple[float, Place]] = field(default_factory=dict)
    extends: list[tuple[str, Place]] = field(default_factory=list)


@dataclass(frozen=True)
class Budget:
    wheel_size: int | None = None  # bytes
    build_time: float | None = None  # CPU seconds
    places: Mapping[str, Place] = field(default_factory=dict)


@dataclass(frozen=True)
class Ci:
    presets: tuple[str, ...] = ()
    shards: int | None = None
    runtime_only: bool = False


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str | None = None
    licence_files: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class Config:
    path: Path | None  # None: there is no file
    preset: str | None
    presets: tuple[str, ...]  # all that could be chosen
    catalog: Catalog
    targets: tuple[Target, ...]
    gpu_targets: Setting
    dtypes: Setting
    ops: Setting
    layouts: Setting
    families: Setting
    exclude: tuple[Rule, ...]  # sorted by text
    include: tuple[Rule, ...]
    budget: Budget
    ci: Ci
    notes: tuple[str, ...]
    axes: Mapping[str, Setting] = field(default_factory=dict)  # those that are given, sorted
    op_folders: tuple[Path, ...] = ()
    speeds: tuple[Speeds, ...] = ()
    package: Package | None = None  # None: the packs are those of ck-kernels

    def lists_dtype(self, dtype: str) -> bool:
        return self.dtypes.holds(dtype) or dtype in self.catalog.kept_dtypes

    @property
    def settings(self) -> dict[str, Setting]:
        """Every list, under its key in ck.toml."""
        return {
            "dtypes": self.dtypes,
            "gpu_targets": self.gpu_targets,
            "ops": self.ops,
            "layouts": self.layouts,
            "families": self.families,
            **{f"axes.{name}": setting for name, setting in self.axes.items()},
        }

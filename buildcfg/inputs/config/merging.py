"""Merges the sources. Later ones win: the file, its preset, the environment, flags."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildcfg.base import limits, words
from buildcfg.base.errors import InputError, Place, Problems, quote
from buildcfg.inputs.catalog import Catalog, load_catalog
from buildcfg.inputs.catalog.loading import catalog_file
from buildcfg.inputs.catalog.op_folders.finding import op_folders_at
from buildcfg.inputs.config.environment import (
    AMBIENT_VARIABLES,
    VARIABLES,
    ambient_targets,
    is_empty,
    own_values,
    unread_notes,
)
from buildcfg.inputs.config.file import FILE_NAME, ConfigReader, with_shipped_presets
from buildcfg.inputs.config.model import LISTS
from buildcfg.inputs.config.presets import (
    SHADOWED,
    check_ancestry,
    lineage,
    preset_key,
    unknown_preset,
)
from buildcfg.inputs.config.settings import Budget, Ci, Config, Layer, Origin, Rule, Setting
from buildcfg.inputs.config.values import NATIVE, ValueReader
from buildcfg.inputs.speeds import unknown_tile_notes
from buildcfg.inputs.targets import TARGETS, Target, native_targets, parse_target
from buildcfg.inputs.targets.names import ordered

Values = str | Iterable[str] | None
AxisValues = Mapping[str, str | int | Iterable[str | int]]
PathLike = str | os.PathLike[str]


def _given(values: Values) -> list[str] | None:
    """None for what is unset. Empty text is unset too; an empty list is not."""
    if values is None:
        return None
    listed = [values] if isinstance(values, str) else [str(value) for value in values]
    filled = [text for text in listed if not is_empty(text)]
    return filled if filled or not listed else None


def _axis_texts(axis: Values | AxisValues) -> list[str]:
    if not isinstance(axis, Mapping):
        return _given(axis) or []
    lists = {name: [v] if isinstance(v, str | int) else v for name, v in axis.items()}
    return [f"{name}={','.join(map(str, values)) or '[]'}" for name, values in lists.items()]


def _layer(
    values: Mapping[str, Values], source: Callable[[str], str], reader: ValueReader
) -> Layer:
    """What the flags say, or the variables. `source` names the one for a key."""
    layer = Layer()
    for name in LISTS:
        if (texts := _given(values.get(name))) is not None:
            place = Place(source(name))
            typed = [(text, place) for text in texts]
            layer.settings[name] = reader.setting(LISTS[name], typed, Origin(place))
    if texts := _given(values.get("axis")):
        layer.axes = reader.axis_settings(texts, Origin(Place(source("axis"))))
    for kind, rules in layer.rules.items():
        for text in _given(values.get(kind)) or ():
            rules += reader.rules(text, Origin(Place(source(kind))))
    return layer


def _ambient_targets(
    environ: Mapping[str, str], layers: Sequence[Layer], reader: ValueReader, notes: list[str]
) -> dict[str, Setting]:
    """The setting from the first of other tools' variables, if `layers` have none."""
    setting = next((s for layer in layers[::-1] if (s := layer.settings.get("gpu_targets"))), None)
    found = {}
    for name in (name for name in AMBIENT_VARIABLES if _given(environ.get(name))):
        if setting:
            value = quote(environ[name])
            notes.append(f"{name}={value} is not used: the targets come from {setting.origin}")
        elif texts := ambient_targets(name, environ[name], reader.foreign, notes):
            place = Place(name)
            setting = reader.setting("target", [(text, place) for text in texts], Origin(place))
            found["gpu_targets"] = setting
    return found


def _targets(setting: Setting, foreign: bool, notes: list[str]) -> tuple[Target, ...]:
    targets: list[Target] = []
    for name in setting.names or ():
        if name != NATIVE:
            targets += parse_target(name, foreign)
        elif found := native_targets(foreign, notes):
            targets += found
        else:
            raise InputError(
                'the target "native" found no supported GPU on this machine',
                setting.named[name],
                "name the target; a build needs no GPU",
            )
    return ordered(targets)


def _op_folders(file: ConfigReader | None, problems: Problems) -> list[Path]:
    found: dict[Path, Path] = {}
    for path, place in file.op_folders() if file else ():
        try:
            found |= {folder.resolve(): folder for folder in op_folders_at(path, place)}
        except InputError as error:  # now, or each use of the missing ops would be an error too
            problems.add(error.problems[0].message, error.problems[0].place, error.problems[0].hint)
            problems.raise_any()
    return list(found.values())


def _catalog(file: ConfigReader | None, flag: PathLike | None, problems: Problems) -> Catalog:
    named = (os.fspath(flag), Place("--catalog")) if flag else file and file.catalog()
    folders = _op_folders(file, problems)
    with problems.caught():
        if named and not (os.path.lexists(named[0]) and catalog_file(Path(named[0])).exists()):
            hint = "`buildcfg scan DIR --out FILE` drafts one for a tree of sources"
            raise InputError(f"there is no catalog at {quote(named[0])}", named[1], hint)
        return load_catalog(Path(named[0]) if named else None, folders)
    problems.raise_any()
    raise AssertionError("an error was recorded")


def _chosen_presets(flag: Values, variable: str | None) -> dict[str, Place]:
    for values, source in ((flag, "--preset"), (variable, VARIABLES["preset"])):
        if names := [word for text in _given(values) or () for word, _ in words.split(text)]:
            return dict.fromkeys(map(preset_key, names), Place(source))
    return {}


def _ranked_rules(layers: Sequence[Layer], kind: str) -> tuple[Rule, ...]:
    rules = {
        rule.text: replace(rule, origin=replace(rule.origin, rank=rank))
        for rank, layer in enumerate(layers)
        for rule in layer.rules[kind]
    }
    if len(rules) > limits.RULES:
        raise InputError(f"too many rules: the limit is {limits.RULES:,}")
    return tuple(rules[text] for text in sorted(rules))


def _file_path(path: PathLike | None) -> Path | None:
    if path:
        return Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    return Path(FILE_NAME) if os.path.lexists(FILE_NAME) else None


def read_config_file(path: PathLike | None) -> ConfigReader | None:
    """The file by itself, whatever is wrong with its values."""
    file_path = _file_path(path)
    return ConfigReader(file_path, Problems()) if file_path else None


def catalog_of(path: PathLike | None, flag: PathLike | None = None) -> Catalog:
    """The catalog of a configuration, with its op folders. `flag` is that of --catalog."""
    return _catalog(read_config_file(path), flag, Problems())


def load(
    path: PathLike | None = None,
    *,
    preset: Values = None,
    dtypes: Values = None,
    gpu_targets: Values = None,
    ops: Values = None,
    layouts: Values = None,
    families: Values = None,
    axis: Values | AxisValues = None,
    exclude: Values = None,
    include: Values = None,
    no_rules: bool = False,
    catalog: PathLike | Catalog | None = None,
    environ: Mapping[str, str] | None = None,
) -> Config:
    """Reads `path` (by default ./ck.toml, if there is one) and applies the later sources.

    The keywords are the flags of the same names, as text or as lists; `axis` may also be a
    mapping, {"head_dim": [64, 128]}. `environ` stands in for os.environ.
    Raises InputError, with every fault that was found.
    """
    environ = os.environ if environ is None else environ
    file_path = _file_path(path)
    problems = Problems()
    file = ConfigReader(file_path, problems) if file_path else None
    if not isinstance(catalog, Catalog):
        catalog = _catalog(file, catalog, problems)
    reader = ValueReader(catalog, problems)

    top = file.top(reader) if file else Layer()
    own = own_values(environ)
    chosen = _chosen_presets(preset, own.get("preset"))
    presets = file.presets(reader) if file else {}
    undefined = {*chosen, *(file.presets_named(presets) if file else ())} - presets.keys()
    if undefined or not file:
        presets = with_shipped_presets(presets, file_path, reader)
    check_ancestry(presets, problems)
    for name, place in chosen.items():
        with problems.caught():
            if name not in presets:
                raise unknown_preset(name, presets, place)
    variables = _layer(own, VARIABLES.__getitem__, reader)
    layers = [top, *lineage((name for name in chosen if name in presets), presets), variables]
    if no_rules:
        layers = [Layer(layer.settings, layer.axes, budget=layer.budget) for layer in layers]

    given = dict(zip(LISTS, (dtypes, gpu_targets, ops, layouts, families), strict=True))
    given |= {"axis": _axis_texts(axis), "exclude": exclude, "include": include}
    layers.append(_layer(given, lambda key: "--" + key.replace("_", "-"), reader))
    notes: list[str] = []
    variables.settings.update(_ambient_targets(environ, layers, reader, notes))
    notes += [*unread_notes(environ), *reader.vocabulary.notes()]
    for name in (each.name for each in catalog.replaced):
        notes.append(f"{catalog.declarations[name].folder} takes the place of the library's {name}")
    if file and not file.document.data and file.path.is_file():
        notes.append(f"{file.path} sets nothing, so the defaults hold")

    settings = {name: Setting() for name in LISTS} | {"gpu_targets": Setting(("cpu",), ("cpu",))}
    budget: dict[str, tuple[float, Place]] = {}
    axes: dict[str, Setting] = {}
    for rank, layer in enumerate(layers):
        budget |= layer.budget
        for merged, lists in ((settings, layer.settings), (axes, layer.axes)):
            for name, setting in lists.items():
                merged[name] = replace(setting, origin=replace(setting.origin, rank=rank))
    targets: tuple[Target, ...] = (TARGETS["cpu"],)
    with problems.caught(settings["gpu_targets"].origin.place):
        targets = _targets(settings["gpu_targets"], reader.foreign, notes)
    ci = file.ci(presets) if file else Ci()
    speeds = tuple(file.speeds()) if file else ()
    notes += unknown_tile_notes(speeds, catalog)
    package = file.package() if file else None
    problems.raise_any()

    return Config(
        path=file_path,
        preset=",".join(chosen) or None,
        presets=tuple(name for name in presets if not name.startswith(SHADOWED)),
        catalog=catalog,
        targets=targets,
        **settings,
        exclude=_ranked_rules(layers, "exclude"),
        include=_ranked_rules(layers, "include"),
        budget=Budget(
            int(budget["wheel_size"][0]) if "wheel_size" in budget else None,
            budget["build_time"][0] if "build_time" in budget else None,
            {name: place for name, (_, place) in budget.items()},
        ),
        ci=ci,
        notes=tuple(notes),
        axes={name: axes[name] for name in sorted(axes) if axes[name].origin.place},
        op_folders=tuple(path for path, _ in file.op_folders()) if file else (),
        speeds=speeds,
        package=package,
    )

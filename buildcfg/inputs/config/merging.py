"""Merges the sources. Later ones win: the file, its preset, the environment, flags."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from buildcfg.base import limits, words
from buildcfg.base.errors import InputError, Place, Problems, quote
from buildcfg.base.version import source_root
from buildcfg.inputs.catalog import Catalog, load_catalog
from buildcfg.inputs.catalog.loading import catalog_file
from buildcfg.inputs.config.file import ConfigReader, Layer, lineage, preset_key, unknown_preset
from buildcfg.inputs.config.model import LISTS
from buildcfg.inputs.config.settings import Budget, Ci, Config, Origin, Rule, Setting
from buildcfg.inputs.config.values import NATIVE, Typed, ValueReader
from buildcfg.inputs.targets import TARGETS, Target, native_targets, parse_target
from buildcfg.inputs.targets.names import ordered

Values = str | Iterable[str] | None
AxisValues = Mapping[str, str | int | Iterable[str | int]]
PathLike = str | os.PathLike[str]

FILE_NAME = "ck.toml"
VARIABLES = {"dtypes": "CK_DTYPES", "gpu_targets": "CK_GPU_TARGETS", "ops": "CK_OPS"}
# Other tools set these, so they count only where nothing of ours names a target.
AMBIENT_VARIABLES = ("GPU_TARGETS", "AMDGPU_TARGETS", "GPU_ARCHS", "PYTORCH_ROCM_ARCH")


def _given(values: Values) -> list[str] | None:
    """None for what is unset. Empty text is unset too; an empty list is not."""
    if values is None:
        return None
    listed = [values] if isinstance(values, str) else [str(value) for value in values]
    filled = [text for text in listed if words.split(text) or text.strip() == "[]"]
    return filled if filled or not listed else None


def _axis_texts(axis: Values | AxisValues) -> list[str]:
    if not isinstance(axis, Mapping):
        return _given(axis) or []
    lists = {name: [v] if isinstance(v, str | int) else v for name, v in axis.items()}
    return [f"{name}={','.join(map(str, values)) or '[]'}" for name, values in lists.items()]


def _layer(lists: Mapping[str, tuple[Values, str]], reader: ValueReader) -> Layer:
    layer = Layer()
    for name, (values, source) in lists.items():
        if (texts := _given(values)) is not None:
            place = Place(source)
            typed = [(text, place) for text in texts]
            layer.settings[name] = reader.setting(LISTS[name], typed, Origin(place))
    return layer


def _ambient_layer(
    environ: Mapping[str, str], earlier: Sequence[Layer], reader: ValueReader
) -> tuple[Layer, list[str]]:
    variables = [name for name in AMBIENT_VARIABLES if _given(environ.get(name))]
    layer = Layer()
    if variables and not any("gpu_targets" in other.settings for other in earlier):
        used = variables.pop(0)
        layer = _layer({"gpu_targets": (environ[used], used)}, reader)
    if not variables:
        return layer, []
    setting = next(s for x in (layer, *earlier[::-1]) if (s := x.settings.get("gpu_targets")))
    return layer, [
        f"{name}={quote(environ[name])} is not used: the targets come from {setting.origin}"
        for name in variables
    ]


def _targets(setting: Setting) -> tuple[Target, ...]:
    targets: list[Target] = []
    for name in setting.names or ():
        if name != NATIVE:
            targets += parse_target(name)
        elif found := native_targets():
            targets += found
        else:
            raise InputError(
                'the target "native" found no supported GPU on this machine',
                setting.named[name],
                "name the target; a build needs no GPU",
            )
    return ordered(targets)


def _catalog(named: Typed | None, problems: Problems) -> Catalog:
    with problems.caught():
        if named and not (os.path.lexists(named[0]) and catalog_file(Path(named[0])).exists()):
            hint = "`buildcfg scan DIR --out FILE` drafts one for a tree of sources"
            raise InputError(f"there is no catalog at {quote(named[0])}", named[1], hint)
        return load_catalog(Path(named[0]) if named else None)
    problems.raise_any()
    raise AssertionError("an error was recorded")


def _chosen_presets(flag: Values, environ: Mapping[str, str]) -> dict[str, Place]:
    for values, source in ((flag, "--preset"), (environ.get("CK_PRESET"), "CK_PRESET")):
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


def catalog_of(path: PathLike | None) -> str | None:
    """The catalog that a configuration names, whatever is wrong with its other values."""
    file_path = _file_path(path)
    named = ConfigReader(file_path, Problems()).catalog() if file_path else None
    return named[0] if named else None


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
    catalog: PathLike | None = None,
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
    named = file.catalog() if file else None
    if catalog:
        named = os.fspath(catalog), Place("--catalog")
    reader = ValueReader(_catalog(named, problems), problems)

    layers = [file.top(reader) if file else Layer()]
    chosen = _chosen_presets(preset, environ)
    presets = file.presets(reader) if file else {}
    if not file and not named:
        presets = ConfigReader(source_root() / FILE_NAME, problems).presets(reader)
    for name, place in chosen.items():
        with problems.caught():
            if name not in presets:
                raise unknown_preset(name, presets, place)
    layers += lineage((name for name in chosen if name in presets), presets)
    if no_rules:
        layers = [Layer(layer.settings, layer.axes, budget=layer.budget) for layer in layers]

    variables = _layer({key: (environ.get(name), name) for key, name in VARIABLES.items()}, reader)
    given = dict(zip(LISTS, (dtypes, gpu_targets, ops, layouts, families), strict=True))
    flags = _layer({key: (given[key], "--" + key.replace("_", "-")) for key in LISTS}, reader)
    flags.axes = reader.axis_settings(_axis_texts(axis), Origin(Place("--axis")))
    for kind, values in (("exclude", exclude), ("include", include)):
        for text in _given(values) or ():
            flags.rules[kind] += reader.rules(text, Origin(Place(f"--{kind}")))
    ambient, notes = _ambient_layer(environ, [*layers, variables, flags], reader)
    if file and not file.document.data and file.path.is_file():
        notes.append(f"{file.path} sets nothing, so the defaults hold")
    variables.settings |= ambient.settings
    layers += [variables, flags]

    settings = {name: Setting() for name in LISTS} | {"gpu_targets": Setting(("cpu",), ("cpu",))}
    budget: dict[str, tuple[float, Place]] = {}
    axes: dict[str, Setting] = {}
    for rank, layer in enumerate(layers):
        budget |= layer.budget
        for merged, own in ((settings, layer.settings), (axes, layer.axes)):
            for name, setting in own.items():
                merged[name] = replace(setting, origin=replace(setting.origin, rank=rank))
    targets: tuple[Target, ...] = (TARGETS["cpu"],)
    with problems.caught(settings["gpu_targets"].origin.place):
        targets = _targets(settings["gpu_targets"])
    ci = file.ci(presets) if file else Ci()
    problems.raise_any()

    return Config(
        path=file_path,
        preset=",".join(chosen) or None,
        presets=tuple(presets),
        catalog=reader.vocabulary.catalog,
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
    )

"""Reads ck.toml into layers: the top level, and one for each preset."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from buildcfg.base import formats, limits, words
from buildcfg.base.errors import InputError, Place, Problems, quote, suggest_or_list
from buildcfg.inputs.catalog.axes import RULE_KEYS
from buildcfg.inputs.config.model import (
    LISTS,
    AxesTable,
    ConfigFile,
    RuleTable,
    SelectionTable,
    as_words,
)
from buildcfg.inputs.config.settings import Ci, Origin, Rule, Setting
from buildcfg.inputs.config.values import Typed, ValueReader
from buildcfg.inputs.reading import check_format, read_document, validate
from buildcfg.inputs.reading.spans import KeyPath

_PRESET_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


@dataclass
class Layer:
    """What one source says."""

    settings: dict[str, Setting] = field(default_factory=dict)
    axes: dict[str, Setting] = field(default_factory=dict)
    rules: dict[str, list[Rule]] = field(default_factory=lambda: {"exclude": [], "include": []})
    budget: dict[str, tuple[float, Place]] = field(default_factory=dict)
    extends: list[Typed] = field(default_factory=list)


def preset_key(name: str) -> str:
    return name.strip("\"' \t").lower()


def unknown_preset(name: str, presets: Mapping[str, Layer], place: Place) -> InputError:
    hint = suggest_or_list(name, presets) or "the configuration defines no presets"
    return InputError(f"unknown preset {quote(name)}", place, hint)


class ConfigReader:
    """Checks the whole file, also the presets that are not chosen and values that are replaced."""

    def __init__(self, path: Path, problems: Problems) -> None:
        self.path = path
        self.problems = problems
        self.document = read_document(path, limits.CONFIG_BYTES, problems)
        check_format(self.document, formats.CONFIG)
        self.file = validate(ConfigFile, self.document, problems)
        tables = (self.file.value, *self.file.value.presets.values())
        if sum(len(table.exclude) + len(table.include) for table in tables) > limits.RULES:
            hint = "one rule may list many values for a key"
            raise InputError(
                f"too many rules: the limit is {limits.RULES:,}", Place(str(path)), hint
            )

    def catalog(self) -> Typed | None:
        name = self.file.value.catalog
        if name is None or not name.strip():
            return None
        path = self.path.parent / Path(name.strip().replace("\\", "/"))
        return str(path), self.file.place(("catalog",))

    def _texts(self, items: tuple[str, ...], path: KeyPath) -> list[Typed]:
        return [(item, self.file.place((*path, index))) for index, item in enumerate(items)]

    def _preset_names(self, items: tuple[str, ...] | None, path: KeyPath) -> list[Typed]:
        return [
            (preset_key(word), place.narrowed(word, offset))
            for text, place in self._texts(items or (), path)
            for word, offset in words.split(text)
        ]

    def _axes(
        self, table: RuleTable | AxesTable, path: KeyPath, values: ValueReader
    ) -> dict[str, list[Typed]]:
        """The keys of `table` that only the catalog can know."""
        given = {}
        for key, value in (table.model_extra or {}).items():
            if key in values.axes:
                try:
                    given[key] = self._texts(as_words(value), (*path, key))
                except ValueError as error:
                    message, _, hint = str(error).partition("\n")
                    self.problems.add(message, self.file.place((*path, key)), hint)
                continue
            if key in ConfigFile.model_fields:
                message, hint = table.unknown_key(key, path)
            elif isinstance(table, RuleTable):
                message, hint = f"unknown key {quote(key)}", suggest_or_list(key, values.rule_keys)
            else:
                message, hint = values.unknown_axis(key)
            self.problems.add(message, self.document.place((*path, key), key=True), hint)
        return given

    def _rule(self, table: RuleTable, path: KeyPath, preset: str, values: ValueReader) -> Rule:
        origin = Origin(self.file.place(path), preset)
        given = {
            key: self._texts(items, (*path, key))
            for key in RULE_KEYS
            if (items := getattr(table, key)) is not None
        }
        given |= self._axes(table, path, values)
        mistyped = table.model_extra or path in self.file.faulty or self.document.damaged
        if not given and not mistyped:
            hint = f"give it one of {', '.join(RULE_KEYS)}, or remove it"
            self.problems.add("a rule without keys would match everything", origin.place, hint)
        return values.rule(given, origin)

    def _layer(
        self, table: SelectionTable, path: KeyPath, preset: str, values: ValueReader
    ) -> Layer:
        layer = Layer()
        for name in LISTS:
            if (items := getattr(table, name)) is not None:
                origin = Origin(self.file.place((*path, name)), preset)
                texts = self._texts(items, (*path, name))
                layer.settings[name] = values.setting(LISTS[name], texts, origin)
        for name, texts in self._axes(table.axes, (*path, "axes"), values).items():
            origin = Origin(self.file.place((*path, "axes", name)), preset)
            layer.axes[name] = values.setting(name, texts, origin)
        for name, rules in layer.rules.items():
            for index, rule in enumerate(getattr(table, name)):
                rules.append(self._rule(rule, (*path, name, index), preset, values))
        for name in ("wheel_size", "build_time"):
            if (limit := getattr(table.budget, name)) is not None:
                layer.budget[name] = (limit, self.file.place((*path, "budget", name)))
        return layer

    def top(self, values: ValueReader) -> Layer:
        return self._layer(self.file.value, (), "", values)

    def presets(self, values: ValueReader) -> dict[str, Layer]:
        presets: dict[str, Layer] = {}
        for typed, table in self.file.value.presets.items():
            name, path = preset_key(typed), ("presets", typed)
            if not _PRESET_NAME.fullmatch(name):
                hint = "use up to 64 letters, digits, dashes, dots and underscores"
                self.problems.add(
                    f"{quote(typed)} cannot name a preset", self.file.place(path), hint
                )
                continue
            if name in presets:
                hint = "the names of presets ignore case"
                self.problems.add(
                    f"the preset {name} is defined twice", self.file.place(path), hint
                )
            presets[name] = self._layer(table, path, name, values)
            presets[name].extends = self._preset_names(table.extends, (*path, "extends"))
        self._check_ancestry(presets)
        return presets

    def _check_ancestry(self, presets: Mapping[str, Layer]) -> None:
        """Reports and cuts each link that is unknown, closes a cycle or goes too deep."""
        depths: dict[str, int] = {}

        def visit(trail: tuple[str, ...]) -> int:
            name = trail[-1]
            if name not in depths:
                depth, links = 1, presets[name].extends
                for parent, place in list(links):
                    with self.problems.caught(place):
                        links.remove((parent, place))
                        depth = max(depth, 1 + follow(trail, parent, place))
                        links.append((parent, place))
                depths[name] = depth
            return depths[name]

        def follow(trail: tuple[str, ...], parent: str, place: Place) -> int:
            if parent not in presets:
                raise unknown_preset(parent, presets, place)
            if parent in trail:
                cycle = " -> ".join((*trail[trail.index(parent) :], parent))
                raise InputError(f"presets extend each other in a cycle: {cycle}")
            if len(trail) >= limits.PRESET_DEPTH or visit((*trail, parent)) >= limits.PRESET_DEPTH:
                raise InputError(f"presets extend too deeply: the limit is {limits.PRESET_DEPTH}")
            return depths[parent]

        for name in presets:
            visit((name,))

    def ci(self, presets: Mapping[str, Layer]) -> Ci:
        table = self.file.value.ci
        names = self._preset_names(table.presets, ("ci", "presets"))
        for name, place in names:
            with self.problems.caught():
                if name not in presets:
                    raise unknown_preset(name, presets, place)
        return Ci(tuple(dict.fromkeys(name for name, _ in names)), table.shards)


def lineage(names: Iterable[str], presets: Mapping[str, Layer]) -> list[Layer]:
    """Each preset after all that it extends, and each of them once."""
    order: dict[str, Layer] = {}

    def visit(current: str) -> None:
        if current not in order:
            for parent, _ in presets[current].extends:
                visit(parent)
            order[current] = presets[current]

    for name in names:
        visit(name)
    return list(order.values())

"""Reads ck.toml into layers: the top level, and one for each preset."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from buildcfg.base import formats, limits, words
from buildcfg.base.errors import InputError, Place, Problems, quote, suggest_or_list
from buildcfg.base.version import VERSION, source_root
from buildcfg.inputs.catalog import shipped_catalog_path
from buildcfg.inputs.catalog.axes import RULE_KEYS
from buildcfg.inputs.config.model import (
    LISTS,
    AxesTable,
    ConfigFile,
    RuleTable,
    SelectionTable,
    as_words,
)
from buildcfg.inputs.config.presets import overlaid, preset_key, unknown_preset
from buildcfg.inputs.config.settings import Ci, Layer, Origin, Package, Rule
from buildcfg.inputs.config.values import Typed, ValueReader
from buildcfg.inputs.reading import check_format, read_document, validate
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.inputs.speeds import Speeds, read_speeds

FILE_NAME = "ck.toml"
_LICENCE_NAME = r"(LICEN[CS]E|COPYING|NOTICE)[\w.-]*"
USER_PACKAGE = "ck-kernels-user"
_PRESET_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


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
        return str(self._beside(name)), self.file.place(("catalog",))

    def _beside(self, text: str) -> Path:
        return self.path.parent / os.path.expanduser(text.strip().replace("\\", "/"))  # noqa: PTH111

    def op_folders(self) -> list[tuple[Path, Place]]:
        texts = self._texts(self.file.value.op_folders or (), ("op_folders",))
        return [(self._beside(text), place) for text, place in texts if text.strip()]

    def speeds(self) -> Iterator[Speeds]:
        for text, place in self._texts(self.file.value.speeds or (), ("speeds",)):
            if (path := self._beside(text)).is_file():
                with self.problems.caught():
                    yield read_speeds(path, self.problems)
            elif text.strip():
                hint = "`buildcfg fit --out FILE` writes one; give it relative to this file"
                self.problems.add(f"there is no speeds file at {quote(path)}", place, hint)

    def package(self) -> Package | None:
        table = self.file.value.package
        if not (table.model_fields_set or self.op_folders()):
            return None
        name, version = table.name or USER_PACKAGE, table.version or VERSION
        return Package(name, version, table.license, tuple(self._licence_files()))

    def _licence_files(self) -> list[Path]:
        named = self.file.value.package.license_files
        if named is None:
            beside = sorted(filter(Path.is_file, self.path.parent.glob("[CLN]*")))
            return [path for path in beside if re.fullmatch(_LICENCE_NAME, path.name)]
        paths: dict[str, Path] = {}
        for text, place in self._texts(named, ("package", "license_files")):
            path = self._beside(text)
            if not path.is_file():
                hint = "give a file, relative to this one, and no glob"
                self.problems.add(f"there is no file {quote(path)}", place, hint)
            elif paths.setdefault(path.name, path) != path:
                self.problems.add(f"two licence files are called {path.name}", place, "rename one")
        return list(paths.values())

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
            self.problems.add(message, self.file.place((*path, key), key=True), hint)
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
        return presets

    def presets_named(self, presets: Mapping[str, Layer]) -> set[str]:
        """Those that the file refers to."""
        links = [link for layer in presets.values() for link in layer.extends]
        links += self._preset_names(self.file.value.ci.presets, ("ci", "presets"))
        return {name for name, _ in links}

    def ci(self, presets: Mapping[str, Layer]) -> Ci:
        table = self.file.value.ci
        names = self._preset_names(table.presets, ("ci", "presets"))
        for name, place in names:
            with self.problems.caught():
                if name not in presets:
                    raise unknown_preset(name, presets, place)
        chosen = tuple(dict.fromkeys(name for name, _ in names))
        return Ci(chosen, table.shards, table.runtime_only)


def with_shipped_presets(
    own: dict[str, Layer], path: Path | None, values: ValueReader
) -> dict[str, Layer]:
    """Adds to the presets of the file `path`. The shipped ones name this library's ops."""
    shipped = source_root() / FILE_NAME
    ours = values.vocabulary.catalog.path.resolve() == shipped_catalog_path()
    if not ours or (path and path.resolve() == shipped):
        return own
    return overlaid(ConfigReader(shipped, values.problems).presets(values), own)

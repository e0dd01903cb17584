"""Turns the typed text of lists and rules into settings and rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from buildcfg.base import words
from buildcfg.base.errors import InputError, Place, Problems, quote, suggest_or_list
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import RULE_KEYS, RULE_SPELLINGS, in_order
from buildcfg.inputs.catalog.vocabulary import Vocabulary
from buildcfg.inputs.config.model import LISTS
from buildcfg.inputs.config.settings import Origin, Rule, Setting
from buildcfg.inputs.reading.validation import clean_key
from buildcfg.inputs.targets import parse_pattern, parse_target, split_targets
from buildcfg.inputs.targets.names import ordered

NATIVE = "native"

# Text that may hold several words, and where it was typed.
Typed = tuple[str, Place]

_RULE_KEY = re.compile(r"(?<![\w-])([\w-]+)\s*=+")
_RULE_EXAMPLE = 'a rule is like "op=conv_bwd,dtype=int8|fp8", and ";" separates rules'
_AXIS_EXAMPLE = 'write the axis and its values, such as "head_dim=64,128"'


def _refuse_negation(key: str, word: str) -> None:
    """Otherwise the nearest name would be suggested, which means the opposite."""
    if word[0] in "!-~^" and (name := word.lstrip("!-~^")):
        raise InputError(
            f"{quote(word)}: a list cannot take a name away",
            hint=f"use a rule: [[exclude]] with {key} = {quote(name)}, or --exclude",
        )


class ValueReader:
    """Faults go to `problems`, and what is left is returned, so that reading can go on."""

    def __init__(self, catalog: Catalog, problems: Problems) -> None:
        self.vocabulary = Vocabulary(catalog)
        self.problems = problems
        self.foreign = catalog.external  # then targets count for which we have no kernels

    def _words(self, key: str, texts: Iterable[Typed]) -> Iterator[Typed]:
        for text, place in texts:
            found = split_targets(text, self.foreign) if key == "target" else words.split(text)
            for word, offset in found:
                yield word, place.narrowed(word, offset)

    @property
    def axes(self) -> Mapping[str, Collection[str]]:
        return self.vocabulary.catalog.by_axis

    @property
    def rule_keys(self) -> tuple[str, ...]:
        return (*RULE_KEYS, *self.axes)

    def unknown_axis(self, name: str) -> tuple[str, str]:
        """The message and its hint."""
        lists = {key: plural for plural, key in LISTS.items()}
        if own := lists.get(RULE_SPELLINGS.get(name, name)):
            hint = f"it has a list of its own: {own}, or --{own.replace('_', '-')}"
        else:
            hint = suggest_or_list(name, self.axes) or "the catalog has no axes"
        return f"unknown axis {quote(name)}", hint

    def setting(self, key: str, texts: Sequence[Typed], origin: Origin) -> Setting:
        """The list for one key of a rule."""
        values = self.axes.get(key, ())  # an axis may have a value that is "none" or "all"
        found: set[str] = set()
        spelling: set[str] = set()
        named: dict[str, Place] = {}
        listed = [
            typed
            for typed in self._words(key, texts)
            if typed[0].lower() != "none" or "none" in values
        ]
        for word, place in listed:
            with self.problems.caught(place):
                if word not in values:
                    _refuse_negation(key, word)
                if key != "target":
                    canonical, names = self.vocabulary.look_up(key, word)
                    spelling.add(canonical)
                else:
                    native = word.lower() == NATIVE
                    names = (
                        [NATIVE]
                        if native
                        else [target.name for target in parse_target(word, self.foreign)]
                    )
                    spelling.update(names)
                found.update(names)
                for found_name in names:
                    if key == "target" or found_name == canonical:
                        named.setdefault(found_name, place)
        if key == "target" and not listed:
            hint = 'name a target, such as "cpu", or leave gpu_targets out'
            self.problems.add("gpu_targets is empty", origin.place, hint)
        if key == "target":
            with self.problems.caught(origin.place):
                ordered(t for name in found - {NATIVE} for t in parse_target(name, self.foreign))
        everything = "all" in spelling and "all" not in values
        names_held = None if everything else tuple(in_order(found))
        return Setting(names_held, tuple(in_order(spelling)), named, origin)

    def axis_settings(self, texts: Iterable[str], origin: Origin) -> dict[str, Setting]:
        """What the flags say, each of them NAME=LIST or "all"."""
        place = origin.place or Place("axis")
        given: dict[str, list[Typed]] = {}
        settings = {}
        for text in texts:
            before, *pieces = _RULE_KEY.split(text)
            if (bare := [word.lower() for word, _ in words.split(before)]) == ["all"]:
                settings = dict.fromkeys(self.axes, Setting())
            elif bare:
                self.problems.add(f"{quote(text.strip())} is not NAME=LIST", place, _AXIS_EXAMPLE)
            for typed, value in zip(pieces[::2], pieces[1::2], strict=True):
                name, listed = (
                    RULE_SPELLINGS.get(clean_key(typed), clean_key(typed)),
                    value.strip(",; "),
                )
                if name not in self.axes:
                    message, hint = self.unknown_axis(name)
                    self.problems.add(message, place, hint)
                elif not words.split(listed) and listed != "[]":
                    self.problems.add(f"the axis {name} is given no value", place, _AXIS_EXAMPLE)
                else:
                    given.setdefault(name, []).append((listed, place))
        return settings | {name: self.setting(name, given[name], origin) for name in given}

    def rule(self, values: Mapping[str, Sequence[Typed]], origin: Origin) -> Rule:
        parts, names, masks, patterns = [], {}, {}, {}
        instances = self.vocabulary.catalog.everything
        for key in (key for key in self.rule_keys if key in values):
            spelling: set[str] = set()
            found: set[str] = set()
            listed = list(self._words(key, values[key]))
            if not listed:
                place = values[key][0][1] if values[key] else origin.place
                hint = f"give it a value, or remove it so that the rule matches any {key}"
                self.problems.add(f"the rule's {key} is empty", place, hint)
            for word, place in listed:
                with self.problems.caught(place):
                    if key == "target":
                        pattern = parse_pattern(word, self.foreign)
                        patterns[pattern.name] = pattern
                        spelling.add(pattern.name)
                    else:
                        canonical, matched = self._rule_value(key, word)
                        spelling.add(canonical)
                        found.update(matched)
            parts.append(f"{key}={'|'.join(in_order(spelling))}")
            if key != "target":
                masks[key] = self.vocabulary.mask(key, found)
                instances &= masks[key]
            if key not in ("target", "id"):
                names[key] = frozenset(found)
        targets = tuple(patterns[name] for name in sorted(patterns))
        return Rule(",".join(parts), names, masks, instances, targets, origin)

    def _rule_value(self, key: str, word: str) -> tuple[str, list[str]]:
        canonical, matched = self.vocabulary.look_up(key, word)
        if key == "dtype" and not self.vocabulary.mask(key, matched):
            raise InputError(f"no instance of the catalog has the data type {quote(word)}")
        return canonical, matched

    def rules(self, text: str, origin: Origin) -> list[Rule]:
        """The rules of a flag."""
        place = origin.place or Place("rule")
        rules = []
        for typed in text.split(";"):
            if not words.split(typed):
                continue
            before, *pieces = _RULE_KEY.split(typed)
            if words.split(before):
                self.problems.add(f"{quote(typed.strip())} is not a rule", place, _RULE_EXAMPLE)
                continue
            values: dict[str, list[Typed]] = {}
            for typed_key, value in zip(pieces[::2], pieces[1::2], strict=True):
                key = RULE_SPELLINGS.get(clean_key(typed_key), clean_key(typed_key))
                if key not in self.rule_keys:
                    message = f"unknown key {quote(typed_key)} in a rule"
                    self.problems.add(message, place, suggest_or_list(key, self.rule_keys))
                elif key in values:
                    message = f"the rule {quote(typed.strip())} has {key} twice"
                    self.problems.add(message, place, _RULE_EXAMPLE)
                values[key] = [(value.rstrip(", "), place)]
            rules.append(self.rule(values, origin))
        return rules

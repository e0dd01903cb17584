"""Multiplies the rows of a catalog out into instances."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

from buildcfg.base import limits, words
from buildcfg.base.errors import InputError, quote, suggest_or_list
from buildcfg.inputs.catalog.axes import RESERVED, TAG, TILE, Axes
from buildcfg.inputs.catalog.declarations import InstanceRow, Tile
from buildcfg.inputs.catalog.instances import Family, Instance, signature_name
from buildcfg.inputs.dtypes import OUTPUT_ONLY, parse_dtype
from buildcfg.inputs.targets import TargetPattern, parse_pattern

# A parameter becomes a member of the instance's struct and a key in the pack's index.
_RESERVED = frozenset(
    ("id", "op", "unit", "symbol", "kernel", "inputs", "output", "layout", "family", "tile")
)


class LimitError(InputError):
    """Ends the reading at once: there is no use in looking for further faults."""


def check_tile_set(name: str, tile_sets: Mapping[str, Sequence[Tile]]) -> None:
    if name not in tile_sets:
        hint = suggest_or_list(name, filter(str.isidentifier, tile_sets))  # not those of one op
        raise InputError(f"unknown tile set {quote(name)}", hint=hint)


class Expander:
    def __init__(
        self,
        dtypes: Sequence[str],
        families: Mapping[str, Family],
        tile_sets: Mapping[str, Sequence[Tile]],
    ) -> None:
        self._dtypes = (*dtypes, *OUTPUT_ONLY)
        self._inputs = dtypes
        self._families = families
        self._tile_sets = tile_sets
        self._signatures: dict[str, tuple[tuple[str, ...], str]] = {}
        self._patterns: dict[str, TargetPattern] = {}
        self._room = limits.INSTANCES
        # Combinations that a tile's restrictions reject cost time too.
        self._attempts = 20 * limits.INSTANCES

    def expand(self, op: str, row: InstanceRow) -> list[Instance]:
        if row.source is not None and row.kernel is None:
            return [self._source_file(op, row, row.source)]
        if row.kernel is not None and row.source is None:
            return list(self._templates(op, row, row.kernel))
        raise InputError("an instance has either a kernel or a source")

    def _spend(self, instances: int = 0, attempts: int = 0) -> None:
        self._room -= instances
        self._attempts -= attempts
        if self._room < 0 or self._attempts < 0:
            raise LimitError(
                f"the catalog expands too far: the limit is {limits.INSTANCES:,} instances"
            )

    def signature(self, text: str) -> tuple[tuple[str, ...], str]:
        if text not in self._signatures:
            before, arrow, after = text.partition("->")
            inputs = tuple(parse_dtype(word, self._inputs) for word, _ in words.split(before))
            outputs = [parse_dtype(word, self._dtypes) for word, _ in words.split(after)]
            if (arrow or text.strip()) and (not inputs or len(outputs) != bool(arrow)):
                hint = 'write the inputs, then the output if it differs: "int8 int8 -> int32"'
                raise InputError(f"{quote(text)} is not a signature", hint=hint)
            self._signatures[text] = inputs, (*outputs, *inputs, "")[0]
        return self._signatures[text]

    def _family(self, name: str) -> Family:
        if name not in self._families:
            hint = suggest_or_list(name, filter(None, self._families)) or "add it to [families]"
            raise InputError(f"unknown family {quote(name)}", hint=hint)
        return self._families[name]

    def _source_file(self, op: str, row: InstanceRow, source: str) -> Instance:
        if len(row.dtypes) > 1 or len(row.layout) > 1 or row.tiles or row.parameters:
            raise InputError(
                f"{quote(source)} is one instance, so nothing in it multiplies out",
                hint='give it one layout and one signature, such as dtypes = "fp16 fp16 -> fp32"',
            )
        self._spend(instances=1)
        inputs, output = self.signature("".join(row.dtypes))
        stem = re.sub(r"\.\w+$", "", source.lower())
        name = row.id or re.sub(r"[^a-z0-9_.-]", "_", stem.replace("/", "."))
        family = self._family(row.family or "").name
        return Instance(
            name,
            op,
            inputs,
            output,
            "".join(row.layout),
            family,
            source=source,
            axes=_file_axes(row),
            targets=self._targets(row),
        )

    def _targets(self, row: InstanceRow) -> tuple[TargetPattern, ...]:
        if row.targets == ():
            hint = "name a target, or leave the key out for all that the family runs on"
            raise InputError(f"the targets of {quote(row.source)} are empty", hint=hint)
        for word in row.targets or ():
            if word not in self._patterns:
                self._patterns[word] = parse_pattern(word)
        return tuple(self._patterns[word] for word in sorted(set(row.targets or ())))

    def _tiles(self, op: str, row: InstanceRow) -> Iterator[Tile]:
        for name in row.tiles:
            check_tile_set(name, self._tile_sets)
            self._spend(attempts=len(self._tile_sets[name]))
            for tile in self._tile_sets[name]:
                if tile.op is None or any(words.matching(glob, [op]) for glob in tile.op):
                    yield tile

    def _templates(self, op: str, row: InstanceRow, kernel: str) -> Iterator[Instance]:
        signatures = [self.signature(text) for text in row.dtypes]
        if not (signatures and all(i for i, _ in signatures) and row.tiles) or row.id or row.family:
            raise InputError(
                f"the kernel {quote(kernel)} needs dtypes and tiles, and takes no id or family",
                hint="its tiles name the families, and its ids are derived",
            )
        if row.tags or row.targets is not None:
            raise InputError(
                f"the kernel {quote(kernel)} takes no tags or targets",
                hint="they are for source files; its tiles' families say where it runs",
            )
        variant_count = prod(len(values) for values in row.axes.values())
        self._spend(attempts=variant_count + len(signatures) * len(row.layout))
        if variant_count > self._room:
            self._spend(instances=variant_count)
        variants = [dict(zip(row.axes, v, strict=True)) for v in product(*row.axes.values())]
        kinds = [
            (_stem(op, inputs, output, layout), inputs, output, layout)
            for (inputs, output), layout in product(signatures, row.layout or ("",))
        ]
        for tile in self._tiles(op, row):
            fixed = {**(tile.model_extra or {}), **row.parameters}
            if taken := _RESERVED.intersection([*fixed, *row.axes]):
                raise InputError(f"{quote(min(taken))} cannot be the name of a parameter")
            self._spend(attempts=len(kinds) + variant_count * len(tile.family))
            forms = []
            for chosen in variants:
                if any(
                    chosen.get(axis, row.parameters.get(axis)) not in values
                    for axis, values in tile.axes.items()
                ):
                    continue
                parameters = tuple(sorted({**fixed, **chosen}.items()))
                names = tuple(p for p in parameters if isinstance(p[1], str) or p[0] in chosen)
                axes = tuple(sorted({**chosen, TILE: tile.name}.items()))
                suffix = "".join(f"_{value}".replace("-", "m") for value in chosen.values())
                rest = (tile.name, kernel, parameters, names, "", tile.twin_of, axes, tile.formerly)
                forms += [
                    (f"_{family}_{tile.name}{suffix}", family, rest) for family in tile.family
                ]
            for stem, inputs, output, layout in kinds:
                if tile.dtype is not None and not set(inputs).issubset(tile.dtype):
                    continue
                if tile.layout is not None and layout not in tile.layout:
                    continue
                self._spend(instances=len(forms))
                for ending, family, rest in forms:
                    yield Instance(stem + ending, op, inputs, output, layout, family, *rest)


def _file_axes(row: InstanceRow) -> Axes:
    if taken := RESERVED.intersection(row.axes):
        hint = "rules use that key for something else; choose another name"
        raise InputError(f"{quote(min(taken))} cannot be the name of an axis", hint=hint)
    pairs = {(name, value) for name, values in row.axes.items() for value in values}
    pairs.update((TAG, tag) for tag in row.tags)
    return tuple(sorted(pairs, key=lambda pair: (pair[0], isinstance(pair[1], str), pair[1])))


def _stem(op: str, inputs: tuple[str, ...], output: str, layout: str) -> str:
    result = f"to_{output}" if output != inputs[0] else ""
    return "_".join(filter(None, (op, signature_name(inputs), result, layout)))

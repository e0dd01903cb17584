"""Speeds files: the figures from which dispatch estimates a tile's time on one GPU."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, StrictInt

from buildcfg.base import formats, limits
from buildcfg.base.errors import Problems, quote, suggest_or_list
from buildcfg.base.version import source_root
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.dtypes import ROWS
from buildcfg.inputs.reading import Model, check_format, read_document, validate
from buildcfg.inputs.targets import parse_target

Figures = Mapping[str, int]
TITLE = "# Written by `buildcfg fit`"


class SpeedsFile(Model):
    format: Literal[1] = 1
    target: str
    device: str = ""
    nanoseconds: dict[str, dict[str, Annotated[StrictInt, Field(ge=0, lt=2**31)]]]


class Speeds(NamedTuple):
    path: Path
    targets: tuple[str, ...]  # without their features
    by_tile: Mapping[str, Figures]  # by `tile_key`


def tile_key(kernel: str, dtype: str, layout: str, family: str, tile: str) -> str:
    """What the instances have in common that share their figures."""
    bits = next((row.bits for row in ROWS if row.name == dtype), 0)
    size = dtype if bits == 8 else f"{bits}bit"  # fp8 and int8 are summed in different ways
    return "_".join([kernel, size, *[layout] * layout.startswith("channels"), family, tile])


@cache
def figure_names() -> list[str]:
    header = source_root() / "include/ck/host/costs.hpp"
    return re.findall(r"\bX\((\w+)\)", header.read_text(encoding="utf-8"))


def read_speeds(path: Path, problems: Problems) -> Speeds:
    document = read_document(path, limits.CONFIG_BYTES, problems)
    check_format(document, formats.SPEEDS)
    file = validate(SpeedsFile, document, problems)
    targets: tuple[str, ...] = ()
    with problems.caught(file.place(("target",))):
        targets = tuple(each.processor for each in parse_target(file.value.target))
    for key, figures in file.value.nanoseconds.items():
        if not figures.get("start"):
            hint = "give it one, or remove the line to have the tile's speed guessed"
            problems.add(
                "a tile needs a `start` above zero", file.place(("nanoseconds", key)), hint
            )
        for name in figures.keys() - figure_names():
            place = file.place(("nanoseconds", key, name), key=True)
            problems.add(
                f"unknown figure {quote(name)}", place, suggest_or_list(name, figure_names())
            )
    return Speeds(path, targets, file.value.nanoseconds)


def unknown_tile_notes(files: Iterable[Speeds], catalog: Catalog) -> Iterator[str]:
    """No error, for a later release may retire a tile."""
    for file in files:
        known = {
            tile_key(i.kernel, i.inputs[0], i.layout, i.family, i.tile)
            for i in catalog.instances
            if i.inputs
        }
        for key in sorted(file.by_tile.keys() - known)[:1]:
            hint = suggest_or_list(key, sorted(known))
            yield f"{file.path} has figures for {quote(key)}, which is no tile; {hint}"


def shipped_files() -> list[Path]:
    return sorted(source_root().glob("library/speeds/*.toml"))


@cache
def _shipped(processor: str) -> list[Speeds]:
    """Each is named after its target, so that a build for others need not read it."""
    problems = Problems()
    found = [read_speeds(path, problems) for path in shipped_files() if path.stem == processor]
    problems.raise_any()
    return found


def speeds_on(processor: str, own: Iterable[Speeds]) -> Mapping[str, Figures]:
    """A later file's figures for a tile replace an earlier one's, and the library's come first."""
    files = (each for each in (*_shipped(processor), *own) if processor in each.targets)
    return {key: figures for each in files for key, figures in each.by_tile.items()}

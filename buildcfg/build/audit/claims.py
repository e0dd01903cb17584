"""What the manifest and the index of a pack claim."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from buildcfg.base import formats


class BadRecordError(Exception):
    """A manifest or index cannot be read."""


@dataclass(frozen=True)
class PlannedUnit:
    id: str
    target: str
    symbols: frozenset[str]
    is_kind: bool = False  # the library of a kind, which has no kernel


@dataclass(frozen=True)
class IndexedUnit:
    size: int
    crc32: int
    symbols: frozenset[str]


class Stamp(NamedTuple):
    """Which build a manifest or an index is of."""

    version: str
    abi: str
    digest: str


def read_manifest(data: bytes) -> tuple[Stamp, dict[str, PlannedUnit]]:
    """With the units by their file."""
    try:
        manifest = json.loads(data)
        _require_format(manifest["format"], formats.MANIFEST)
        symbols: dict[str, set[str]] = {unit["id"]: set() for unit in manifest["units"]}
        kinds = {
            str(kind["file"]): PlannedUnit(kind["name"], "cpu", frozenset(), is_kind=True)
            for kind in manifest.get("kinds", ())
        }
        for instance in manifest["instances"]:
            symbols[instance["unit"]].add(str(instance["symbol"]))
        return Stamp(*(str(manifest[key]) for key in Stamp._fields)), kinds | {
            str(u["file"]): PlannedUnit(u["id"], str(u["target"]), frozenset(symbols[u["id"]]))
            for u in manifest["units"]
        }
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise BadRecordError(f"it is damaged ({error!r})") from error


def read_index(data: bytes) -> tuple[Stamp, dict[str, IndexedUnit]]:
    """With the units by their file."""
    try:
        records: dict[str, list[dict[str, str]]] = {
            "pack": [],
            "kind": [],
            "unit": [],
            "instance": [],
        }
        for kind, *fields in filter(None, map(str.split, data.decode().splitlines())):
            if kind in records:
                records[kind].append(dict(field.split("=", 1) for field in fields))
        _require_format(int(records["pack"][0]["format"]), formats.PACK_INDEX)
        symbols: dict[str, set[str]] = {unit["id"]: set() for unit in records["unit"]}
        for instance in records["instance"]:
            symbols[instance["unit"]].add(instance["symbol"])
        return Stamp(*(records["pack"][0][key] for key in Stamp._fields)), {
            u["file"]: IndexedUnit(
                int(u["bytes"]), int(u["crc32"], 16), frozenset(symbols.get(u.get("id", ""), ()))
            )
            for u in (*records["unit"], *(kind for kind in records["kind"] if "file" in kind))
        }
    except (ValueError, LookupError) as error:
        raise BadRecordError(f"it is damaged ({error!r})") from error


def _require_format(number: object, known: int) -> None:
    if number != known:
        raise BadRecordError(f"it has format {number}, and this buildcfg reads format {known}")

"""The catalog that an earlier scan left."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from buildcfg.base import formats, limits
from buildcfg.base.errors import InputError, Problems
from buildcfg.inputs.reading import check_format, read_document


class Edition(IntEnum):
    """A catalog keeps the way that it was first read, for users' files name its ids and ops."""

    NAMES = 0  # each name by itself
    TRAITS = 1  # those readings, with axes and tags
    SIBLINGS = 2  # the tree as a whole


def checksum(data: Mapping[str, Any]) -> str:
    """Of a catalog's values, so that line ends, spacing and comments do not count as an edit."""
    values = {key: value for key, value in data.items() if key != "scan"}
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def rows_of(data: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By source, what a catalog says of each file."""
    try:
        return {
            str(row["source"]): {"op": op, **row}
            for op, table in data["op"].items()
            for row in table["instances"]
        }
    except (AttributeError, KeyError, TypeError):  # not as a scan writes it
        return {}


@dataclass(frozen=True)
class Previous:
    data: Mapping[str, Any]  # empty if the file is no TOML

    @property
    def _record(self) -> Mapping[str, Any]:
        record = self.data.get("scan")
        return record if isinstance(record, dict) else {}

    @property
    def scanned(self) -> bool:
        return "checksum" in self._record

    @property
    def edited(self) -> bool:
        return self._record.get("checksum") != checksum(self.data)

    @property
    def edition(self) -> Edition:
        if not self.scanned:
            return max(Edition)
        return next((e for e in Edition if e == self._record.get("edition")), Edition.NAMES)

    @property
    def rules(self) -> str:
        """The rules file, relative to the catalog."""
        return str(self._record.get("rules", ""))


def read_previous(path: Path) -> Previous | None:
    """None if there is nothing to lose at `path`."""
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        document = read_document(path, limits.CATALOG_BYTES, Problems())
    except InputError:
        return Previous({})
    check_format(document, formats.CATALOG)
    return Previous(document.data)

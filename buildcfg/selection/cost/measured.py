"""What the files of another project cost under `buildcfg wrap`, kept beside its catalog.

A shard writes a file of its own, which the cut into shards does not read: otherwise the first
shard would move the cut under the others.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place
from buildcfg.base.files import write_file
from buildcfg.inputs.catalog import Catalog

_HEADING = f"# buildcfg costs {formats.FILE_COSTS}: seconds, bytes, memory, targets, file\n"
_ROW = re.compile(r"(\d{1,9}(?:\.\d+)?)\s+(\d{1,18})\s+(\d{1,18})\s+([1-9]\d{0,3})\s+(.+)")


class Measurement(NamedTuple):
    seconds: float
    bytes: int  # of the object
    memory: int
    targets: int  # how many the compile served


class Measurements(dict[str, Measurement]):
    def __init__(self, rows: Mapping[str, Measurement]) -> None:
        super().__init__(rows)
        self.typical = None  # for one target
        if rows:
            self.typical = Measurement(
                fmean(row.seconds / row.targets for row in rows.values()),
                round(fmean(row.bytes / row.targets for row in rows.values())),
                max(row.memory for row in rows.values()),
                1,
            )


_READ: WeakKeyDictionary[Catalog, dict[bool, Measurements]] = WeakKeyDictionary()


def _file(catalog: Catalog, part: str = "") -> Path:
    return catalog.path.with_name(".".join(filter(None, [catalog.path.stem, "costs", part, "tsv"])))


def _shard_files(catalog: Catalog) -> list[Path]:
    return sorted(catalog.path.parent.glob(f"{glob.escape(catalog.path.stem)}.costs.*-of-*.tsv"))


def _rows(*paths: Path) -> dict[str, Measurement]:
    rows = {}
    for path in filter(Path.exists, paths):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(map(str.strip, lines), 1):
            if row := _ROW.fullmatch(line):
                rows[row[5]] = Measurement(float(row[1]), int(row[2]), int(row[3]), int(row[4]))
            elif line and not line.startswith("#"):
                raise InputError(
                    "a line of costs holds seconds, bytes, memory, targets and a file",
                    Place(str(path), number, 1, len(line), line),
                    "delete the line or the file; `buildcfg wrap` measures again",
                )
    return rows


def measurements(catalog: Catalog, of_shards: bool = True) -> Measurements:
    read = _READ.setdefault(catalog, {})
    if of_shards not in read:
        parts = _shard_files(catalog) if of_shards else []
        read[of_shards] = Measurements(_rows(_file(catalog), *parts))
    return read[of_shards]


def store_measurements(catalog: Catalog, new: Mapping[str, Measurement], part: str = "") -> None:
    """A whole build also takes in the files of shards."""
    path, taken = _file(catalog, part), [] if part else _shard_files(catalog)
    rows = sorted((_rows(path, *taken) | dict(new)).items())
    lines = (f"{m.seconds:.3f}\t{m.bytes}\t{m.memory}\t{m.targets}\t{name}\n" for name, m in rows)
    write_file(path, _HEADING + "".join(lines))
    for other in taken:
        other.unlink()

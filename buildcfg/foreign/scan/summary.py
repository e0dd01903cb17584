"""What a scan tells its user."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from buildcfg.base.errors import count, enumerate_names, printable
from buildcfg.foreign.scan.library import Library
from buildcfg.foreign.scan.previous import Edition, rows_of
from buildcfg.foreign.scan.tokens import Reading
from buildcfg.inputs.catalog.axes import in_order

_SHOWN_AXES = 12


def _section(title: str, sources: Sequence[str]) -> Iterator[str]:
    if sources:
        yield f"{title} ({count(len(sources), 'file')})"
        yield from (f"  {printable(source)}" for source in sources)


def review_list(readings: Iterable[Reading]) -> Iterator[str]:
    """The files whose names left a doubt, under that doubt."""
    doubted: dict[str, list[str]] = {}
    for reading in readings:
        for doubt in reading.doubts.values():
            doubted.setdefault(doubt, []).append(reading.source)
    for doubt in sorted(doubted):
        yield from _section(f"review: {doubt}", doubted[doubt])


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    """Between two catalogs."""
    old, new = rows_of(before), rows_of(after)
    yield from _section("new", sorted(new.keys() - old.keys()))
    yield from _section("vanished", sorted(old.keys() - new.keys()))
    if not any("tags" in row for row in old.values()):  # or every file would be listed
        new = {source: {**row, "tags": (), "axes": ()} for source, row in new.items()}
        old = {source: {**row, "tags": (), "axes": ()} for source, row in old.items()}
    yield from _section("changed", sorted(s for s in old.keys() & new.keys() if old[s] != new[s]))


def findings(library: Library) -> Iterator[str]:
    """What there is to select by, and what the scan decided for the whole tree."""
    values: dict[str, set[str]] = {}
    for reading in library.readings:
        for name, held in reading.axes.items():
            values.setdefault(name, set()).update(map(str, held))
    for name in sorted(values)[:_SHOWN_AXES]:
        yield f"axis {name}: {enumerate_names(in_order(values[name]), 8)}"
    if len(values) > _SHOWN_AXES:
        yield "`buildcfg list axes` shows the other axes"
    if library.bundles:
        yield f"passed over, for they only include others: {count(len(library.bundles), 'file')}"
    if library.kept_dtypes:
        yield (
            f"kept whatever dtypes lists: {', '.join(library.kept_dtypes)}, which quantised "
            "weights are used with (kept_dtypes in the rules file changes that)"
        )
    if library.edition < Edition.SIBLINGS:
        yield "the catalog keeps its first ops and targets; delete it to have them read afresh"

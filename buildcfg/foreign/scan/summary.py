"""What a scan tells its user."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from buildcfg.base.errors import count, printable
from buildcfg.foreign.scan.previous import rows_of
from buildcfg.foreign.scan.tokens import Reading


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
    yield from _section("changed", sorted(s for s in old.keys() & new.keys() if old[s] != new[s]))

"""The ids of earlier releases. Users' files hold them, so they stay known when their tile goes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

# Calls, each an id with * in place of its family and tile; and what they all have there.
Row = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Release:
    rows: tuple[Row, ...]

    def _ids(self) -> Iterator[tuple[str, str]]:
        for calls, tiles in self.rows:
            yield from ((call.replace("*", tile), call) for call in calls for tile in tiles)

    @cached_property
    def calls(self) -> Mapping[str, str]:
        """Each id, with its call."""
        return dict(self._ids())

    @property
    def tiles(self) -> set[str]:
        return {name.partition("_")[2] for _, tiles in self.rows for name in tiles}

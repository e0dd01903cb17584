"""Cuts a plan into parts of like cost. No figure is this machine's, so every machine cuts alike."""

import heapq
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from buildcfg.base.errors import InputError
from buildcfg.selection.cost import unit_cost
from buildcfg.selection.plan import Unit

MOST_SHARDS = 256  # as many jobs as a GitHub matrix may have


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if match is None or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
            raise InputError(
                f'--shard is "{text}", but must be I/N with 1 <= I <= N <= {MOST_SHARDS}',
                hint="the first of four shards is 1/4",
            )
        return cls(int(match[1]), int(match[2]))

    def units(self, units: Sequence[Unit]) -> list[Unit]:
        return cut(units, self.count)[self.number - 1]

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


def deal(seconds: Mapping[str, float], count: int) -> list[list[str]]:
    """Each name, longest first, joins the lightest part. So parts differ by at most one of them."""
    parts: list[list[str]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    # Whole milliseconds add up alike everywhere.
    costs = {name: max(1, round(cost * 1000)) for name, cost in seconds.items()}
    for name in sorted(costs, key=lambda name: (-costs[name], name)):
        load, number = loads[0]
        parts[number].append(name)
        heapq.heapreplace(loads, (load + costs[name], number))
    return parts


def cut(units: Sequence[Unit], count: int) -> list[list[Unit]]:
    by_id = {unit.id: unit for unit in units}
    parts = deal({unit.id: unit_cost(unit).seconds for unit in units}, count)
    return [[by_id[name] for name in part] for part in parts]

"""Sets of instances, as integers: bit i stands for the catalog's instance i.

A rule then costs a few machine words per thousand instances, whatever it matches.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import reduce
from operator import or_
from typing import TypeVar

Mask = int
Key = TypeVar("Key", bound=Hashable)


def mask_of(positions: Iterable[int]) -> Mask:
    listed = list(positions)
    bits = bytearray(max(listed, default=0) // 8 + 1)
    for position in listed:
        bits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(bits, "little")


def positions_of(mask: Mask) -> Iterator[int]:
    digits = bin(mask)[:1:-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


def union(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks, 0)


def union_of(table: Mapping[str, Mask], names: Iterable[str]) -> Mask:
    return union(table.get(name, 0) for name in names)


def positions_by(keys: Iterable[Key]) -> dict[Key, list[int]]:
    groups: dict[Key, list[int]] = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return dict(groups)


def masks_by(keys: Iterable[Key]) -> dict[Key, Mask]:
    return {key: mask_of(positions) for key, positions in positions_by(keys).items()}

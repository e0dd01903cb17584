"""The sizes and the storage of a call. The op's declaration supplies the rest."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Storage:
    """How an array strays from a dense one. All counts are of elements."""

    padding: int = 0  # after each run of the fastest axis
    offset: int = 0  # from an aligned address
    step: int = 1  # along the fastest axis
    flipped: bool = False  # whether the other strides are negative


DENSE = Storage()
PADDED = Storage(padding=16)  # stays aligned to 16 bytes in every type
RAGGED = Storage(padding=3, offset=1)
SCATTERED = Storage(padding=1, offset=3, step=-2, flipped=True)
FLIPPED = Storage(flipped=True)

VARIANTS = 6


@dataclass(frozen=True)
class Problem:
    """`variant`, modulo 3, decides what the other fields leave open:

    0. Every operand has its declared shape.
    1. Optional operands are absent, numbers stand in for arrays, and leading axes broadcast.
    2. Every other optional operand is absent, results are in place, and numbers are the defaults.
    """

    sizes: Mapping[str, Any] = field(default_factory=dict)  # by axis; a Shape for "..."
    shapes: Mapping[str, Shape] = field(default_factory=dict)  # by operand, in place of those
    storage: Storage = DENSE
    stored: Mapping[str, Storage] = field(default_factory=dict)  # by operand, in place of that
    fastest: Mapping[str, int] = field(default_factory=dict)  # by operand, if not its last axis
    dtypes: Mapping[str, str] = field(default_factory=dict)  # by operand, one of its `or_dtypes`
    present: Mapping[str, bool] = field(default_factory=dict)  # by optional operand
    parameters: Mapping[str, Any] = field(default_factory=dict)
    variant: int = 0
    choice: int | None = None  # the index into each parameter's choices; by default `variant`
    terms: int | None = None  # of its longest sum; by default the longest axis of an input
    may_be_refused: bool = False

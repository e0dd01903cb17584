"""The further axes of an instance, such as its head size, beside its op, types and layout."""

from __future__ import annotations

import re
from collections.abc import Iterable

TILE = "tile"
TAG = "tag"

# The keys that a rule has in every catalog. With their other spellings, they can name no axis.
RULE_KEYS = ("op", "dtype", "target", "layout", "family", "id")
RULE_SPELLINGS = {
    **{f"{key}s": key for key in ("op", "dtype", "target", "layout", "id", TAG)},
    **dict.fromkeys(("gpu_target", "gpu_targets"), "target"),
    "families": "family",
}
RESERVED = frozenset((*RULE_KEYS, *RULE_SPELLINGS))

# Pairs of an axis and a value, sorted. An axis may occur with several values.
Axes = tuple[tuple[str, int | str], ...]


def axis_value(text: str) -> int | str:
    """A value as files hold it: "64" is the number."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,8}", text) else text


def in_order(values: Iterable[str]) -> list[str]:
    """Numbers come first, by their size."""
    return sorted(values, key=lambda text: (isinstance(v := axis_value(text), str), v))


def grouped(axes: Axes) -> dict[str, list[int | str]]:
    values: dict[str, list[int | str]] = {}
    for name, value in axes:
        values.setdefault(name, []).append(value)
    return values

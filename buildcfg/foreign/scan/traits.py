"""Axes and tags, from the tokens that mean nothing else."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from buildcfg.inputs.catalog.axes import RESERVED, TAG, axis_value

DIRECTIONS = {
    **dict.fromkeys(("fwd", "forward", "fprop"), "fwd"),
    **dict.fromkeys(("bwd", "backward", "bprop", "dgrad", "wgrad"), "bwd"),
}

_NUMBER = re.compile(r"\d{1,9}(?:x\d{1,9})*")  # 64, or a tile such as 128x64
_NUMBERED = re.compile(rf"([a-z]+)({_NUMBER.pattern})")
_AXIS_NAME = re.compile(r"[a-z]+\d?")  # before a number of its own, as in ncols_8 and ncols2_8
_GENERIC_NAMES = ("dim", "size")  # these take the word before them: head_dim_64


class Trait(NamedTuple):
    """Some tokens of a name. They are tags, unless `axis` varies among the files."""

    tags: tuple[str, ...]
    axis: str = ""
    value: int | str = 0


def _value(text: str) -> int | str:
    return int(text) if text.isdigit() else axis_value(text)


def traits_of(tokens: Sequence[str]) -> Iterator[Trait]:
    """An empty token stands for one that has another meaning, and parts its neighbours."""
    padded = [*tokens, "", ""]
    at = 0
    while at < len(tokens):
        token, second, third = padded[at : at + 3]
        taken = 1
        if token.isalpha() and second in _GENERIC_NAMES and _NUMBER.fullmatch(third):
            taken = 3
            yield Trait((token, second, third), f"{token}_{second}", _value(third))
        elif token in DIRECTIONS and _NUMBER.fullmatch(second):  # norm_bwd_256
            taken = 2
            yield from (Trait((token,)), Trait((second,), "size", _value(second)))
        elif _AXIS_NAME.fullmatch(token) and _NUMBER.fullmatch(second):
            taken = 2
            yield Trait((token, second), token, _value(second))
        elif numbered := _NUMBERED.fullmatch(token):
            yield Trait((token,), numbered[1], _value(numbered[2]))
            while _NUMBER.fullmatch(further := padded[at + taken]):  # hdim192_128
                taken += 1
                yield Trait((further,), f"{numbered[1]}_{taken}", _value(further))
        elif token == "no" and second:  # or a rule for the tag `bias` would take no_bias too
            taken = 2
            yield Trait((f"no_{second}",))
        elif token and second in ("true", "false"):
            taken = 2
            yield Trait((token if second == "true" else f"no_{token}",))
        elif token:
            yield Trait((token,))
        at += taken


def varying(traits: Iterable[Trait]) -> set[str]:
    """The axes that have several values."""
    values = defaultdict(set)
    for trait in traits:
        values[trait.axis].add(trait.value)
    return {axis for axis, found in values.items() if len(found) > 1} - {*RESERVED, TAG}


def axes_and_tags(
    traits: Iterable[Trait], axes: Collection[str]
) -> tuple[dict[str, tuple[int | str, ...]], tuple[str, ...]]:
    """Of a file. The first value of an axis counts, as its own name does before its folders."""
    values: dict[str, tuple[int | str, ...]] = {}
    tags: list[str] = []
    for trait in traits:
        if trait.axis in axes:
            values.setdefault(trait.axis, (trait.value,))
        else:
            tags += trait.tags
    tags += [DIRECTIONS[tag] for tag in tags if tag in DIRECTIONS]
    return values, tuple(dict.fromkeys(tags))

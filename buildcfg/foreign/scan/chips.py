"""Which GPUs a file is for, from tokens such as sm80 and gfx942."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cache
from itertools import groupby

from buildcfg.base.errors import InputError
from buildcfg.inputs.targets import KNOWN_TARGETS, parse_pattern

_NVIDIA = re.compile(r"sm_?(\d{2,3})[af]?|sm_?(\d{1,2})x")
_CAPABILITIES = sorted({target.capability for target in KNOWN_TARGETS.values()} - {0})
# From Hopper on, code that is written for a chip uses instructions that only its generation has.
_GENERATIONS = (range(90, 100), range(100, 120), range(120, 130))


def capability_of(token: str) -> int:
    """80 for sm80 and sm8x; 0 for a token that names no NVIDIA chip."""
    match = _NVIDIA.fullmatch(token)
    number = int(match[1] or f"{match[2]}0") if match else 0
    return number if number in _CAPABILITIES else 0


@cache
def is_chip(token: str) -> bool:
    if not token.startswith("gfx"):
        return bool(capability_of(token))
    try:
        parse_pattern(token)
    except InputError:
        return False
    return True


def _reach(capability: int) -> set[int]:
    end = next((chips.stop for chips in _GENERATIONS if capability in chips), 1000)
    return {other for other in _CAPABILITIES if capability <= other < end}


def nvidia_targets(own: Collection[int], siblings: Iterable[int]) -> list[str]:
    """A file serves its chip and later ones, but for those that a later sibling serves."""
    later = (_reach(sibling) for sibling in siblings if sibling > max(own))
    served = set[int]().union(*map(_reach, own)).difference(*later)
    runs = (list(run) for inside, run in groupby(_CAPABILITIES, served.__contains__) if inside)
    return [
        f"sm_{run[0]}.." + ("" if run[-1] == _CAPABILITIES[-1] else f"sm_{run[-1]}") for run in runs
    ]

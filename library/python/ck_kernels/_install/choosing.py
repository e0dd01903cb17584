"""Which packs a chip can run, in the order that the runtime prefers them."""

from __future__ import annotations

import re
from itertools import combinations

from ck_kernels._errors import ArgumentError, suggestion
from ck_kernels._install.target_rows import RUNS_ON


def pack_targets(architecture: str) -> list[str]:
    """Best first, as wheels spell them. `architecture` is like "gfx90a:sramecc+:xnack-"."""
    chip, *features = architecture.split(":")
    modes = [f"-{each[:-1]}-{'on' if each[-1] == '+' else 'off'}" for each in sorted(features)]
    # Cubins come before PTX, and of either the newest is best.
    targets = sorted((name for name in RUNS_ON if _runs(name, chip)), key=_rank, reverse=True)
    return [
        target + "".join(fixed)
        for target in targets
        for count in range(len(modes), -1, -1)
        for fixed in combinations(modes, count)
    ]


def _capability(name: str) -> int:
    match = re.match(r"(?:sm|ptx)_(\d+)", name)
    return int(match[1]) if match else 0


def _runs(target: str, chip: str) -> bool:
    if target.startswith("ptx_"):  # also on chips that are newer than this table
        return _capability(target) <= _capability(chip)
    return chip in RUNS_ON[target].split()


def _rank(target: str) -> tuple[bool, int, str]:
    exact = not (target.startswith("ptx_") or target.endswith("-generic"))
    return exact, _capability(target), target


def chips_of(word: str) -> list[str]:
    """Of a chip, a generic target or an AMD family such as gfx11."""
    name, colon, features = word.partition(":")
    if cuda := re.fullmatch(r"(?:sm[_-]?)?(\d{1,2})\.?(\d)[af]?", word):
        return [f"sm_{cuda[1]}{cuda[2]}"]
    if name in RUNS_ON and re.fullmatch(r"(:(xnack|sramecc)[+-])*", colon + features):
        return [chip + colon + features for chip in RUNS_ON[name].split()]
    # A chip's name is its family's, then one character each for minor version and stepping.
    if family := [chip for chip in RUNS_ON if chip.startswith("gfx") and chip[:-2] == word]:
        return family
    hint = suggestion(word, RUNS_ON) or "; name a chip or a family, such as gfx1100, gfx11 or sm_90"
    raise ArgumentError(f"--gpu-targets has the unknown target {word!r}{hint}")

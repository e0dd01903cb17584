"""Writes fitted figures as a speeds file, with how well they choose."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from buildcfg.base import formats
from buildcfg.inputs.speeds import TITLE
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.speeds.regression import Call, fit, regrets

_HELD_OUT = 5  # one call in this many
LEAST_CALLS = 4 * _HELD_OUT


def verdict(calls: Sequence[Call]) -> str:
    """Of figures that were fitted without the calls that judge them."""
    seen = [call for at, call in enumerate(calls) if at % _HELD_OUT]
    behind = regrets(fit(seen), calls[::_HELD_OUT])
    if not behind:
        return "too few problems were timed to hold some out and judge the figures"
    return (
        f"on {len(behind):,} held-out problems, the chosen tile is behind the best by "
        f"{statistics.mean(behind):.1%} on average, and by {max(behind):.0%} at worst"
    )


def speeds_text(target: str, device: str, calls: Sequence[Call]) -> str:
    lines = [
        f"{TITLE}, from {len(calls):,} problems.",
        f"format = {formats.SPEEDS}",
        f"target = {toml_string(target)}",
        f"device = {toml_string(device)}",
        "",
        "[nanoseconds]",
    ]
    for key, figures in fit(calls).items():
        pairs = ", ".join(f"{name} = {value}" for name, value in figures.items())
        lines.append(f"{toml_string(key)} = {{ {pairs} }}")
    return "\n".join(lines) + "\n"

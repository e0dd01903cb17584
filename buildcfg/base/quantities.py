"""Sizes and durations, read and written."""

from __future__ import annotations

import re

from buildcfg.base.errors import quote

_BYTES = {
    **dict.fromkeys(("b", "byte", "bytes"), 1),
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "k": 10**3,
    "m": 10**6,
    "g": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
_TERM = re.compile(r"\s*(\d{1,15}(?:\.\d{1,15})?)\s*([a-z]+)\s*")


def _parse(value: object, units: dict[str, int], what: str, example: str) -> float:
    text = str(value).lower().strip("\"' ")[:100]
    terms = _TERM.findall(text)
    total = sum(float(number) * units.get(unit, 0) for number, unit in terms)
    if _TERM.sub("", text) or total <= 0 or any(unit not in units for _, unit in terms):
        raise ValueError(
            f"{quote(value)} is not a {what}\n"
            f"give a positive number, with no commas, and its unit: {example}"
        )
    return total


def parse_size(value: object) -> int:
    """Bytes. MB is 10^6 of them, and MiB 2^20."""
    return round(_parse(value, _BYTES, "size", '"20 MB", "1.5 GiB"'))


def parse_duration(value: object) -> float:
    """Seconds."""
    return _parse(value, _SECONDS, "duration", '"90 s", "10 min", "1 h 30 min"')


def format_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if abs(size) >= scale:
            return f"{size / scale:.{1 if abs(size) < 100 * scale else 0}f} {unit}"
    return f"{size:.0f} B"


def format_duration(seconds: float) -> str:
    if abs(seconds) >= 7200:
        return f"{seconds / 3600:.1f} h"
    if abs(seconds) >= 120:
        return f"{seconds / 60:.1f} min"
    return f"{seconds:.{1 if abs(seconds) < 10 else 0}f} s"

"""How far rounding may take a result from its reference.

A result may be off by half a unit in its last place, plus the accumulator's epsilon times `slack`:
the size of the terms that made it, times a small count of roundings. So a result that was rounded
twice, or summed in a narrower type, fails. Integer results must be exact.
"""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Mismatch(AssertionError):
    """An instance is wrong, or could not be shown to be right."""


def roundings(terms: float) -> float:
    """How many roundings' worth of error a sum of so many terms gathers."""
    return 4 + math.sqrt(terms)


def widened(values: Any) -> Array:
    """A copy, as a reference.py gets it."""
    array = np.asarray(values)
    return array.astype(bool if array.dtype == bool else np.float64)


def largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


_finfo: Any = ml_dtypes.finfo  # which knows NumPy's types too


def epsilon_of(dtype: Any) -> float:
    return float(_finfo(dtype).eps)


def require_close(name: str, actual: Array, expected: Array, allowance: Array | float) -> None:
    if actual.shape != expected.shape:
        raise Mismatch(f"{name} has shape {actual.shape}, and its reference {expected.shape}")
    if actual.dtype.kind == "i":
        limits = np.iinfo(actual.dtype)
        expected, bound = np.clip(np.rint(expected), limits.min, limits.max), np.zeros(actual.shape)
    else:
        bound = (np.abs(expected) + allowance) * (epsilon_of(actual.dtype) / 2) + allowance
        bound = np.asarray(bound + float(_finfo(actual.dtype).smallest_subnormal))
    wide = actual.astype(np.float64)
    wrong = ~((np.abs(wide - expected) <= bound) & np.isfinite(bound))
    if wrong.any():  # infinities, NaN and overflow are right where the reference rounds to them
        rounded = expected.astype(actual.dtype).astype(np.float64)
        wrong &= (wide != rounded) & ~(np.isnan(wide) & np.isnan(rounded))
    if wrong.any():
        places = np.argwhere(wrong)
        first = tuple(places[0].tolist())
        raise Mismatch(
            f"{len(places)} of {wrong.size} elements of {name} are wrong, between "
            f"{places.min(0).tolist()} and {places.max(0).tolist()}; {name}{list(first)} is "
            f"{actual[first]}, not {expected[first]} +- {bound[first]:.3g}"
        )

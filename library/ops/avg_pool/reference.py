from typing import Any

import numpy as np

from buildcfg.verify import Array, roundings
from buildcfg.verify.library.ops.max_pool.windows import Windows, problems, typical

__all__ = ["problems", "reference", "slack", "typical"]


def reference(
    x: Array, count_include_pad: bool, divisor_override: int | None, **window: Any
) -> Array:
    windows = Windows(x.shape, **window)
    total, count = np.zeros((2, *windows.shape))
    for values, _, inside, padded in windows.taps(x):
        total += np.where(inside, values, 0)
        count += padded if count_include_pad else inside
    return total / (divisor_override or count)


def slack(magnitude: Array, terms: int) -> Array:
    return roundings(terms) * magnitude

from typing import Any

import numpy as np

from buildcfg.verify import Array
from buildcfg.verify.library.ops.max_pool.windows import Windows, problems, typical

__all__ = ["inputs", "problems", "reference", "slack", "typical"]


def reference(x: Array, **window: Any) -> tuple[Array, Array]:
    windows = Windows(x.shape, **window)
    out, indices = np.full(windows.shape, -np.inf), np.full(windows.shape, -1)
    for values, positions, inside, _ in windows.taps(x):
        takes = inside & ((values > out) | np.isnan(values) | (indices < 0))
        out, indices = np.where(takes, values, out), np.where(takes, positions, indices)
    return out, indices


def inputs(x: Array) -> dict[str, Array]:
    """Mostly below the padding's zero, with many ties, and some NaN and minus infinity."""
    steps = np.rint(40 * x)
    return {"x": np.select([steps == 40, steps < -25], [np.nan, -np.inf], steps // 4 - 7)}


def slack() -> float:
    return 0

import numpy as np

from buildcfg.verify import Array
from buildcfg.verify.library.ops.groupnorm.reference import by_channel, problems, rescaled, typical

__all__ = ["inputs", "problems", "reference", "slack", "typical"]


def reference(
    x: Array,
    mean: Array,
    variance: Array,
    gamma: Array | None,
    beta: Array | None,
    eps: float,
    relu: bool,
) -> Array:
    out = rescaled(x - by_channel(mean, x), by_channel(variance, x), gamma, beta, eps)
    return np.maximum(out, 0) if relu else out


def inputs(x: Array, mean: Array, variance: Array) -> dict[str, Array]:
    return {"x": x + 3, "mean": mean + 3, "variance": variance + 1.25}


def slack(
    x: Array, mean: Array, variance: Array, gamma: Array | None, beta: Array | None, eps: float
) -> Array:
    gamma, beta = (None if each is None else abs(each) for each in (gamma, beta))
    return 4 * rescaled(abs(x - by_channel(mean, x)), by_channel(variance, x), gamma, beta, eps)

from typing import Any

import numpy as np

from buildcfg.verify import Array
from buildcfg.verify.library.ops.layernorm import reference as layernorm


def reference(x: Array, mean: Array, mean_square: Array | None, eps: float, **affine: Any) -> Array:
    if mean_square is None:
        return layernorm.reference(x, eps=eps, **affine)
    deviation = np.sqrt(mean_square - mean**2 + eps)
    return layernorm.scaled((x - mean[..., None]) / deviation[..., None], **affine)


def inputs(x: Array, mean: Array, mean_square: Array | None) -> dict[str, Array]:
    if mean_square is None:
        return {"x": x + 3, "mean": mean / 4 + 3}
    return {"x": x + 3, "mean_square": mean_square + 3}


def slack(
    x: Array, mean_square: Array | None, gamma: Array | None, beta: Array | None, eps: float
) -> Array:
    if mean_square is None:
        return layernorm.slack(x, gamma, beta, eps, x.shape[-1])
    # With those inputs the mean is at most 1, and the deviation at least that.
    size = (abs(x) + 1) * abs(layernorm.scaled(1, gamma, None))
    return 8 * (size + abs(layernorm.scaled(0, None, beta)))

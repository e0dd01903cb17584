from collections.abc import Callable

import numpy as np

from buildcfg.verify import Array
from buildcfg.verify.library.epilogues import gelu, gelu_exact, silu

_NOT_IN_NUMPY: dict[str, Callable[..., Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": gelu,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu_exact": gelu_exact,
    "silu": silu,
    "silu_multiply": lambda x, y: silu(x) * y,
}


def reference(function: str, x: Array, y: Array | None) -> Array:
    apply = _NOT_IN_NUMPY.get(function) or getattr(np, function)
    return apply(x) if y is None else apply(x, y)


def inputs(function: str, x: Array, y: Array) -> dict[str, Array]:
    if function == "divide":
        return {"x": 4 * x, "y": y - 2}
    return {"x": 4 * x + (4 if function == "sqrt" else 0)}


def slack(out: Array, function: str, x: Array) -> Array:
    # The usual formulas for gelu cancel for negative x.
    return (4 + 2 * abs(x)) * abs(x if function.startswith("gelu") else out)

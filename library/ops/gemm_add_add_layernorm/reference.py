from typing import Any

from buildcfg.verify import Array, roundings
from buildcfg.verify.library.ops.layernorm import reference as layernorm


def reference(a: Array, b: Array, d0: Array, d1: Array, **normalization: Any) -> Array:
    return layernorm.reference(a @ b + d0 + d1, **normalization)


def slack(a: Array, b: Array, d0: Array, d1: Array, unit: float, **normalization: Any) -> Array:
    """The sum is stored. Its error reaches a result directly, and through mean and deviation."""
    x, gamma, eps = a @ b + d0 + d1, normalization["gamma"], normalization["eps"]
    error = unit / 2 * abs(x) + roundings(len(b)) * (abs(a) @ abs(b) + abs(d0) + abs(d1))
    paths = 2 + abs(layernorm.reference(x, None, None, eps))
    passed_on = paths * error.max(-1, keepdims=True) / layernorm.deviation(x, eps)
    own = layernorm.slack(x, terms=x.shape[-1], **normalization)
    return own + abs(layernorm.scaled(passed_on, gamma, None))

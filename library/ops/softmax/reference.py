import numpy as np

from buildcfg.verify import Array, roundings


def reference(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def inputs(x: Array, axis: int) -> dict[str, Array]:
    """Every other row lies above 88, where exp overflows fp32."""
    first = x.take([0], axis)
    return {"x": 4 * x + 100 * (np.arange(first.size) % 2 == 0).reshape(first.shape)}


def slack(out: Array, x: Array, axis: int, terms: int) -> Array:
    return (roundings(terms) + 2 * abs(x).max(axis, keepdims=True)) * out

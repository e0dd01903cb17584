import numpy as np

from buildcfg.verify import Array, roundings


def reference(x: Array, gamma: Array | None, beta: Array | None, eps: float) -> Array:
    return scaled((x - x.mean(-1, keepdims=True)) / deviation(x, eps), gamma, beta)


def scaled(x: Array, gamma: Array | None, beta: Array | None) -> Array:
    return x * (1 if gamma is None else gamma) + (0 if beta is None else beta)


def deviation(x: Array, eps: float) -> Array:
    return np.sqrt(x.var(-1, keepdims=True) + eps)


def inputs(x: Array) -> dict[str, Array]:
    return {"x": x + 3}


def slack(x: Array, gamma: Array | None, beta: Array | None, eps: float, terms: int) -> Array:
    size = (abs(x) + abs(x.mean(-1, keepdims=True))) / deviation(x, eps)
    return roundings(terms) * (abs(scaled(size, gamma, None)) + abs(scaled(0 * x, None, beta)))

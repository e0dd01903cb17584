import numpy as np

from buildcfg.verify import Array, roundings


def reference(x: Array, gamma: Array | None, eps: float) -> Array:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * (1 if gamma is None else gamma)


def slack(out: Array, terms: int) -> Array:
    return roundings(terms) * abs(out)

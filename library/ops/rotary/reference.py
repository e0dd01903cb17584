import numpy as np

from buildcfg.verify import Array, roundings


def _turned(x: Array) -> Array:
    half = x.shape[-1] // 2
    return np.concatenate([-x[..., half:], x[..., :half]], -1)


def reference(x: Array, cos: Array, sin: Array) -> Array:
    return x * cos + _turned(x) * sin


def slack(x: Array, cos: Array, sin: Array) -> Array:
    return roundings(2) * (abs(x * cos) + abs(_turned(x) * sin))

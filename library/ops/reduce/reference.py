import numpy as np

from buildcfg.verify import Array, Shape, roundings


def reference(x: Array, reduction: str, axis: Shape | None, keepdims: bool) -> Array:
    return getattr(np, reduction)(x, axis, keepdims=keepdims)


def inputs(x: Array, reduction: str) -> dict[str, Array]:
    """A maximum of negative values, and a minimum of positive ones, show a start from zero."""
    return {"x": x + {"mean": 1, "max": -2, "min": 2}.get(reduction, 0.1)}


def slack(reduction: str, magnitude: Array, terms: int) -> Array | int:
    return 0 if reduction in ("max", "min") else roundings(terms) * magnitude

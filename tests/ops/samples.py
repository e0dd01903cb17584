"""Arrays of small integers, whose sums and products are exact in every floating-point type."""

import numpy as np


def integers(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def unaligned(array):
    """A copy at an odd address."""
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def record_field(array):
    """A copy whose strides are no multiple of its element."""
    records = np.zeros(array.shape, [("tag", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def sparse_slice(array):
    wide = np.full([3 * length for length in array.shape], 99, array.dtype)
    view = wide[(slice(1, None, 3),) * array.ndim]
    view[...] = array
    return view


# Each gives an array of the same values in other memory.
REARRANGEMENTS = {
    "transposed": np.asfortranarray,
    "negative": lambda array: np.flip(np.flip(array).copy()),
    "sliced": sparse_slice,
    "unaligned": unaligned,
    "record_field": record_field,
}

BINARY = ("add", "subtract", "multiply", "divide", "maximum", "minimum")
UNARY = ("copy", "negative", "abs", "relu", "gelu", "sigmoid", "tanh", "exp", "sqrt")
UNARY += ("gelu_exact", "silu")
REDUCTIONS = ("sum", "mean", "max", "min")

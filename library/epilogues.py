"""What becomes of a finished sum `c`: a function for each row of epilogues.toml, of its name."""

import math

import numpy as np

from buildcfg.verify import Array, call_by_name


def apply(epilogue: str, c: Array, **others: object) -> Array:
    if epilogue not in globals():
        raise LookupError(f"library/epilogues.py has no function {epilogue}")
    return call_by_name(globals()[epilogue], {"c": c, **others})


def bias(c: Array, d0: Array) -> Array:
    return c + d0


def bias_relu(c: Array, d0: Array) -> Array:
    return np.maximum(c + d0, 0)


def add_add(c: Array, d0: Array, d1: Array) -> Array:
    return c + d0 + d1


def add_add_fastgelu(c: Array, d0: Array, d1: Array) -> Array:
    return gelu(c + d0 + d1)


def bilinear(c: Array, d0: Array, alpha: float, beta: float) -> Array:
    return alpha * np.where(alpha, c, 0) + beta * np.where(beta, d0, 0)


def bias_gelu(c: Array, d0: Array) -> Array:
    return gelu_exact(c + d0)


def bias_fastgelu(c: Array, d0: Array) -> Array:
    return gelu(c + d0)


def bias_silu(c: Array, d0: Array) -> Array:
    return silu(c + d0)


# Those that an op fixes, and what they share.


def bias_activation(c: Array, bias: Array | None, relu: bool) -> Array:
    total = c if bias is None else c + bias
    return np.maximum(total, 0) if relu else total


def requantize(c: Array, scale: Array, bias: Array | None, zero_point: int, relu: bool) -> Array:
    """The product is taken in fp32."""
    scaled = bias_activation(c, bias, False).astype(np.float32) * np.float32(scale)
    return np.clip(
        np.rint(bias_activation(scaled.astype(float), None, relu)) + zero_point, -128, 127
    )


def telling_scale(random: Array, terms: int) -> Array:
    """Scales of few bits keep the fp32 product exact; their size makes a few results saturate."""
    return np.rint(5 + 2 * random) * 2.0 ** -math.ceil(math.log2(500 * math.sqrt(max(terms, 1))))


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def gelu_exact(x: Array) -> Array:
    return 0.5 * x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))


def silu(x: Array) -> Array:
    return x / (1 + np.exp(-x))

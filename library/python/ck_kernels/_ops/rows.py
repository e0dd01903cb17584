"""Elementwise functions, reductions and normalisations, for the floating-point types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, Literal, TypeAlias, get_args

from ck_kernels import _abi
from ck_kernels._arrays import SIGNATURES, rank_of
from ck_kernels._dispatch import run
from ck_kernels._errors import ArgumentError
from ck_kernels._ops.arguments import (
    Array,
    ArrayT,
    DeviceLike,
    InstanceLike,
    choice,
    integer,
    is_number,
    real,
)
from ck_kernels._record import Op, make_settings

Binary: TypeAlias = Literal["add", "subtract", "multiply", "divide", "maximum", "minimum"]
Unary: TypeAlias = Literal[
    "copy", "negative", "abs", "relu", "gelu", "sigmoid", "tanh", "exp", "sqrt"
]
Reduction: TypeAlias = Literal["sum", "mean", "max", "min"]

_ELEMENTWISE: Final = Op(13, ("out", "x", "y"), 1)
_REDUCE: Final = Op(14, ("out", "x"), 1)
_SOFTMAX: Final = Op(15, ("out", "x"), 1)
_NORMALIZE: Final = Op(16, ("out", "x", "mean", "mean_square", "gamma", "beta"), 3)
_LAYERNORM: Final = Op(17, ("out", "x", "gamma", "beta"), 1)

_FUNCTIONS: Final = {
    name: make_settings(_ELEMENTWISE, variant=name.encode())
    for name in (*get_args(Binary), *get_args(Unary))
}
_REDUCTIONS: Final = {name: name.encode() for name in get_args(Reduction)}


def elementwise(
    function: Binary | Unary,
    x: ArrayT,
    y: Array | float | None = None,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `function(x)` or `function(x, y)`, broadcast as in NumPy.

    Args:
        function: Of two arguments: "add", "subtract", "multiply", "divide", "maximum", "minimum".
            Of one: "copy", "negative", "abs", "relu", "gelu" (the tanh form), "sigmoid", "tanh",
            "exp", "sqrt".
        y: An array of the type of `x`, or a number, which is taken in fp32 (for fp64, in fp64).
        out: May be `x` or `y` itself.
    """
    settings = choice("function", function, _FUNCTIONS)
    if y is not None and type(y) not in SIGNATURES and is_number(y):
        settings = make_settings(
            _ELEMENTWISE, flags=_abi.Y_IS_ALPHA, variant=function.encode(), alpha=real("y", y)
        )
        y = None
    result: ArrayT = run((_ELEMENTWISE, settings, device, instance), [out, x, y])
    return result


def _axis_mask(axis: Any, rank: int) -> int:
    if rank > _abi.MAX_RANK:
        raise ArgumentError(f"x has {rank} axes; the limit is {_abi.MAX_RANK}")
    if axis is None:
        return (1 << rank) - 1
    mask = 0
    for each in axis if isinstance(axis, (tuple, list, range)) else (axis,):
        number = integer("axis", each)
        if not -rank <= number < rank:
            raise ArgumentError(f"axis {number} is out of range, as x has {rank} axes")
        if mask >> number % rank & 1:
            raise ArgumentError(f"axis is {axis!r}, which names axis {number % rank} twice")
        mask |= 1 << number % rank
    return mask


def reduce(
    x: ArrayT,
    reduction: Reduction = "sum",
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns the "sum", "mean", "max" or "min" of `x` over `axis`: one, several, or None for all.

    The result has the type of `x`, and sums are kept in at least fp32. NaN is passed on.
    """
    settings = make_settings(
        _REDUCE,
        flags=_abi.KEEP_DIMS if keepdims else 0,
        variant=choice("reduction", reduction, _REDUCTIONS),
        axes=_axis_mask(axis, rank_of(x, "x")),
    )
    result: ArrayT = run((_REDUCE, settings, device, instance), [out, x])
    return result


def softmax(
    x: ArrayT,
    axis: int = -1,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `exp(x) / sum(exp(x))` along `axis`, without overflow. `out` may be `x` itself.

    An entry of -inf gives zero; a row of nothing else gives NaN, as in PyTorch.
    """
    settings = make_settings(_SOFTMAX, axis=integer("axis", axis))
    result: ArrayT = run((_SOFTMAX, settings, device, instance), [out, x])
    return result


def normalize(
    x: ArrayT,
    mean: Array,
    mean_square: Array,
    gamma: Array | None = None,
    beta: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `(x - mean) / sqrt(mean_square - mean**2 + eps) * gamma + beta`.

    Args:
        mean: fp32, one for each row along the last axis of `x`, as `gemm_reduce` returns it.
        mean_square: Likewise.
        gamma: Of the type of `x`, to which it broadcasts; None means one.
        beta: Likewise; None means zero.
        out: May be `x` itself.
    """
    settings = make_settings(_NORMALIZE, epsilon=real("eps", eps))
    arrays = [out, x, mean, mean_square, gamma, beta]
    result: ArrayT = run((_NORMALIZE, settings, device, instance), arrays)
    return result


def layernorm(
    x: ArrayT,
    gamma: Array | None = None,
    beta: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `(x - mean) / sqrt(variance + eps) * gamma + beta`, along the last axis.

    Args:
        gamma: Of the type of `x`, to which it broadcasts; None means one.
        beta: Likewise; None means zero.
        out: May be `x` itself.
    """
    settings = make_settings(_LAYERNORM, epsilon=real("eps", eps))
    result: ArrayT = run((_LAYERNORM, settings, device, instance), [out, x, gamma, beta])
    return result

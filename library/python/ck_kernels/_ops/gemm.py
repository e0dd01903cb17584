"""Matrix products."""

from __future__ import annotations

import functools
from typing import Any, Final, Literal, TypeAlias, get_args

from ck_kernels._arrays import rank_of
from ck_kernels._dispatch import run
from ck_kernels._errors import ArgumentError
from ck_kernels._inventory import instances
from ck_kernels._ops.arguments import (
    Array,
    ArrayT,
    DeviceLike,
    InstanceLike,
    choice,
    real,
    requantization,
)
from ck_kernels._record import Op, make_settings

Epilogue: TypeAlias = Literal["bias", "bias_relu", "add_add", "add_add_fastgelu", "bilinear"]
Outs: TypeAlias = Array | tuple[Array | None, Array | None, Array | None]

_PRODUCT: Final = ("out", "a", "b")
_STATISTICS: Final = ("mean", "mean_square")
_GEMM: Final = Op(1, _PRODUCT, 2)
_BATCHED: Final = Op(2, _PRODUCT, 2)
_MULTI_D: Final = Op(3, (*_PRODUCT, "d0", "d1"), 3)
_BATCHED_MULTI_D: Final = _MULTI_D._replace(code=4)
_REDUCE: Final = Op(5, (*_PRODUCT, "", "", *_STATISTICS), 2, (5, 6))
_BIAS_ADD_REDUCE: Final = Op(6, (*_PRODUCT, "bias", "d", *_STATISTICS), 4, (5, 6))
_QUANT: Final = Op(7, (*_PRODUCT, "bias", "scale"), 2)
_LAYERNORM: Final = Op(
    8, (*_PRODUCT, "d0", "d1", "gamma", "beta"), 4, composed="gemm_add_add_layernorm"
)

_GEMM_SETTINGS: Final = make_settings(_GEMM)
_BATCHED_SETTINGS: Final = make_settings(_BATCHED)
_EPILOGUES: Final = {name: name.encode() for name in get_args(Epilogue)}


def gemm(
    a: ArrayT,
    b: Array,
    out: Array | None = None,
    *,
    out_dtype: Any = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `a @ b`. The layout is read from the strides, so `b.T` costs nothing.

    Args:
        a: (M, K), or a vector. With more axes on either input, this is `batched_gemm`.
        b: (K, N), or a vector. It has the type of `a`, but for fp16 x fp8 and bf16 x int8.
        out_dtype: The result has the type of `a`, but int8 gives int32, and fp8 and bf8 give fp16
            or, if this or `out` says so, bf16.
    """
    result: ArrayT
    if rank_of(a, "a") > 2 or rank_of(b, "b") > 2:
        return batched_gemm(a, b, out, out_dtype=out_dtype, device=device, instance=instance)
    result = run((_GEMM, _GEMM_SETTINGS, device, instance, out_dtype, None, True), [out, a, b])
    return result


def batched_gemm(
    a: ArrayT,
    b: Array,
    out: Array | None = None,
    *,
    out_dtype: Any = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `a @ b` for a of shape (..., M, K) and b of (..., K, N); leading axes broadcast.

    The result has the type of the inputs, but int8 gives int32.
    """
    request = (_BATCHED, _BATCHED_SETTINGS, device, instance, out_dtype, None, True)
    result: ArrayT = run(request, [out, a, b])
    return result


@functools.cache
def _all_epilogues() -> dict[str, bytes]:
    """With those that were added to the catalog of an installed pack."""
    return _EPILOGUES | {each.epilogue: each.epilogue.encode() for each in instances("*multi_d")}


def _multi_d_settings(
    op: Op, epilogue: str | None, d1: Array | None, alpha: float, beta: float
) -> bytes:
    alpha, beta = real("alpha", alpha), real("beta", beta)
    scaled = alpha != 1.0 or beta != 1.0
    if epilogue is None:
        epilogue = "bilinear" if scaled else "bias" if d1 is None else "add_add"
    built_in = isinstance(epilogue, str) and epilogue in _EPILOGUES
    variant = _EPILOGUES[epilogue] if built_in else choice("epilogue", epilogue, _all_epilogues())
    if scaled and built_in and epilogue != "bilinear":
        raise ArgumentError(f'alpha and beta belong to the epilogue "bilinear", not "{epilogue}"')
    return make_settings(op, variant=variant, alpha=alpha, beta=beta)


def gemm_multi_d(
    a: ArrayT,
    b: Array,
    d0: Array,
    d1: Array | None = None,
    *,
    epilogue: Epilogue | str | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns a function of `c = a @ b`, `d0` and `d1`, from one kernel and rounded once.

    Args:
        a: (M, K).
        b: (K, N).
        d0: Broadcasts to (M, N), and has the result's type, which for int8 inputs is int32.
        d1: Likewise.
        epilogue: "bias" is c + d0, "bias_relu" relu(c + d0), "add_add" c + d0 + d1,
            "add_add_fastgelu" the tanh form of gelu(c + d0 + d1), and "bilinear"
            alpha * c + beta * d0, where a factor of zero drops its term. The default is the one
            without an activation that uses the arguments given.
    """
    settings = _multi_d_settings(_MULTI_D, epilogue, d1, alpha, beta)
    result: ArrayT = run((_MULTI_D, settings, device, instance), [out, a, b, d0, d1])
    return result


def batched_gemm_multi_d(
    a: ArrayT,
    b: Array,
    d0: Array,
    d1: Array | None = None,
    *,
    epilogue: Epilogue | str | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """As `gemm_multi_d`, with the leading axes of `batched_gemm`."""
    settings = _multi_d_settings(_BATCHED_MULTI_D, epilogue, d1, alpha, beta)
    result: ArrayT = run((_BATCHED_MULTI_D, settings, device, instance), [out, a, b, d0, d1])
    return result


def _with_statistics(
    op: Op, inputs: list[Array | None], out: Outs, device: DeviceLike, instance: InstanceLike
) -> tuple[Any, Any, Any]:
    outs = out if isinstance(out, tuple) else (out, None, None)
    if len(outs) != 3:
        raise ArgumentError(f"out has {len(outs)} items; it must be (product, mean, mean_square)")
    arrays = [outs[0], *inputs, *outs[1:]]
    run((op, make_settings(op), device, instance), arrays)
    return arrays[0], arrays[-2], arrays[-1]


def gemm_reduce(
    a: ArrayT,
    b: Array,
    *,
    out: Outs = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> tuple[ArrayT, ArrayT, ArrayT]:
    """Returns `a @ b`, and the mean and the mean square of each of its rows.

    The statistics are fp32, of shape (M,), and are of the product as it is stored. `out` is an
    array for the product, or a tuple for all three in which any may be None.
    """
    return _with_statistics(_REDUCE, [a, b, None, None], out, device, instance)


def gemm_bias_add_reduce(
    a: ArrayT,
    b: Array,
    bias: Array,
    d: Array,
    *,
    out: Outs = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> tuple[ArrayT, ArrayT, ArrayT]:
    """As `gemm_reduce`, for `a @ b + bias + d`. Both addends broadcast to (M, N)."""
    return _with_statistics(_BIAS_ADD_REDUCE, [a, b, bias, d], out, device, instance)


def gemm_quant(
    a: ArrayT,
    b: Array,
    scale: float | Array,
    bias: Array | None = None,
    *,
    zero_point: int = 0,
    relu: bool = False,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `round((a @ b + bias) * scale) + zero_point`, clamped to int8. Ties go to even.

    Args:
        a: (M, K), int8.
        b: (K, N), int8.
        scale: A number, or an fp32 array that broadcasts to (M, N): (N,) is one for each channel.
        bias: int32; broadcasts to (M, N).
        relu: Whether negative values become zero, before the zero point is added.
    """
    settings, scales = requantization(_QUANT, scale, zero_point, relu)
    result: ArrayT = run((_QUANT, settings, device, instance), [out, a, b, bias, scales])
    return result


def gemm_add_add_layernorm(
    a: ArrayT,
    b: Array,
    d0: Array,
    d1: Array,
    gamma: Array | None = None,
    beta: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
    instance: InstanceLike = None,
) -> ArrayT:
    """Returns `layernorm(a @ b + d0 + d1, gamma, beta, eps)`.

    It runs `gemm_bias_add_reduce`, whose kernel `instance` pins, and then `normalize` in place.
    """
    settings = make_settings(_LAYERNORM, epsilon=real("eps", eps))
    arrays = [out, a, b, d0, d1, gamma, beta]
    result: ArrayT = run((_LAYERNORM, settings, device, instance), arrays)
    return result

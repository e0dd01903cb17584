"""The two products that follow NumPy's `@`, whose rules for vectors no op.toml can state."""

from __future__ import annotations

from typing import Any, Final

from ck_kernels._dispatch import run
from ck_kernels._functions.arguments import Array, ArrayT, DeviceLike, InstanceLike
from ck_kernels._functions.routing import as_operator, is_recorded
from ck_kernels._record import Op

_GEMM: Final = Op("gemm", ("out", "a", "b"), required=("a", "b"))
_BATCHED: Final = Op("batched_gemm", ("out", "a", "b"), required=("a", "b"))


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
    if hasattr(a, "requires_grad") and is_recorded(out, a, b):
        return _recorded("gemm", a, b, out, out_dtype=out_dtype, device=device, instance=instance)
    result: ArrayT = run((_GEMM, (), device, instance, out_dtype, None, _BATCHED), [out, a, b])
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
    if hasattr(a, "requires_grad") and is_recorded(out, a, b):
        keywords = {"out_dtype": out_dtype, "device": device, "instance": instance}
        return _recorded("batched_gemm", a, b, out, **keywords)
    request = (_BATCHED, (), device, instance, out_dtype, None, _BATCHED)
    result: ArrayT = run(request, [out, a, b])
    return result


def _recorded(name: str, a: ArrayT, b: Array, out: Array | None, **keywords: Any) -> ArrayT:
    result: ArrayT = as_operator(name, out, a=a, b=b, **keywords)
    return result

"""Our ops, written with PyTorch's. Those without a gradient of their own get it from here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Final

import torch
from torch.nn import functional

from ck_kernels import ops
from ck_kernels.torch.calls import Tensor
from ck_kernels.torch.shapes import per_axis, pooled_axes

ACTIVATIONS: Final[dict[str, Callable[[Tensor], Tensor]]] = {
    "relu": torch.relu,
    "gelu": functional.gelu,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
}
# For each epilogue but "bilinear": the one that only adds its terms, and the activation after that.
EPILOGUES: Final = {
    "bias": ("bias", None),
    "bias_relu": ("bias", "relu"),
    "bias_gelu": ("bias", "gelu"),
    "bias_fastgelu": ("bias", "gelu_tanh"),
    "bias_silu": ("bias", "silu"),
    "add_add": ("add_add", None),
    "add_add_fastgelu": ("add_add", "gelu_tanh"),
}
_FUNCTIONS: Final[dict[str, Callable[..., Tensor]]] = {
    "copy": torch.clone,
    "gelu": ACTIVATIONS["gelu_tanh"],
    "gelu_exact": functional.gelu,
    "silu": functional.silu,
    "silu_multiply": lambda x, y: functional.silu(x) * y,
}
_REDUCTIONS: Final = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "min": torch.amin}


def _wide(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _scaled(x: Tensor, gamma: Tensor | None, beta: Tensor | None) -> Tensor:
    x = x if gamma is None else x * gamma
    return x if beta is None else x + beta


def elementwise(function: str, x: Tensor, y: Tensor | float | None) -> Tensor:
    formula = _FUNCTIONS.get(function) or getattr(torch, function)
    if y is None:
        return formula(x)
    return formula(_wide(x), y if isinstance(y, torch.Tensor) else _wide(x).new_full((), y))


def convert(x: Tensor) -> Tensor:
    return x.clone()


def reduce(x: Tensor, reduction: str, axis: Sequence[int] | None, keepdims: bool) -> Tensor:
    axes = list(range(x.ndim) if axis is None else axis)
    # To PyTorch, no axes are all axes.
    return _REDUCTIONS[reduction](x, axes, keepdims) if axes else x.clone()


def softmax(x: Tensor, axis: int) -> Tensor:
    return x.softmax(axis)


def layernorm(x: Tensor, gamma: Tensor | None, beta: Tensor | None, eps: float) -> Tensor:
    row = x.shape[-1:]
    if all(each is None or each.shape == row for each in (gamma, beta)):
        return functional.layer_norm(x, row, gamma, beta, eps)
    return _scaled(functional.layer_norm(_wide(x), row, eps=eps), gamma, beta)


def rmsnorm(x: Tensor, gamma: Tensor | None, eps: float) -> Tensor:
    """PyTorch 2.11's own takes no symbolic length."""
    x = _wide(x)
    return _scaled(x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps), gamma, None)


def rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    x, half = _wide(x), x.shape[-1] // 2
    return x * cos + torch.cat([-x[..., half:], x[..., :half]], -1) * sin


def normalize(
    x: Tensor,
    mean: Tensor,
    mean_square: Tensor | None,
    gamma: Tensor | None,
    beta: Tensor | None,
    eps: float,
) -> Tensor:
    if mean_square is None:
        return layernorm(x, gamma, beta, eps)
    mean, mean_square = (each.reshape(*x.shape[:-1], 1) for each in (mean, mean_square))
    variance = (mean_square - mean * mean).clamp(min=0)
    return _scaled((x - mean) * torch.rsqrt(variance + eps), gamma, beta)


def _by_channel(x: Tensor, *vectors: Tensor | None) -> list[Any]:
    ones = [1] * (x.ndim - 2)
    return [None if each is None else _wide(each).reshape(-1, *ones) for each in vectors]


def groupnorm(x: Tensor, groups: int, gamma: Tensor, beta: Tensor, eps: float) -> Tensor:
    return _scaled(torch.group_norm(_wide(x), groups, eps=eps), *_by_channel(x, gamma, beta))


def batchnorm(x: Tensor, eps: float, relu: bool, **vectors: Tensor | None) -> Tensor:
    names = ("mean", "variance", "gamma", "beta")
    mean, variance, gamma, beta = _by_channel(x, *map(vectors.get, names))
    y = _scaled(x - mean, _scaled(torch.rsqrt(variance + eps), gamma, None), beta)
    return y.relu() if relu else y


def _pool(name: str, x: Tensor, window: Sequence[int], **options: Any) -> Tensor:
    dims = pooled_axes({"x": x, "window": window, **options})
    lists = {k: per_axis(v, dims) for k, v in options.items() if isinstance(v, (list, tuple))}
    options = {k: v for k, v in (options | lists).items() if v is not None}
    window = per_axis(window, dims)
    if dims == 1:  # PyTorch's ops of one dimension lack some options
        extra = {k: [0 if k == "padding" else 1, *v] for k, v in lists.items()}
        return _pool(name, x.unsqueeze(-2), [1, *window], **options | extra).squeeze(-2)
    return getattr(functional, f"{name}{dims}d")(x, window, **options)


def max_pool(x: Tensor, **options: Any) -> Tensor:
    return _pool("max_pool", x, **options)


def avg_pool(x: Tensor, **options: Any) -> Tensor:
    return _pool("avg_pool", _wide(x), **options)


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any) -> Tensor:
    grouped = bool(min(q.ndim, k.ndim) > 2 and 1 < k.shape[-3] < q.shape[-3])
    if mask is not None and mask.ndim < 2:
        mask = mask.expand(q.shape[-2], k.shape[-2])
    return functional.scaled_dot_product_attention(q, k, v, mask, enable_gqa=grouped, **options)


def _with_statistics(c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return c, c.float().mean(-1), c.float().square().mean(-1)


# The products in these stay ours, and so do their gradients.
def gemm_reduce(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return _with_statistics(ops.gemm(a, b))


def gemm_bias_add_reduce(a: Tensor, b: Tensor, bias: Tensor, d: Tensor) -> tuple[Tensor, ...]:
    return _with_statistics(ops.gemm(a, b) + bias + d)


def gemm_add_add_layernorm(a: Tensor, b: Tensor, d0: Tensor, d1: Tensor, **norm: Any) -> Tensor:
    return layernorm(ops.gemm(a, b) + d0 + d1, **norm)


FORMULAS: Final[dict[str, Callable[..., Any]]] = {
    each.__name__: each
    for each in (
        elementwise,
        convert,
        reduce,
        softmax,
        layernorm,
        rmsnorm,
        rotary,
        normalize,
        groupnorm,
        batchnorm,
        max_pool,
        avg_pool,
        attention,
        gemm_reduce,
        gemm_bias_add_reduce,
        gemm_add_add_layernorm,
    )
}

"""Norms and softmax. Each function takes its aten op's arguments, by their names there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.mapping.rules import alike, require


def _over_last_axes(op: str, x: Tensor, axes: Sequence[int], eps: float, **factors: Tensor) -> Call:
    alike(x, *factors.values())
    require(0 < len(axes) <= x.ndim and x.shape[-len(axes) :] == tuple(axes))
    require(all(each is None or each.shape == tuple(axes) for each in factors.values()))
    flat = {name: None if each is None else each.flatten() for name, each in factors.items()}
    call = Call(op, {"x": x.contiguous().flatten(-len(axes)), **flat, "eps": eps})
    return call if len(axes) == 1 else call._replace(finish=lambda rows: rows.view(x.shape))


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Call:
    return _over_last_axes("layernorm", input, normalized_shape, eps, gamma=weight, beta=bias)


def softmax(self: Tensor, dim: int, dtype: Any = None) -> Call:
    x = self if dtype is None else self.to(dtype)
    alike(x)
    require(x.ndim, "its tensor has no axis")
    return Call("softmax", {"x": x.contiguous(), "axis": dim})


_aten: Final = torch.ops.aten
TABLE: Final[dict[Any, Any]] = {
    _aten.layer_norm.default: layer_norm,
    _aten.softmax.int: softmax,
}

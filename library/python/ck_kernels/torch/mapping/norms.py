"""Norms and softmax. Each function takes its aten op's arguments, by their names there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.mapping.rules import alike, on_image, require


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


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Call:
    if eps is None:
        eps = torch.finfo(torch.float64 if input.dtype == torch.float64 else torch.float32).eps
    return _over_last_axes("rmsnorm", input, normalized_shape, eps, gamma=weight)


def _over_channels(op: str, x: Tensor, vectors: dict[str, Tensor], **options: Any) -> Call:
    alike(x)
    require(x.ndim >= 2)
    if given := [each for each in vectors.values() if each is not None]:
        alike(*given)
        widened = given[0].dtype == torch.float32 and x.element_size() == 2  # as under autocast
        require(widened or given[0].dtype == x.dtype, "its tensors differ in data type")
        require(all(each.shape == x.shape[1:2] for each in given))
    return on_image(op, x, vectors | options)


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Call:
    require(not training, "it takes its statistics from the batch")
    require(running_mean is not None and running_var is not None)
    vectors = {"mean": running_mean, "variance": running_var, "gamma": weight, "beta": bias}
    return _over_channels("batchnorm", input, vectors, eps=eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Call:
    vectors = {"gamma": weight, "beta": bias}
    return _over_channels("groupnorm", input, vectors, groups=num_groups, eps=eps)


def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Call:
    x, running = input.contiguous(), (running_mean, running_var)
    if not use_input_stats:
        return batch_norm(x, weight, bias, *running, False, momentum, eps, cudnn_enabled)
    require(all(each is None for each in running), "it updates running statistics")
    require(x.ndim > 2)
    return group_norm(x, x.shape[1], weight, bias, eps)


def softmax(self: Tensor, dim: int, dtype: Any = None) -> Call:
    x = self if dtype is None else self.to(dtype)
    alike(x)
    require(x.ndim, "its tensor has no axis")
    return Call("softmax", {"x": x.contiguous(), "axis": dim})


def decomposed_softmax(self: Tensor, dim: int, half_to_float: bool) -> Call:
    return softmax(self, dim, torch.float32 if half_to_float else None)


_aten: Final = torch.ops.aten
TABLE: Final[dict[Any, Any]] = {
    _aten.layer_norm.default: layer_norm,
    _aten.rms_norm.default: rms_norm,
    _aten.batch_norm.default: batch_norm,
    _aten.group_norm.default: group_norm,
    _aten.instance_norm.default: instance_norm,
    _aten.softmax.int: softmax,
    _aten._softmax.default: decomposed_softmax,
}

"""Pooling. Each function takes its dimensions, and then its aten op's arguments by their names."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.mapping.rules import alike, on_image, per_axis, require

Numbers = int | Sequence[int]


def _pool(op: str, dims: int, x: Tensor, axes: dict[str, Numbers], **options: Any) -> Call:
    alike(x)
    require(x.ndim in (dims + 1, dims + 2))
    options |= {name: per_axis(values, dims) for name, values in axes.items()}
    if x.ndim == dims + 2:
        return on_image(op, x, options)
    return Call(op, {"x": x.contiguous().unsqueeze(0), **options}, lambda y: y.squeeze(0))


def max_pool(
    dims: int,
    self: Tensor,
    kernel_size: Numbers,
    stride: Numbers = (),
    padding: Numbers = 0,
    dilation: Numbers = 1,
    ceil_mode: bool = False,
) -> Call:
    axes = {"window": kernel_size, "stride": stride or kernel_size, "padding": padding}
    return _pool("max_pool", dims, self, {**axes, "dilation": dilation}, ceil_mode=ceil_mode)


def avg_pool(
    dims: int,
    self: Tensor,
    kernel_size: Numbers,
    stride: Numbers = (),
    padding: Numbers = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Call:
    axes = {"window": kernel_size, "stride": stride or kernel_size, "padding": padding}
    divisor = {"count_include_pad": count_include_pad, "divisor_override": divisor_override}
    call = _pool("avg_pool", dims, self, axes, ceil_mode=ceil_mode, **divisor)
    # In three dimensions, PyTorch's result has no other memory format.
    return call._replace(finish=lambda y: call.finish(y).contiguous()) if dims == 3 else call


def adaptive_avg_pool(dims: int, self: Tensor, output_size: Sequence[int]) -> Call:
    require(len(output_size) == dims < self.ndim and all(count > 0 for count in output_size))
    pairs = list(zip(self.shape[-dims:], output_size, strict=True))
    require(all(length % count == 0 for length, count in pairs), "its windows differ in size")
    return avg_pool(dims, self, [length // count for length, count in pairs])


TABLE: Final[dict[Any, Any]] = {
    getattr(torch.ops.aten, f"{function.__name__}{dims}d").default: functools.partial(
        function, dims
    )
    for function in (max_pool, avg_pool, adaptive_avg_pool)
    for dims in (1, 2, 3)
}

"""One call of one of our ops, as data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch

from ck_kernels import ops

Tensor: TypeAlias = Any  # PyTorch is optional, so the type checker does not see it


def _unchanged(result: Tensor) -> Tensor:
    return result


class Call(NamedTuple):
    op: str  # its name in ck_kernels.ops
    arguments: dict[str, Any]  # its keywords; the tensors have the strides that the kernel sees
    finish: Callable[[Tensor], Tensor] = _unchanged  # gives the result PyTorch's shape and strides

    def run(self) -> Tensor:
        return self.finish(getattr(ops, self.op)(**self.arguments))


def aligned(value: Any, *, for_good: bool = False) -> Any:
    """With its elements at multiples of their size, where weights that map a file may not be.

    A parameter is always moved for good. The runtime would have it copied in each call.
    """
    if type(value) not in (torch.Tensor, torch.nn.Parameter):
        return value
    if value.data_ptr() % value.element_size() == 0:
        return value
    if (type(value) is torch.Tensor and not for_good) or value.is_inference():
        return value.clone()
    with torch.inference_mode(False):
        value.data = value.data.clone()
    return value


def channels_last(image: Tensor) -> Tensor:
    """Unlike PyTorch's memory formats, this serves any number of spatial axes."""
    return image.movedim(1, -1).contiguous().movedim(-1, 1)


def is_channels_last(image: Tensor) -> bool:
    return not image.is_contiguous() and bool(image.movedim(1, -1).is_contiguous())

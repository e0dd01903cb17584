"""One call of one of our ops, as data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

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


def channels_last(image: Tensor) -> Tensor:
    """Unlike PyTorch's memory formats, this serves any number of spatial axes."""
    return image.movedim(1, -1).contiguous().movedim(-1, 1)


def is_channels_last(image: Tensor) -> bool:
    return not image.is_contiguous() and bool(image.movedim(1, -1).is_contiguous())

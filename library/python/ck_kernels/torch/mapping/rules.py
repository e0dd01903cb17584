"""What the translations of all ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

import torch
from torch._prims_common import suggest_memory_format

from ck_kernels.torch.calls import Call, Tensor

REALS: Final = (torch.float32, torch.float16, torch.bfloat16, torch.float64)


class Left(Exception):
    """No op of ours computes this call. Its text completes "left to PyTorch, as ..."."""


def require(condition: Any, reason: str = "its arguments do not fit together") -> None:
    if not condition:
        raise Left(reason)


def alike(first: Tensor, *others: Tensor | None, dtypes: Sequence[Any] = REALS) -> None:
    """Requires tensors with elements, of one of these data types, on one device."""
    if first.dtype not in dtypes:
        raise Left(f"no kernel takes {first.dtype}")
    for each in (first, *others):
        if each is not None:
            require(each.dtype == first.dtype, "its tensors differ in data type")
            require(each.device == first.device, "its tensors are on different devices")
            require(0 not in each.shape, "a tensor is empty")


def per_axis(values: int | Sequence[int], count: int) -> list[int]:
    listed = list(values) if isinstance(values, Sequence) else [values]
    require(len(listed) in (1, count))
    return listed * (count // len(listed))


def memory_format(*images: Tensor) -> Any:
    """That of PyTorch's result. Models `view` results, so their strides are part of the answer."""
    formats = (suggest_memory_format(each) for each in images)
    return next((f for f in formats if f != torch.contiguous_format), torch.contiguous_format)


def on_image(op: str, x: Tensor, others: dict[str, Any]) -> Call:
    """For an op whose result has the memory format of `x`."""
    wanted = memory_format(x)
    arguments = {"x": x.contiguous(memory_format=wanted), **others}
    return Call(op, arguments, lambda result: result.contiguous(memory_format=wanted))


def broadcasts_to(tensor: Tensor, shape: Sequence[int]) -> bool:
    pairs = zip(reversed(tensor.shape), reversed(shape), strict=False)
    return tensor.ndim <= len(shape) and all(given == full or given == 1 for given, full in pairs)

"""Arrays without memory. A call on them is checked and gives outlines, but runs nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ck_kernels._arrays.kind import NativeKind, default_stream
from ck_kernels._arrays.view import Layout, View


class Outline:
    def __init__(self, layout: Layout, device: int) -> None:
        self.layout, self.device, self.ndim = layout, device, len(layout.shape)
        self.record: Any = None  # of a first result: the Record that would have written it


class OutlineKind(NativeKind):
    def key(self, request: Hashable, arrays: Sequence[Any]) -> Hashable:
        return None

    def device(self, array: Any, name: str) -> int:
        device: int = array.device
        return device

    def view(self, array: Any, name: str, stream: int) -> View:
        return View(0, array.layout, array.device, False, None)

    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        return functools.partial(Outline, layout, device)

    def stream_getter(self, device: int) -> Callable[[], int]:
        return default_stream

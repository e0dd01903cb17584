"""CuPy arrays."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ck_kernels import _abi, _devices, _dtypes
from ck_kernels._arrays.kind import NativeKind, default_stream, strided_allocator
from ck_kernels._arrays.view import Layout, View


class CupyKind(NativeKind):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]
        self.address = operator.attrgetter("data.ptr")

    def key(self, request: Hashable, arrays: Sequence[Any]) -> Hashable:
        key: list[Any] = [request]
        for each in arrays:
            if each is None:
                key.append(None)
            else:
                key.append((type(each), each.shape, each.strides, each.dtype, each.data.device_id))
        return tuple(key)

    def device(self, array: Any, name: str) -> int:
        platform = _abi.HIP if self._cupy.cuda.runtime.is_hip else _abi.CUDA
        return _devices.make(platform, array.data.device_id)

    def view(self, array: Any, name: str, stream: int) -> View:
        layout = Layout(_dtypes.of_array(name, array.dtype.name), array.shape, array.strides)
        return View(array.data.ptr, layout, self.device(array, name), False, array)

    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        dtype, ordinal = _dtypes.to_numpy(layout.dtype), _devices.ordinal_of(device)

        def empty(shape: list[int]) -> Any:
            with self._cupy.cuda.Device(ordinal):
                return self._cupy.empty(shape, dtype)

        return strided_allocator(empty, layout)

    def stream_getter(self, device: int) -> Callable[[], int]:
        if device == _devices.HOST:
            return default_stream
        ordinal = _devices.ordinal_of(device)
        return lambda: self._cupy.cuda.get_current_stream(ordinal).ptr

"""NumPy arrays, with ml_dtypes for bf16 and the 8-bit floats."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ck_kernels import _dtypes
from ck_kernels._arrays.kind import NativeKind, default_stream, strided_allocator
from ck_kernels._arrays.view import Layout, View
from ck_kernels._devices import HOST

# Read from flags.num, since flags.writeable warns on the results of np.broadcast_arrays.
_WRITEABLE = 0x400
# In NumPy's C interface, `data` follows the header of the object. array.ctypes.data takes 1 us.
_DATA_OFFSET = object.__basicsize__
_read_pointer = ctypes.c_size_t.from_address


class NumpyKind(NativeKind):
    def __init__(self) -> None:
        self.address = lambda array: _read_pointer(id(array) + _DATA_OFFSET).value

    def key(self, request: Hashable, arrays: Sequence[Any]) -> Hashable:
        key: list[Any] = [request]
        for each in arrays:
            if each is None:
                key.append(None)
            else:
                key.append((type(each), each.shape, each.strides, each.dtype, each.flags.num))
        return tuple(key)

    def device(self, array: Any, name: str) -> int:
        return HOST

    def view(self, array: Any, name: str, stream: int) -> View:
        dtype = _dtypes.of_array(name, array.dtype.name)
        read_only = not array.flags.num & _WRITEABLE
        if isinstance(array, np.generic) or not array.dtype.isnative:
            # The caller would not see what is written to the copy.
            array, read_only = np.array(array, array.dtype.newbyteorder("=")), True
        layout = Layout(dtype, array.shape, array.strides)
        return View(self.address(array), layout, HOST, read_only, array)

    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        dtype = _dtypes.to_numpy(layout.dtype)
        return strided_allocator(lambda shape: np.empty(shape, dtype), layout)

    def stream_getter(self, device: int) -> Callable[[], int]:
        return default_stream

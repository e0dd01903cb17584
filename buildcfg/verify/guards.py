"""Arrays on any device, with guard bytes around and between their elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from buildcfg.verify.bounds import Array, Mismatch
from buildcfg.verify.calls import Tensor
from ck_kernels import _devices, _dtypes
from ck_kernels._arrays.dlpack import DLPackArray
from ck_kernels._arrays.view import Layout, View, allocate, copy_span

GUARD_BYTES = 1024
_BYTE = _dtypes.parse("dtype", "int8")


def _poison(dtype: np.dtype[Any]) -> int:
    """A byte that makes NaN, so that reading a guard or skipping an element spoils the result."""
    return 0x5A if dtype.kind == "i" else 0x80 if dtype.name.endswith("fnuz") else 0xFF


class GuardedBuffer:
    """`array` is what an op takes: a NumPy array on the CPU, and a DLPack one elsewhere."""

    def __init__(self, name: str, tensor: Tensor, device: str, values: Array | None = None) -> None:
        self._name, self._dtype, self._layout = name, tensor.dtype, tensor.layout
        lowest, size = self._layout.span
        self._start = GUARD_BYTES + tensor.storage.offset * tensor.dtype.itemsize - lowest
        whole = Layout.dense(_BYTE, [self._start + lowest + size + GUARD_BYTES])
        self._host = allocate(whole, _devices.HOST)
        self._bytes = self._host.bits()
        self._bytes[:] = _poison(tensor.dtype)
        self.array: Any = self._elements(self._bytes)
        if values is not None:
            self.array[...] = values
        self._before = self._bytes.copy()
        self._remote = None
        if (where := _devices.parse(device)) != _devices.HOST:
            self._remote = allocate(whole, where)
            copy_span(self._remote, self._host, 0)
            address = self._remote.address + self._start
            self.array = DLPackArray(View(address, self._layout, where, False, self._remote))

    def _elements(self, memory: Array) -> Array:
        _, shape, strides = self._layout
        return np.ndarray(shape, self._dtype, memory, self._start, strides)

    def read(self, written: bool = False) -> Array:
        """Returns the elements, after checking that nothing changed but, if `written`, they."""
        if self._remote is not None:
            copy_span(self._host, self._remote, 0)
        values = self._elements(self._bytes)
        if written:
            bits = f"u{self._dtype.itemsize}"
            self._elements(self._before).view(bits)[...] = values.view(bits)
        changed = np.flatnonzero(self._bytes != self._before)
        if changed.size:
            raise Mismatch(
                f"{changed.size} bytes that must not change were written in or around "
                f"{self._name}, the first at byte {changed[0] - self._start} from its first element"
            )
        return values

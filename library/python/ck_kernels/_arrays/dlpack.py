"""Reads and makes DLPack capsules."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any, Final

from ck_kernels import _abi, _devices, _dtypes
from ck_kernels._arrays.view import Layout, View
from ck_kernels._errors import ArgumentError

_VERSION: Final = (1, 1)  # the first with 8-bit floats
_READ_ONLY: Final = 1
_COPIED: Final = 2
# DLDeviceType: kDLCPU, kDLCUDA and kDLROCM; then pinned host memory, and managed memory.
_DEVICE_TYPES: Final = {_abi.CPU: 1, _abi.CUDA: 2, _abi.HIP: 10}
_PLATFORMS: Final = {
    1: _abi.CPU,
    2: _abi.CUDA,
    10: _abi.HIP,
    3: _abi.CPU,
    11: _abi.CPU,
    13: _abi.CUDA,
}
_DTYPES: Final = {(dtype.dlpack_code, 8 * dtype.bytes, 1): dtype for dtype in _dtypes.DTYPES}
_TYPE_NAMES: Final = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class _Tensor(ctypes.Structure):
    """DLTensor, with which the unversioned DLManagedTensor begins."""

    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


# Prototypes of our own: the attributes of ctypes.pythonapi are shared with other packages.
_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object, name: str) -> tuple[_Tensor, int]:
    """The tensor and the flags in a capsule, which stays unconsumed and so frees them itself."""
    capsule_name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, capsule_name)
    if capsule_name == b"dltensor":
        return _Tensor.from_address(address), 0
    if capsule_name != b"dltensor_versioned":
        raise ArgumentError(f"{name}.__dlpack__() gave a capsule named {capsule_name!r}")
    managed = _Versioned.from_address(address)
    if managed.major != _VERSION[0]:
        raise ArgumentError(
            f"{name} has DLPack version {managed.major}; ck_kernels reads up to {_VERSION[0]}"
        )
    return managed.tensor, managed.flags


def _export(array: Any, max_version: tuple[int, int] | None, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=max_version)
    except TypeError:  # a producer from before DLPack 1.0
        return array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)


def device_of(array: Any, name: str) -> int:
    try:
        device_type, ordinal = array.__dlpack_device__()
    except BufferError as error:
        raise ArgumentError(f"{name} cannot be shared through DLPack: {error}") from error
    device_type = getattr(device_type, "value", device_type)
    if device_type not in _PLATFORMS:
        raise ArgumentError(
            f"{name} is on a device of DLPack type {device_type}; kernels run on cpu, hip and cuda"
        )
    platform = _PLATFORMS[device_type]
    return _devices.HOST if platform == _abi.CPU else _devices.make(platform, ordinal)


def view_of(array: Any, name: str, stream: int) -> View:
    """Borrows the array's memory. Its producer makes `stream` wait for the values."""
    device = device_of(array, name)
    # The protocol calls CUDA's default stream 1, and ROCm's 0.
    streams = {_abi.CPU: None, _abi.CUDA: stream or 1, _abi.HIP: stream}
    try:
        capsule = _export(array, _VERSION, streams[_devices.platform_of(device)])
    except BufferError as error:
        raise ArgumentError(f"{name} cannot be shared through DLPack: {error}") from error
    tensor, flags = _open(capsule, name)
    dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        kind = _TYPE_NAMES.get(tensor.code, f"DLPack code {tensor.code}, bits ")
        lanes = "" if tensor.lanes == 1 else f"x{tensor.lanes}"
        raise _dtypes.unsupported(name, f"{kind}{tensor.bits}{lanes}")
    shape = tensor.shape[: tensor.ndim]
    if tensor.strides:
        layout = Layout.counted_in_elements(dtype, shape, tensor.strides[: tensor.ndim])
    else:
        layout = Layout.dense(dtype, shape)
    read_only = bool(flags & (_READ_ONLY | _COPIED))
    return View(tensor.data + tensor.byte_offset, layout, device, read_only, capsule)


class DLPackArray:
    """Memory on any device, as an array for a `from_dlpack` function. Its values are complete."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.shape = view.layout.shape
        self.ndim = len(self.shape)

    def __repr__(self) -> str:
        dtype, device = self._view.layout.dtype, _devices.label(self._view.device)
        return f"<DLPack array of {dtype.array_name}, shape {self.shape}, on {device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self._view.device
        return _DEVICE_TYPES[_devices.platform_of(device)], _devices.ordinal_of(device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this array can be shared, but not copied or moved")
        # NumPy makes the capsule, without reading the memory, because the deleter must be C code:
        # consumers call it from any thread, even while the interpreter shuts down.
        capsule = _export(self._view.bits(), max_version, None)
        tensor, _ = _open(capsule, "the result")
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = self._view.layout.dtype.dlpack_code
        return capsule

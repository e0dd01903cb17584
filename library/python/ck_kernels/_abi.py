"""The constants, structs and prototypes of include/ck/ck.h."""

from __future__ import annotations

import ctypes
import struct
from ctypes import POINTER, c_char_p, c_double, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Final

INTERFACE_VERSION: Final = 1
MAX_RANK: Final = 8

OK: Final = 0
INVALID_ARGUMENT: Final = 1
INVALID_DTYPE: Final = 2
UNALIGNED: Final = 3
NOT_BUILT: Final = 4
NO_PACK: Final = 5
UNSUPPORTED: Final = 6
NO_DEVICE: Final = 7
BAD_PACK: Final = 8
DRIVER_ERROR: Final = 9
OUT_OF_MEMORY: Final = 10
BAD_FILE: Final = 11
VERSION_MISMATCH: Final = 12

CPU: Final = 0
HIP: Final = 1
CUDA: Final = 2
ORDINALS: Final = 65536  # a ck_device is platform * ORDINALS + ordinal

READ_ONLY: Final = 1

# A ck_tensor is packed rather than filled field by field, which is many times faster.
# It has `data`, and then dtype, device, flags, rank, shape, strides.
TENSOR_LAYOUT: Final = struct.Struct(f"=iiIi{MAX_RANK}q{MAX_RANK}q")
POINTER_BYTES: Final = 8


def _strings(names: str) -> list[tuple[str, Any]]:
    return [(name, c_char_p) for name in names.split()]


class Failure(ctypes.Structure):
    """ck_error."""

    _fields_ = (
        ("status", c_int32),
        ("operand", c_int32),
        *_strings("message op inputs output layouts epilogue instance architecture target"),
        *_strings("pack_folder axes"),
    )


class Parameter(ctypes.Structure):
    """ck_parameter."""

    _fields_ = (*_strings("name word"), ("count", c_int32), ("numbers", c_double * MAX_RANK))


class RequestHead(ctypes.Structure):
    """ck_request, up to `stream`."""

    _fields_ = (
        ("size", c_uint32),
        ("parameter_count", c_uint32),
        ("op", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("instance", c_char_p),
    )


class DeviceInfo(ctypes.Structure):
    """ck_device_info."""

    _fields_ = (
        ("device", c_int32),
        ("compute_units", c_int32),
        *_strings("label name architecture"),
        ("memory_bytes", c_uint64),
    )


class Pack(ctypes.Structure):
    """ck_pack."""

    _fields_ = _strings("target platform runs_on fp8 version folder refusal")


class Instance(ctypes.Structure):
    """ck_instance."""

    _fields_ = (
        ("pack", POINTER(Pack)),
        *_strings("id op inputs output layout family tile epilogue symbol unit record"),
        ("gpu_argument_bytes", c_uint64),
    )


PackList = POINTER(POINTER(Pack))
InstanceList = POINTER(POINTER(Instance))

# Functions that return a ck_status. ck_request_run has no entry: it takes one bytes object, which
# ctypes passes soonest when there is no prototype to check.
ARGUMENT_TYPES: Final[dict[str, tuple[Any, ...]]] = {
    "ck_set_hip_path": (c_char_p,),
    "ck_use_openmp": (c_void_p, c_void_p),
    "ck_device_count": (c_int32, POINTER(c_int32)),
    "ck_get_device": (c_int32, POINTER(POINTER(DeviceInfo))),
    "ck_allocate": (c_int32, c_size_t, POINTER(c_void_p)),
    "ck_free": (c_int32, c_void_p),
    "ck_copy": (c_int32, c_void_p, c_void_p, c_size_t, c_void_p),
    "ck_synchronize": (c_int32, c_void_p),
    "ck_stream_wait": (c_int32, c_void_p, c_void_p),
    "ck_add_packs": (c_char_p,),
    "ck_packs": (POINTER(PackList), POINTER(c_size_t)),
    "ck_device_packs": (c_int32, POINTER(PackList), POINTER(c_size_t)),
    "ck_pack_instances": (POINTER(Pack), POINTER(InstanceList), POINTER(c_size_t)),
    "ck_request_result": (c_char_p, c_char_p, c_char_p),
    "ck_request_choose": (c_char_p, POINTER(c_void_p)),
    "ck_request_work": (c_char_p, POINTER(c_char_p)),
    "ck_declarations": (POINTER(c_char_p),),
    "ck_set_tuning_file": (c_char_p,),
}

RESULT_TYPES: Final[dict[str, Any]] = {
    "ck_last_error": POINTER(Failure),
    "ck_version": c_char_p,
    "ck_commit": c_char_p,
}

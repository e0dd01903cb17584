"""ck.h through ctypes, without the loader in between."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from enum import IntEnum
from types import SimpleNamespace

import numpy as np

Status = IntEnum(
    "Status",
    "OK INVALID_ARGUMENT INVALID_DTYPE UNALIGNED NOT_BUILT NO_PACK UNSUPPORTED NO_DEVICE BAD_PACK "
    "DRIVER_ERROR OUT_OF_MEMORY BAD_FILE VERSION_MISMATCH INTERNAL_ERROR",
    start=0,
)
Op = IntEnum(
    "Op",
    "gemm batched_gemm gemm_multi_d batched_gemm_multi_d gemm_reduce gemm_bias_add_reduce "
    "gemm_quant gemm_add_add_layernorm conv_fwd conv_bwd_data conv_bwd_weight conv_fwd_quant "
    "elementwise reduce softmax normalize layernorm",
)
Dtype = IntEnum("Dtype", "fp64 fp32 fp16 bf16 fp8 bf8 int8 int32 fp8_fnuz bf8_fnuz")
NUMPY_DTYPES = {"float64": "fp64", "float32": "fp32", "float16": "fp16"}
HIP, CUDA = 1 << 16, 2 << 16


def strings(names):
    return [(name, c_char_p) for name in names.split()]


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *((name, c_int32) for name in ("dtype", "device", "flags", "rank")),
        *((name, c_int64 * 8) for name in ("shape", "strides")),
    )


class Call(ctypes.Structure):
    _fields_ = (
        *((name, c_int32) for name in ("size", "op", "flags", "zero_point")),
        ("stream", c_void_p),
        ("instance", c_char_p),
        ("variant", ctypes.c_char * 40),
        *((name, ctypes.c_double) for name in ("alpha", "beta", "epsilon")),
        ("axis", c_int32),
        ("axes", c_uint32),
        ("groups", c_int64),
        *((name, c_int64 * 3) for name in ("stride", "padding", "dilation")),
        ("operands", Tensor * 8),
    )


class Operand(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", Tensor))


class Parameter(ctypes.Structure):
    _fields_ = (*strings("name word"), ("count", c_int32), ("numbers", ctypes.c_double * 8))


class Request(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("parameter_count", c_uint32),
        ("op", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("instance", c_char_p),
        ("stream", c_void_p),
        ("operands", Operand * 8),
    )


class LastError(ctypes.Structure):
    _fields_ = (
        ("status", c_int32),
        ("operand", c_int32),
        *strings(
            "message op inputs output layouts epilogue instance architecture target pack_folder"
        ),
        ("axes", c_char_p),
    )


class Pack(ctypes.Structure):
    _fields_ = strings("target platform runs_on fp8 version folder refusal")


class Instance(ctypes.Structure):
    _fields_ = (
        ("pack", POINTER(Pack)),
        *strings("id op inputs output layout family tile epilogue"),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("device", c_int32),
        ("compute_units", c_int32),
        *strings("label name architecture"),
        ("memory_bytes", ctypes.c_uint64),
    )


def copied(record):
    values = {name: getattr(record, name) for name, _ in record._fields_}
    return SimpleNamespace(**{k: v.decode() if type(v) is bytes else v for k, v in values.items()})


class Failure(Exception):
    def __init__(self, details):
        super().__init__(details.message)
        self.details = details
        self.status = Status(details.status)


_next_address = iter(range(1 << 52, 1 << 55, 1 << 38))


def view(*shape, dtype="fp32", strides=None, device=0, data=None, flags=0):
    """An operand at an address of its own that is no memory: for checks and for mock drivers."""
    if strides is None:
        strides = [int(np.prod(shape[axis + 1 :], dtype=object)) for axis in range(len(shape))]
    data = next(_next_address) if data is None else data
    return Tensor(data, Dtype[dtype], device, flags, len(shape), shape, tuple(strides))


def operand(value):
    if not isinstance(value, np.ndarray):
        return value or Tensor()
    dtype = NUMPY_DTYPES.get(value.dtype.name, value.dtype.name)
    strides = [stride // value.itemsize for stride in value.strides]
    return view(*value.shape, dtype=dtype, strides=strides, data=value.ctypes.data)


def call(op, *operands, **fields):
    record = Call(ctypes.sizeof(Call), Op[op], groups=1, stride=(1, 1, 1), dilation=(1, 1, 1))
    record.operands = tuple(map(operand, operands))
    record.arrays = operands  # keeps them alive
    for name, value in fields.items():
        setattr(record, name, value.encode() if isinstance(value, str) else value)
    return record


def parameter(name, value):
    if isinstance(value, str):
        return Parameter(name.encode(), value.encode())
    return Parameter(name.encode(), None, np.size(value), tuple(np.ravel(value)))


def request(op, instance=None, **arguments):
    arrays = {n: value for n, value in arguments.items() if isinstance(value, Tensor | np.ndarray)}
    others = [parameter(name, value) for name, value in arguments.items() if name not in arrays]
    record = Request(ctypes.sizeof(Request), len(others), op.encode(), (Parameter * 12)(*others))
    record.instance = instance and instance.encode()
    record.operands = tuple(Operand(n.encode(), operand(value)) for n, value in arrays.items())
    record.arrays = arrays  # keeps them alive
    return record


def entry(record, name):
    return f"request_{name}" if isinstance(record, Request) else name


class Runtime:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))
        self.library.ck_last_error.restype = POINTER(LastError)

    def invoke(self, name, *arguments):
        if getattr(self.library, f"ck_{name}")(*arguments) != Status.OK:
            raise Failure(copied(self.library.ck_last_error().contents))

    def result(self, name, kind, *arguments):
        value = kind()
        self.invoke(name, *arguments, byref(value))
        return value

    def text(self, name):
        function = getattr(self.library, f"ck_{name}")
        function.restype = c_char_p
        return function().decode()

    def run(self, record):
        self.invoke(entry(record, "run"), byref(record))

    def choose(self, record):
        found = self.result(entry(record, "choose"), POINTER(Instance), byref(record))
        instance = copied(found.contents)
        instance.target = instance.pack.contents.target.decode()
        return instance

    def describe(self, record):
        return self.result(entry(record, "describe"), c_char_p, byref(record)).value.decode()

    def infer(self, record, name=None):
        if isinstance(record, Request):
            result = self.result("request_result", Tensor, byref(record), name and name.encode())
        else:
            result = self.result("infer_result", Tensor, byref(record))
        return Dtype(result.dtype).name, result.shape[: result.rank], result.strides[: result.rank]

    def device(self, device):
        return copied(self.result("get_device", POINTER(DeviceInfo), device).contents)

    def packs(self, device=None):
        packs, count = POINTER(POINTER(Pack))(), c_size_t()
        leading = ("packs",) if device is None else ("device_packs", device)
        self.invoke(*leading, byref(packs), byref(count))
        assert not packs[count.value]
        return [copied(packs[i].contents) for i in range(count.value)]

"""Matrix, convolution and row kernels for the CPU and for AMD and NVIDIA GPUs.

Every op takes NumPy, PyTorch, CuPy and JAX arrays, or any other array with DLPack, and returns an
array of the kind of its first input. These arguments mean the same in all of them:

out
    An array to write, of the result's shape, with any strides. It is returned.
device
    "cpu", "hip:0" or "cuda:0". Host arrays are copied there, and the result is brought back.
    Without it, an op runs where its arrays are.
instance
    The id of the kernel to run, or a record from `instances()`, in place of dispatch's choice.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING

from ck_kernels import ops
from ck_kernels._devices import Device, devices
from ck_kernels._errors import (
    ArgumentError,
    DeviceError,
    DtypeError,
    Error,
    NotBuiltError,
    PackError,
    UnsupportedError,
)
from ck_kernels._functions import installed as _installed
from ck_kernels._functions.generated import *
from ck_kernels._functions.matmul import batched_gemm, gemm
from ck_kernels._installation import get_cmake_dir, get_include
from ck_kernels._inventory import BuildInfo, Instance, build_info, has, instances
from ck_kernels._runtime import set_tuning_file

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "BuildInfo",
    "Device",
    "DeviceError",
    "DtypeError",
    "Error",
    "Instance",
    "NotBuiltError",
    "PackError",
    "UnsupportedError",
    "batched_gemm",
    "build_info",
    "devices",
    "gemm",
    "get_cmake_dir",
    "get_include",
    "has",
    "instances",
    "ops",
    "set_tuning_file",
]
# derived: functions
__all__ += [
    "attention",
    "avg_pool",
    "batched_gemm_multi_d",
    "batchnorm",
    "conv_bwd_data",
    "conv_bwd_weight",
    "conv_fwd",
    "conv_fwd_quant",
    "convert",
    "elementwise",
    "gemm_add_add_layernorm",
    "gemm_bias_add_reduce",
    "gemm_multi_d",
    "gemm_quant",
    "gemm_reduce",
    "groupnorm",
    "layernorm",
    "max_pool",
    "normalize",
    "reduce",
    "rmsnorm",
    "rotary",
    "softmax",
]
# end derived

if not TYPE_CHECKING:  # which would take any misspelt name for an op

    def __getattr__(name: str) -> object:
        return _installed.function(name, __name__, vars(ops))

"""Written for release 0.1.0. Do not edit: it must keep working."""

import sys
from pathlib import Path

import numpy as np
import pytest

import ck_kernels as ck

a = np.array([[1, 2], [3, 4]], np.float32)
b = a + 4
d = np.array([[-20, 1], [2, 3]], np.float32)
c = a @ b


def same(result, expected):
    np.testing.assert_allclose(result, expected, atol=2e-3)


def products():
    out = np.empty_like(a)
    assert ck.gemm(a, b, out) is out
    same(out, c)
    same(ck.gemm(a=a, b=b.T, out=None, out_dtype="fp32", device="cpu"), a @ b.T)
    same(ck.gemm(a, b[0]), a @ b[0])
    same(ck.batched_gemm(a=a[None], b=b, out=None), c[None])
    same(ck.gemm_multi_d(a, b, d[0]), c + d[0])
    same(ck.gemm_multi_d(a, b, d0=d, d1=d), c + 2 * d)
    same(ck.gemm_multi_d(a, b, d, epilogue="bias_relu"), np.maximum(c + d, 0))
    same(ck.gemm_multi_d(a, b, d, d, epilogue="add_add_fastgelu"), np.maximum(c + 2 * d, 0))
    same(ck.batched_gemm_multi_d(a[None], b, d, alpha=2, beta=-1), (2 * c - d)[None])
    result, mean, mean_square = ck.gemm_reduce(a, b)
    same([*result, mean, mean_square], [*c, c.mean(1), (c * c).mean(1)])
    ck.gemm_bias_add_reduce(a, b, bias=a[0], d=d, out=(result, mean, mean_square))
    same(mean, (c + a[0] + d).mean(1))
    same(
        ck.gemm_add_add_layernorm(a, b, d0=d, d1=d, gamma=b[0], beta=a[0], eps=1e-9), [[-4, 8]] * 2
    )
    small = a.astype(np.int8), b.astype(np.int8)
    assert ck.gemm(*small).dtype == np.int32
    bias = np.array([-30, 0], np.int32)
    same(
        ck.gemm_quant(*small, scale=3, bias=bias, zero_point=-10, relu=True), [[-10, 56], [29, 127]]
    )


def convolutions():
    for ones in ((1, 1), (1, 1, 1), (1, 1, 1, 1)):
        x, w, dy = a.reshape(*ones, 4), b[0].reshape(*ones, 2), a[0].reshape(*ones, 2)
        same(ck.conv_fwd(x, w, None, 2, 0, 1, 1).ravel(), [17, 39])
        same(ck.conv_fwd(x=x, w=w, bias=d[0, :1], stride=2, relu=True).ravel(), [0, 19])
        same(ck.conv_bwd_data(dy=dy, w=w, input_shape=x.shape, stride=2).ravel(), [5, 6, 10, 12])
        same(ck.conv_bwd_weight(x=x, dy=dy, weight_shape=w.shape, stride=2).ravel(), [7, 10])
    x, w = a.reshape(1, 1, 4), b[0].reshape(1, 1, 2)
    same(ck.conv_fwd(x, w, padding=1, dilation=(2,), groups=1).ravel(), [12, 23, 34, 15])
    x, w = (array.astype(np.int8)[None, None] for array in (a, b))
    same(ck.conv_fwd_quant(x, w, scale=0.5, bias=np.array([2], np.int32), zero_point=1), 37)


def rows():
    for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum"):
        same(ck.elementwise(name, a, b), getattr(np, name)(a, b))
    for name in ("copy", "negative", "abs", "tanh", "exp", "sqrt"):
        same(ck.elementwise(function=name, x=a), getattr(np, name)(a))
    for name, first in (("relu", 1), ("gelu", 0.8412), ("sigmoid", 0.7311)):
        same(ck.elementwise(name, a)[0, 0], first)
    same(ck.elementwise("add", a, y=2), a + 2)
    same(ck.reduce(a), 10)
    for name in ("sum", "mean", "max", "min"):
        same(ck.reduce(x=a, reduction=name, axis=1, keepdims=True), getattr(a, name)(1)[:, None])
    same(ck.softmax(x=a, axis=0), np.exp(a) / np.exp(a).sum(0))
    same(ck.layernorm(x=a, gamma=b[0], beta=a[0], eps=1e-9), [[-4, 8]] * 2)
    same(ck.normalize(x=a, mean=a[0], mean_square=2 * a[0] ** 2, eps=1e-9), [[0, 1], [0.5, 1]])


def installation():
    info = ck.build_info()
    assert {"version", "commit", "digest", "dtypes", "gpu_targets", "ops"} <= set(info)
    assert (info["version"], "cpu" in info["gpu_targets"]) == (ck.__version__, True)
    assert ck.has("gemm", "fp32", target="cpu")
    assert not ck.has("gemm", "fp32", target="gfx11")
    instance = ck.instances(op="gemm", dtype="fp32", target="cpu")[0]
    assert isinstance(instance, ck.Instance)
    assert (instance.op, instance.dtypes, instance.output) == ("gemm", ("fp32", "fp32"), "fp32")
    assert (instance.family, instance.epilogue, instance.target) == ("simd", "none", "cpu")
    assert instance.layout in instance.id
    assert instance.tile in instance.symbol
    assert instance.unit
    assert instance.parameters
    same(ck.gemm(a, b, instance="gemm_fp32_mk_kn_simd_wide"), c)
    cpu = ck.devices()[0]
    assert isinstance(cpu, ck.Device)
    assert (cpu.label, cpu.architecture, cpu.memory_bytes, *cpu.targets) == ("cpu", "cpu", 0, "cpu")
    assert cpu.name
    assert cpu.compute_units > 0
    assert Path(ck.get_include(), "ck/ck.h").is_file()
    assert Path(ck.get_cmake_dir(), "ck_kernels-config.cmake").is_file()


def errors():
    with pytest.raises(ck.ArgumentError):
        ck.gemm(a, b[:1])
    with pytest.raises(ck.DtypeError):
        ck.elementwise("add", a, b.astype(np.int8))
    with pytest.raises(ck.DeviceError):
        ck.gemm(a, b, device="hip:99")
    with pytest.raises(ck.NotBuiltError) as caught:
        ck.gemm(a, b, instance="no_such_instance")
    assert (caught.value.reason, caught.value.command) == ("not_possible", None)
    assert issubclass(ck.UnsupportedError, ck.ArgumentError)
    assert issubclass(ck.ArgumentError, ValueError)
    assert issubclass(ck.PackError, ck.Error)


if len(sys.argv) > 1:
    ck.set_tuning_file(sys.argv[1])
for part in (products, convolutions, rows, installation, errors):
    part()
print("ok")

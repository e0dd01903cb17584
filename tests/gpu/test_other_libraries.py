"""CuPy, JAX, other DLPack arrays and mixtures of them on the GPU."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from buildcfg import reference
from tests.gpu.test_torch import DELAY_CYCLES
from tests.loader.producers import Producer
from tests.ops.samples import integers

pytestmark = pytest.mark.gpu

A, B = integers(70, 40, dtype=np.float16), integers(40, 50, dtype=np.float16)
PRODUCT = A @ B


def delay_cupy(cupy):
    """Keeps CuPy's current stream busy."""
    source = """extern "C" __global__ void spin(long long cycles) {
        for (const long long start = clock64(); clock64() - start < cycles;) {}
    }"""
    cupy.RawKernel(source, "spin")((1,), (1,), (np.int64(DELAY_CYCLES),))


def test_cupy_arrays(ck, cupy):
    a, b = cupy.asarray(A), cupy.asarray(B)
    for _ in range(2):
        result = ck.gemm(a, b)
        assert isinstance(result, cupy.ndarray)
        assert_array_equal(result.get(), PRODUCT, strict=True)
    assert_array_equal(ck.gemm(a[::-1], b[:, ::-1]).get(), PRODUCT[::-1, ::-1])
    assert_array_equal(ck.gemm(a[:, :0], b[:0]).get(), np.zeros_like(PRODUCT))
    assert_array_equal(ck.elementwise("add", a, 2).get(), A + 2)


def test_cupy_channels_last(ck, cupy):
    x, w = integers(2, 5, 5, 8, dtype=np.float16), integers(8, 3, 3, 8, dtype=np.float16)
    result = ck.conv_fwd(*(cupy.asarray(each).transpose(0, 3, 1, 2) for each in (x, w)))
    assert result.transpose(0, 2, 3, 1).flags.c_contiguous
    arrays = (each.transpose(0, 3, 1, 2) for each in (x, w))
    assert_array_equal(result.get(), reference("conv_fwd")(*arrays))


def test_cupy_arrays_at_odd_addresses(ck, cupy):
    def odd(values):
        array = cupy.ndarray(values.shape, values.dtype, cupy.cuda.alloc(values.nbytes + 1) + 1)
        array.set(values)
        return array

    out = odd(np.zeros_like(PRODUCT))
    ck.gemm(odd(A), cupy.asarray(B), out)
    assert_array_equal(out.get(), PRODUCT)


def test_calls_follow_cupys_current_stream(ck, cupy):
    values, a, b = cupy.asarray(A), cupy.zeros(A.shape, A.dtype), cupy.asarray(B)
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    for stream in streams:
        cupy.cuda.Device().synchronize()
        with stream:
            delay_cupy(cupy)
            a[...] = values
            result = ck.gemm(a, b).copy()
            a.fill(0)
        stream.synchronize()
        assert_array_equal(result.get(), PRODUCT)


def test_two_libraries_on_their_own_streams(ck, cupy, torch):
    a, values, b = torch.from_numpy(A).cuda(), cupy.asarray(B), cupy.zeros(B.shape, B.dtype)
    out = cupy.zeros(PRODUCT.shape, PRODUCT.dtype)
    for _ in range(2):  # the first round compiles CuPy's kernels, which would hide a race
        b.fill(0)
        out.fill(0)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
            delay_cupy(cupy)
            b[...] = values
            torch.cuda._sleep(DELAY_CYCLES // 2)
            assert_array_equal(ck.gemm(a, b).cpu().numpy(), PRODUCT)
            torch.cuda._sleep(DELAY_CYCLES)
            ck.gemm(a, b, out)
            assert_array_equal(out.get(), PRODUCT)


def test_an_unknown_dlpack_array_is_awaited(ck, torch):
    values, b = torch.from_numpy(A).cuda(), torch.from_numpy(B).cuda()
    for _ in range(2):
        a = torch.zeros_like(values)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(DELAY_CYCLES)
            a.copy_(values)
            result = torch.from_dlpack(ck.gemm(Producer(a), Producer(b)))
            assert result.device == a.device
            assert_array_equal(result.cpu().numpy(), PRODUCT)


def test_jax_arrays(ck, jax):
    a, b = jax.numpy.asarray(A), jax.numpy.asarray(B)
    result = ck.gemm(a, b)
    gc.collect()
    assert isinstance(result, jax.Array)
    assert result.devices() == a.devices()
    assert_array_equal(np.asarray(result + 1), PRODUCT + 1, strict=True)
    assert_array_equal(np.asarray(ck.elementwise("add", a, 2)), A + 2)
    assert float(ck.reduce(a, "max")) == A.max()
    assert ck.gemm(a[:0], b).shape == (0, 50)
    with pytest.raises(ck.ArgumentError, match="out is read-only"):
        ck.gemm(a, b, result)


def test_a_jax_array_that_is_still_being_computed(ck, jax):
    def slowly(x):
        return jax.lax.fori_loop(0, 2001, lambda _, value: jax.numpy.flip(value), x)

    compiled, b = jax.jit(slowly), jax.numpy.asarray(B)
    for values in (A, -A):
        result = ck.gemm(compiled(jax.numpy.asarray(values)), b)
        assert_array_equal(np.asarray(result), np.flip(values) @ B)


def test_numpy_arrays_from_many_threads(ck, gpu):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda shift: ck.gemm(np.roll(A, shift, 0), B, device=gpu), range(32))
        for shift, result in enumerate(results):
            assert_array_equal(result, np.roll(PRODUCT, shift, 0))

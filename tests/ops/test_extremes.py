"""Values at the edge of a type, and inputs whose elements overlap."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from buildcfg import reference
from tests.ops.samples import BINARY, integers

INF, NAN = np.inf, np.nan
HALVES = [np.float16, ml_dtypes.bfloat16]
FLOATS = [np.float64, np.float32, *HALVES]
LARGEST, SMALLEST = 2**31 - 1, -(2**31)


@pytest.mark.parametrize("op", ["gemm_multi_d", "batched_gemm_multi_d"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_factor_of_zero_drops_its_term(ck, device, op, dtype):
    ones, bad = np.ones((2, 2), dtype), np.array([[NAN, INF], [-INF, NAN]], dtype)
    for a, d, alpha, beta, expected in [
        (ones, bad, 1, 0, 2),
        (bad, ones, 0, 3, 3),
        (bad, bad, -0.0, -0.0, 0),
        (ones, bad * dtype(NAN), 1, 1e-60, NAN),
    ]:
        result = getattr(ck, op)(a, ones, d, alpha=alpha, beta=beta, device=device)
        assert_array_equal(np.float64(result), np.full((2, 2), expected))


@pytest.mark.parametrize("length", [4, 301, 20_000])
@pytest.mark.parametrize(
    ("dtype", "center"),
    [(np.float32, 40_000), (np.float32, 1e7), (np.float16, 2000), (ml_dtypes.bfloat16, 250)],
)
def test_gemm_add_add_layernorm_does_not_cancel(ck, device, dtype, center, length):
    a, b = np.array([[center], [-center]], dtype), np.ones((1, length), dtype)
    d0 = (np.arange(length) % 4).astype(dtype)
    result = ck.gemm_add_add_layernorm(a, b, d0, np.zeros(1, dtype), device=device)
    expected = reference("layernorm")([d0, d0])
    assert_allclose(np.float64(result), expected, atol=4 * float(ml_dtypes.finfo(dtype).eps))


@pytest.mark.parametrize("length", [3, 2056])
@pytest.mark.parametrize("number", [100_000, 1e-8, 2049.0, 257.0])
@pytest.mark.parametrize("dtype", HALVES)
def test_a_number_is_not_rounded_to_the_type_of_the_array(ck, device, dtype, number, length):
    x = np.resize(np.array([60_000, 1000, -2048, 256], dtype), length)
    for function in BINARY:
        with np.errstate(over="ignore"):
            expected = getattr(np, function)(np.float32(x), np.float32(number)).astype(dtype)
        result = ck.elementwise(function, x, number, device=device)
        assert_array_equal(result, expected, strict=True)


def test_a_number_keeps_fp64_and_is_not_remembered(ck, device):
    x = np.float64(integers(5, 3)).T
    for number in (0.1, 1e300, -0.0, NAN):
        assert_array_equal(ck.elementwise("multiply", x, number, device=device), x * number)


def test_scalars_are_not_rounded_to_the_type_of_the_array(ck, device):
    a, d = np.float16([[2**-7]]), np.float16([60_000])
    result = ck.gemm_multi_d(a, a, d, alpha=2**20, beta=2**-26 * 1000, device=device)
    assert_array_equal(result, [[np.float16(64 + 60_000_000 / 2**26)]])
    x = np.float16([-1000, 1000])
    assert_allclose(ck.layernorm(x, eps=3e6, device=device), [-0.5, 0.5])
    assert_array_equal(ck.layernorm(x * 0, eps=1e-12, device=device), [0, 0])


def test_requantization_adds_its_bias_without_overflow(ck, device):
    a, b = np.full((1, 4), 127, np.int8), np.tile(np.int8([127, -127]), (4, 1))
    bias = np.int32([LARGEST, SMALLEST])
    image, weights = a.reshape(1, 4, 1, 1), b.T.reshape(2, 4, 1, 1)
    for scale, expected in [(1e-7, [127, -128]), (1e-8, [21, -21]), (np.float32([NAN]), [0, 0])]:
        assert_array_equal(ck.gemm_quant(a, b, scale, bias, device=device)[0], expected)
        result = ck.conv_fwd_quant(image, weights, scale, bias, device=device)
        assert_array_equal(result.ravel(), expected)


def test_int8_epilogues_saturate(ck, device):
    a, b, d = np.int8([[100]]), np.int8([[100, -100]]), np.int32([LARGEST, SMALLEST])
    image, weights = a.reshape(1, 1, 1), b.reshape(2, 1, 1)
    for result, expected in [
        (ck.gemm_multi_d(a, b, d, device=device), d),
        (ck.gemm_multi_d(a, b, d, epilogue="bias_relu", device=device), [LARGEST, 0]),
        (ck.batched_gemm_multi_d(a, b, d, d, device=device), d),
        (ck.gemm_multi_d(a, b, d, ~d, device=device), [9999, -10_001]),
        (ck.conv_fwd(image, weights, d, device=device), d),
        (ck.conv_bwd_data(image, b[..., None], (1, 2, 1), bias=d, device=device), d),
    ]:
        assert_array_equal(result.ravel(), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_activations_reach_their_limits(ck, device, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    x, zero = np.array([-INF, -largest, largest, INF, NAN], dtype), np.zeros((1, 1), dtype)
    b, ramp = np.zeros((1, 5), dtype), [0, 0, largest, INF, NAN]
    for result, expected in [
        (ck.elementwise("gelu", x, device=device), ramp),
        (ck.elementwise("relu", x, device=device), ramp),
        (ck.elementwise("sigmoid", x, device=device), [0, 0, 1, 1, NAN]),
        (ck.elementwise("tanh", x, device=device), [-1, -1, 1, 1, NAN]),
        (ck.elementwise("exp", x, device=device), [0, 0, INF, INF, NAN]),
        (ck.gemm_multi_d(zero, b, x, zero, epilogue="add_add_fastgelu", device=device), ramp),
        (ck.gemm_multi_d(zero, b, x, epilogue="bias_relu", device=device), ramp),
    ]:
        assert_allclose(np.float64(result).ravel(), expected, rtol=3e-7)


@pytest.mark.parametrize("step", [1, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_inputs_may_be_sliding_windows(ck, device, dtype, step):
    w = sliding_window_view(integers(32 + 31 * step, dtype=dtype), 32)[::step]
    image, filters = w[None], w[:4, :, None]
    for op, *arrays in [
        (ck.gemm, w, w),
        (ck.gemm, w.T, w[::-1].T),
        (ck.batched_gemm, sliding_window_view(w, 8, axis=0), w[:8]),
        (ck.gemm_multi_d, w, w.T, w, w.T),
        (ck.conv_fwd, image, filters),
        (ck.conv_fwd, image.transpose(0, 2, 1), filters),
        (lambda *both, **where: ck.elementwise("add", *both, **where), w, w.T),
        (lambda x, **where: ck.reduce(x, "sum", 0, **where), w),
    ]:
        expected = op(*map(np.ascontiguousarray, arrays), device=device)
        assert_array_equal(op(*arrays, device=device), expected)
    assert_allclose(ck.softmax(w, device=device), reference("softmax")(w), atol=1e-3)

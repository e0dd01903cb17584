import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from buildcfg import reference
from tests.ops.samples import REARRANGEMENTS, integers


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 7), (7, 3)),
        ((7,), (7, 3)),
        ((5, 7), (7,)),
        ((7,), (7,)),
        ((7,), (2, 7, 3)),
        ((2, 5, 7), (7,)),
        ((2, 5, 7), (7, 3)),
        ((2, 1, 5, 7), (3, 7, 3)),
        ((2, 1, 3, 1, 5, 7), (2, 1, 2, 7, 3)),
        ((0, 7), (7, 3)),
        ((5, 0), (0, 3)),
        ((5, 7), (7, 0)),
        ((0, 5, 7), (7, 3)),
    ],
)
def test_shapes_are_those_of_matmul(ck, device, left, right):
    a, b = integers(*left), integers(*right, seed=1)
    expected = np.asarray(a @ b)
    for _ in range(2):  # the second call takes the fast path
        assert_array_equal(ck.gemm(a, b, device=device), expected, strict=True)
        out = np.full_like(expected, np.nan)
        assert ck.gemm(a, b, out, device=device) is out
        assert_array_equal(out, expected)


@pytest.mark.parametrize("operand", ["a", "b", "out"])
@pytest.mark.parametrize("how", REARRANGEMENTS)
def test_any_memory_layout_gives_the_same_product(ck, device, operand, how):
    arrays = {"a": integers(9, 17), "b": integers(17, 6), "out": np.zeros((9, 6), np.float32)}
    expected = arrays["a"] @ arrays["b"]
    arrays[operand] = REARRANGEMENTS[how](arrays[operand])
    assert_array_equal(ck.gemm(**arrays, device=device), expected)


def test_stride_zero_is_a_broadcast(ck, device):
    a, b = np.broadcast_to(integers(17), (9, 17)), np.broadcast_to(integers(17, 1), (17, 6))
    assert_array_equal(ck.gemm(a, b, device=device), a @ b)


def test_an_axis_of_length_one_may_have_any_stride(ck, device):
    a = np.lib.stride_tricks.as_strided(integers(8), (1, 8), (-12345, 4))
    b = np.lib.stride_tricks.as_strided(integers(8, seed=1), (8, 1), (4, 7))
    assert_array_equal(ck.gemm(a, b, device=device), a.copy() @ b.copy())


@pytest.mark.parametrize("columns", [slice(1, 7), slice(20, 26)])
def test_out_may_be_a_slice_of_a_wider_array(ck, device, columns):
    for width in (8, 40)[columns.stop > 8 :]:
        a, b, wide = integers(9, 17), integers(17, 6), np.full((9, width), 0.5, np.float32)
        expected = wide.copy()
        expected[:, columns] = a @ b
        ck.gemm(a, b, wide[:, columns], device=device)
        assert_array_equal(wide, expected)


def test_int8_gives_int32_without_wrapping(ck, device):
    a = np.full((3, 1000), -128, np.int8)
    expected = np.full((3, 3), 128 * 128 * 1000, np.int32)
    assert_array_equal(ck.gemm(a, a.T, device=device), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_types_are_summed_in_fp32(ck, device, dtype):
    ones = np.ones((2, 8192), dtype)
    expected = np.full((2, 2), 8192, dtype)
    assert_array_equal(ck.gemm(ones, ones.T, device=device), expected, strict=True)


def test_fp8_gives_fp16_or_the_type_asked_for(ck, device):
    fnuz = any(i.target.startswith("gfx942") for i in ck.instances("gemm", "fp8", device))
    a = integers(4, 16, dtype=ml_dtypes.float8_e4m3fnuz if fnuz else ml_dtypes.float8_e4m3fn)
    expected = a.astype(np.float32) @ a.astype(np.float32).T
    assert_array_equal(ck.gemm(a, a.T, device=device), expected.astype(np.float16), strict=True)
    result = ck.gemm(a, a.T, out_dtype="bf16", device=device)
    assert_array_equal(result, expected.astype(ml_dtypes.bfloat16), strict=True)


def test_nan_and_infinity_reach_only_their_own_rows(ck, device):
    a, b = np.ones((4, 5), np.float32), np.ones((5, 3), np.float32)
    a[1, 4], a[2, 0] = np.nan, np.inf
    expected = np.repeat([[5], [np.nan], [np.inf], [5]], 3, axis=1)
    assert_array_equal(ck.gemm(a, b, device=device), expected)


def test_the_default_epilogue_uses_the_arguments_given(ck, device):
    a, b, d0, d1 = integers(5, 7), integers(7, 3), integers(3), integers(5, 1)
    assert_array_equal(ck.gemm_multi_d(a, b, d0, device=device), a @ b + d0)
    assert_array_equal(ck.gemm_multi_d(a, b, d0, d1, device=device), a @ b + d0 + d1)
    for alpha in (2, 3):
        result = ck.gemm_multi_d(a, b, d0, alpha=alpha, beta=-1, device=device)
        assert_array_equal(result, alpha * (a @ b) - d0)


def test_fused_ops_take_a_transposed_a_and_an_empty_sum(ck, device):
    a, b, bias = integers(7, 5).T, integers(7, 3), integers(3)
    assert_array_equal(ck.gemm_multi_d(a, b, bias, device=device), a @ b + bias)
    result = ck.gemm_multi_d(a[:, :0], b[:0], bias, epilogue="bias_relu", device=device)
    assert_array_equal(result, np.broadcast_to(np.maximum(bias, 0), (5, 3)))


def test_int8_bilinear_saturates(ck, device):
    a, b, d = np.int8([[100], [-100]]), np.int8([[100]]), np.int32([0])
    result = ck.gemm_multi_d(a, b, d, alpha=1e6, device=device)
    assert_array_equal(result, [[2**31 - 1], [-(2**31)]])


def test_statistics_are_returned_or_written(ck, device):
    a, b = integers(5, 7, dtype=np.float16), integers(7, 4, dtype=np.float16)
    expected = (a @ b).astype(np.float32)
    own_mean = np.empty(5, np.float32)
    for out in (None, None, (None, own_mean, None)):
        product, mean, mean_square = ck.gemm_reduce(a, b, out=out, device=device)
        assert_array_equal(product, a @ b, strict=True)
        assert_array_equal(mean, expected.mean(1), strict=True)
        assert_array_equal(mean_square, (expected**2).mean(1), strict=True)
    assert mean is own_mean


def test_gemm_add_add_layernorm_is_its_two_parts(ck, device):
    a, b, d0, d1 = integers(70, 33), integers(33, 150), integers(150), integers(70, 150)
    gamma, beta = integers(150, seed=1), integers(150, seed=2)
    result = ck.gemm_add_add_layernorm(a, b, d0, d1, gamma, beta, 0.5, device=device)
    expected = reference("layernorm")(a @ b + d0 + d1, eps=0.5) * gamma + beta
    assert_allclose(result, expected, atol=1e-5)
    parts = ck.gemm_bias_add_reduce(a, b, d0, d1, device=device)
    assert_allclose(result, ck.normalize(*parts, gamma, beta, 0.5, device=device), atol=1e-5)


def test_requantization_rounds_to_even_and_clamps(ck, device):
    a, b = np.int8([[1], [3], [5], [-3], [127], [-128]]), np.int8([[1, 100]])
    result = ck.gemm_quant(a, b, 0.5, zero_point=10, device=device)
    expected = np.int8([[10, 60], [12, 127], [12, 127], [8, -128], [74, 127], [-54, -128]])
    assert_array_equal(result, expected, strict=True)
    result = ck.gemm_quant(a, b, np.float32([0.5, 0]), zero_point=10, relu=True, device=device)
    assert_array_equal(result.T, [[10, 12, 12, 10, 74, 10], [10] * 6])

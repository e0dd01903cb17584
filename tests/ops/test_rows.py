import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from buildcfg import reference
from tests.ops.samples import BINARY, REARRANGEMENTS, REDUCTIONS, UNARY, integers

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 5), (5,)), ((4, 1), (1, 5)), ((5,), (2, 3, 1)), ((), ()), ((3,), ()), ((0, 5), (5,))],
)
def test_elementwise_broadcasts(ck, device, left, right):
    x, y = np.asarray(integers(*left)), np.asarray(integers(*right, seed=1))
    result = ck.elementwise("subtract", x, y, device=device)
    assert_array_equal(result, np.asarray(x - y), strict=True)


@pytest.mark.parametrize("number", [3, 3.0, np.float64(3), np.float16(3)])
def test_y_may_be_a_number(ck, device, number):
    x = integers(4, 5, dtype=np.float16)
    assert_array_equal(ck.elementwise("multiply", x, number, device=device), x * 3, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", BINARY + UNARY)
def test_special_values_follow_numpy(ck, device, function, dtype):
    values = np.array([NAN, INF, -INF, 0, 1, -1, 1000, -1000], dtype)
    arrays = [values[:, None], values] if function in BINARY else [values]
    with np.errstate(all="ignore"):
        expected = reference("elementwise")(function, *arrays)
    if function == "gelu":
        expected[values == -INF] = 0  # the limit, where the formula has zero times infinity
    result = ck.elementwise(function, *arrays, device=device)
    assert_allclose(result, expected, rtol=8 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (-1, 1), ()])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_reduce_follows_numpy(ck, device, reduction, axis, keepdims):
    x = integers(4, 2, 8)
    expected = np.asarray(getattr(np, reduction)(x, axis, keepdims=keepdims))
    result = ck.reduce(x, reduction, axis, keepdims, device=device)
    assert_array_equal(result, expected, strict=True)


def test_reducing_nothing(ck, device):
    assert_array_equal(ck.reduce(integers(3, 0), "sum", 1, device=device), [0, 0, 0])
    assert_array_equal(ck.reduce(integers(3, 0), "mean", 1, device=device), [NAN] * 3)
    assert ck.reduce(integers(0, 3), "max", 1, device=device).shape == (0,)


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_reduce_passes_nan_and_infinity_on(ck, device, reduction):
    x = np.float32([[1] * 1024, [-INF] * 1024, [INF] * 1024])
    x[0, 777] = NAN
    assert_array_equal(ck.reduce(x, reduction, 1, device=device), [NAN, -INF, INF])


def test_a_long_sum_does_not_drift(ck, device):
    x = np.full(1 << 20, 0.1, np.float32)
    assert_allclose(ck.reduce(x, "mean", device=device), 0.1, rtol=1e-5)
    assert ck.reduce(np.ones(8192, np.float16), device=device) == 8192


@pytest.mark.parametrize("length", [4, 1001, 20_000])
def test_softmax_takes_large_values_and_masks(ck, device, length):
    x = np.full((4, length), -INF, np.float32)
    x[0, -2:], x[1, -2:], x[2, -1] = 3e38, -3e38, 1000
    expected = np.zeros_like(x)
    expected[:2, -2:], expected[2, -1], expected[3] = 0.5, 1, NAN
    assert_allclose(ck.softmax(x, device=device), expected, rtol=1e-6)


def test_layernorm_is_stable_far_from_zero(ck, device):
    x = integers(3, 512) + np.float32(1e4)
    expected = reference("layernorm")(x)
    assert_allclose(ck.layernorm(x, None, None, device=device), expected, atol=2e-3)


def test_a_constant_row_normalises_to_beta(ck, device):
    x, gamma, beta = np.full((2, 8), 3, np.float32), integers(8), integers(8, seed=1)
    assert_array_equal(ck.layernorm(x, gamma, beta, device=device), [beta, beta])
    # Rounding may leave the mean square below the square of the mean.
    mean, mean_square = np.float32([3, 3]), np.float32([9, 8.999])
    result = ck.normalize(x, mean, mean_square, gamma, beta, device=device)
    assert_array_equal(result, [beta, beta])


ROW_OPS = {
    "softmax": lambda ck, x, **options: ck.softmax(x, 1, **options),
    "layernorm": lambda ck, x, **options: ck.layernorm(x, **options),
    "elementwise": lambda ck, x, **options: ck.elementwise("add", x, x, **options),
}


@pytest.mark.parametrize("how", REARRANGEMENTS)
@pytest.mark.parametrize("op", ROW_OPS)
def test_any_memory_layout_gives_the_same_result_in_place_too(ck, device, op, how):
    expected = ROW_OPS[op](ck, integers(3, 5, 7), device=device)
    x = REARRANGEMENTS[how](integers(3, 5, 7))
    assert_allclose(ROW_OPS[op](ck, x, device=device), expected, atol=1e-6)
    assert ROW_OPS[op](ck, x, out=x, device=device) is x
    assert_allclose(x, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(0, 4, 2), (3, 0, 2), (3, 4, 0)])
@pytest.mark.parametrize("op", ROW_OPS)
def test_empty_arrays(ck, device, op, shape):
    assert ROW_OPS[op](ck, integers(*shape), device=device).shape == shape

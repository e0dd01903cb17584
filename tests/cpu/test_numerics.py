"""What the CPU's way of summing, packing and holding rows could get wrong."""

import numpy as np
import pytest

from buildcfg import reference


@pytest.mark.parametrize("tile", ["wide", "flat", "dot"])
@pytest.mark.parametrize("k", [4095, 140_001])
def test_int8_sums_are_exact_past_fp32_and_wrap_as_int32(ck, tile, k):
    a = np.repeat(np.int8([[-128], [127], [-127]]), k, 1)
    (instance,) = (
        each
        for each in ck.instances("gemm", "int8")
        if (each.dtypes[0], each.layout, each.tile) == ("int8", "mk_nk", tile)
    )
    expected = (np.int64(a) @ np.int64(a.T)).astype(np.int32)
    np.testing.assert_array_equal(ck.gemm(a, a.T, instance=instance), expected)


def test_nan_left_in_scratch_memory_reaches_no_later_result(ck):
    for m, n, k in [(5, 7, 3), (1, 33, 45), (33, 1, 45), (2, 3, 8195)]:
        poison = np.full((120, 600), np.nan, np.float32)
        ck.gemm(poison, poison.T)
        assert (ck.gemm(np.ones((m, k), np.float32), np.ones((k, n), np.float32)) == k).all()


def test_strided_backward_data_multiplies_no_inserted_zero(ck):
    """Zero times infinity would give NaN at the positions that the infinite tap never meets."""
    w = np.float32([[[1, np.inf]]])
    dx = ck.conv_bwd_data(np.ones((1, 1, 40), np.float32), w, (1, 1, 80), stride=2)
    np.testing.assert_array_equal(dx[0, 0], np.tile(w[0, 0], 40))


@pytest.mark.parametrize("value", [3e38, 1e-45, np.inf])
def test_the_mean_of_fp32_rows_neither_overflows_nor_underflows(ck, value):
    x = np.full((3, 777), value, np.float32)
    np.testing.assert_array_equal(ck.reduce(x, "mean", 1), x[:, 0])


@pytest.mark.parametrize("length", [5, 1000, 70_000])
def test_softmax_in_place_with_whole_segments_masked(ck, length):
    x = np.random.default_rng(0).uniform(9990, 10_000, (4, length)).astype(np.float32)
    x[0, :-1] = x[1, 1:] = x[2] = -np.inf
    with np.errstate(invalid="ignore"):
        expected = reference("softmax")(x)
    np.testing.assert_allclose(ck.softmax(x, out=x), expected, rtol=1e-6)


@pytest.mark.parametrize("length", [7, 1000, 70_000])
@pytest.mark.parametrize(("center", "spread"), [(1e6, 1), (0, 1e30)])
def test_layernorm_neither_cancels_nor_overflows(ck, length, center, spread):
    x = np.random.default_rng(0).normal(center, spread, (3, length)).astype(np.float32)
    expected = reference("layernorm")(x)
    np.testing.assert_allclose(ck.layernorm(x, out=x), expected, atol=2e-6)


@pytest.mark.parametrize(("shape", "axis"), [((2**25,), 0), ((2**22, 8), 0)])
def test_long_sums_do_not_drift(ck, shape, axis):
    x = np.broadcast_to(np.float32(0.1), shape)
    np.testing.assert_array_equal(ck.reduce(x, "mean", axis), np.float32(0.1))


@pytest.mark.parametrize("reduction", ["max", "min"])
def test_nan_wins_a_reduction_from_any_lane(ck, reduction):
    x = np.ones((75, 75), np.float32)
    np.fill_diagonal(x, np.nan)
    for axis in (0, 1):
        assert np.isnan(ck.reduce(x, reduction, axis)).all()

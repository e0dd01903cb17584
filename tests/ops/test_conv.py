import numpy as np
import pytest
from numpy.testing import assert_array_equal

from buildcfg import reference
from tests.ops.samples import REARRANGEMENTS, integers

WINDOW = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2), "groups": 2}
X, W, Y = (2, 4, 7, 6), (6, 2, 3, 2), (2, 6, 4, 8)


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


@pytest.mark.parametrize("how", [*REARRANGEMENTS, "channels_last"])
def test_any_memory_layout_gives_the_same_results(ck, device, how):
    arrange = REARRANGEMENTS.get(how, channels_last)
    x, w, dy = integers(*X), integers(*W), integers(*Y)
    for name, first, second, shape in (
        ("conv_fwd", x, w, ()),
        ("conv_bwd_data", dy, w, (X,)),
        ("conv_bwd_weight", x, dy, (W,)),
    ):
        expected = reference(name)(first, second, *shape, **WINDOW)
        for other in (second, arrange(second)):
            result = getattr(ck, name)(arrange(first), other, *shape, **WINDOW, device=device)
            assert_array_equal(result, expected, err_msg=name)


def test_the_result_keeps_the_memory_format(ck, device):
    x, w = integers(*X), integers(*W)
    for _ in range(2):
        assert ck.conv_fwd(x, w, **WINDOW, device=device).flags.c_contiguous
        result = ck.conv_fwd(channels_last(x), w, **WINDOW, device=device)
        assert np.moveaxis(result, 1, -1).flags.c_contiguous


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_one_number_serves_every_axis(ck, device, dims):
    x, w = integers(2, 3, *[5] * dims), integers(4, 3, *[2] * dims)
    expected = reference("conv_fwd")(x, w, stride=2, padding=1)
    for two in (2, [2], np.int64(2), np.full(dims, 2)):
        assert_array_equal(ck.conv_fwd(x, w, None, two, 1, device=device), expected)


def test_a_bias_of_one_axis_is_for_the_channels(ck, device):
    x, w, bias = integers(1, 3, 3, 3), integers(3, 3, 1, 1), np.float32([10, -20, 30])
    expected = reference("conv_fwd")(x, w) + bias[:, None, None]
    assert_array_equal(ck.conv_fwd(x, w, bias, relu=True, device=device), np.maximum(expected, 0))


def test_positions_that_no_window_covers_get_only_the_bias(ck, device):
    dy, w, bias = np.float32([[[1, 2]]]), np.float32([[[5]]]), np.float32([7])
    result = ck.conv_bwd_data(dy, w, (1, 1, 6), stride=3, bias=bias, device=device)
    assert_array_equal(result, [[[12, 7, 7, 17, 7, 7]]])


def test_padding_may_be_wider_than_the_filter(ck, device):
    result = ck.conv_fwd(np.float32([[[2]]]), np.float32([[[3]]]), padding=2, device=device)
    assert_array_equal(result, [[[0, 0, 6, 0, 0]]])


def test_an_empty_batch(ck, device):
    x, w, dy = integers(0, *X[1:]), integers(*W), integers(0, *Y[1:])
    assert ck.conv_fwd(x, w, **WINDOW, device=device).shape == dy.shape
    assert ck.conv_bwd_data(dy, w, x.shape, **WINDOW, device=device).shape == x.shape
    gradient = ck.conv_bwd_weight(x, dy, W, **WINDOW, out=np.ones(W, np.float32), device=device)
    assert_array_equal(gradient, np.zeros(W))


def test_broadcast_inputs(ck, device):
    x, w = np.broadcast_to(integers(4, 1, 6), X), np.broadcast_to(integers(3, 2), W)
    expected = reference("conv_fwd")(x, w, **WINDOW)
    assert_array_equal(ck.conv_fwd(x, w, **WINDOW, device=device), expected)


def test_results_repeat_bit_for_bit(ck, device):
    random = np.random.default_rng(0)
    x, dy = (random.standard_normal((4, 8, 24, 24), np.float32) for _ in range(2))
    first, *others = (ck.conv_bwd_weight(x, dy, (8, 8, 1, 1), device=device) for _ in range(3))
    for other in others:
        assert_array_equal(first, other)

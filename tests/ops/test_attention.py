"""What attention means at its edges. Its instances meet their reference in test_instances.py."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from buildcfg import reference
from tests.ops.samples import REARRANGEMENTS

INF, NAN = np.inf, np.nan


def normal(*shape, dtype=np.float16, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def check(ck, device, *arrays, **options):
    result = ck.attention(*arrays, **options, device=device)
    with np.errstate(all="ignore"):
        expected = reference("attention")(*arrays, **options)
    assert (result.shape, result.dtype) == (expected.shape, arrays[0].dtype)
    tolerance = max(4 * float(ml_dtypes.finfo(result.dtype).eps), 1e-5)
    assert_allclose(result.astype(float), expected, rtol=tolerance, atol=tolerance)
    return result


# Those of q, k and v, and of a mask.
SHAPES = [
    ((5, 8), (7, 8), (7, 3), (7,)),
    ((4, 5, 8), (2, 7, 8), (2, 7, 8), ()),
    ((2, 6, 3, 8), (2, 2, 4, 8), (2, 3, 4, 8), (2, 1, 1, 4)),
    ((2, 1, 3, 8), (1, 3, 4, 8), (1, 3, 4, 8), (3, 1)),
    ((2, 2, 3, 8), (4, 8), (4, 8), (2, 3, 4)),
    ((3, 8), (2, 2, 4, 8), (2, 4, 8), (3, 4)),
    ((2, 1, 2, 1, 3, 1), (2, 1, 1, 4, 1), (2, 1, 2, 1, 4, 1), (2, 1, 1, 3, 4)),
    ((1, 2, 0), (1, 3, 0), (1, 3, 8), (2, 3)),
    ((1, 2, 8), (1, 0, 8), (1, 0, 8), (2, 0)),
    ((1, 0, 8), (1, 3, 8), (1, 3, 8), (0, 3)),
    ((0, 2, 2, 8), (0, 1, 3, 8), (0, 1, 3, 8), (2, 3)),
]


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_axes_broadcast_or_are_absent_or_empty(ck, device, shapes):
    q, k, v, mask = (normal(*shape, seed=seed) for seed, shape in enumerate(shapes))
    check(ck, device, q, k, v, mask)
    check(ck, device, q, k, v, is_causal=True)


@pytest.mark.parametrize("shapes", SHAPES[:-4], ids=str)
def test_the_reference_is_pytorch(ck, shapes):
    from tests.ops.torch_reference import ORACLE

    q, k, v, mask = (normal(*s, dtype=float, seed=seed) for seed, s in enumerate(shapes))
    for options in ({"mask": mask}, {"mask": np.asarray(mask > 0)}, {"is_causal": True}):
        expected = ORACLE["attention"](q=q, k=k, v=v, scale=0.3, **options)
        assert_allclose(reference("attention")(q, k, v, scale=0.3, **options), expected, atol=1e-12)


@pytest.mark.parametrize("rearrange", REARRANGEMENTS.values(), ids=REARRANGEMENTS)
def test_any_strides(ck, device, rearrange):
    arrays = normal(2, 9, 16), normal(1, 11, 16), normal(1, 11, 24), normal(9, 11) > 0
    expected = ck.attention(*arrays, device=device)
    out = rearrange(np.zeros_like(expected))
    assert_array_equal(ck.attention(*map(rearrange, arrays), out=out, device=device), expected)


def test_the_result_keeps_the_heads_of_a_position_together(ck, device):
    q, k, v = normal(2, 5, 3, 4, 8).transpose(2, 0, 3, 1, 4)
    assert check(ck, device, q, k, v).transpose(0, 2, 1, 3).flags.c_contiguous


def test_a_cache_is_read_no_further_than_it_is_filled(ck, device):
    cache = np.full((2, 2, 400, 48), NAN, np.float16)
    cache[:, :, :300, :40] = normal(2, 2, 300, 40)
    q, (k, v) = normal(6, 1, 40), cache[:, :, :300, :40]
    assert_array_equal(check(ck, device, q, k, v), ck.attention(q, k, v, device=device))


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("keys", [6, 300])  # on a GPU, the second are split
def test_rows_that_are_wholly_masked(ck, device, dtype, keys):
    """Only -inf hides a key. The least finite number drowns the scores, so all weigh alike."""
    q, k, v = normal(3, 8, dtype=dtype), normal(keys, 8, dtype=dtype), normal(keys, 4, dtype=dtype)
    mask = np.array([[-INF], [ml_dtypes.finfo(dtype).min], [0]]).astype(dtype)
    result = check(ck, device, q, k, v, mask).astype(float)
    assert_array_equal(result[0], 0)
    assert_allclose(result[1], v.astype(float).mean(0), atol=0.01)
    assert_array_equal(check(ck, device, q, k, v, mask == 0)[:2].astype(float), 0)


@pytest.mark.parametrize("scale", [None, 0, -2, 1000])
def test_any_scale(ck, device, scale):
    check(ck, device, *normal(3, 9, 8), is_causal=True, scale=scale)


def test_scores_may_pass_the_range_of_their_type(ck, device):
    q, k, v = np.float16([[300] * 8]), np.float16([[-300] * 8, [300] * 8]), np.float16([[1], [2]])
    assert_array_equal(ck.attention(q, k, v, device=device), [[2]])


def test_nan_reaches_only_the_queries_that_meet_it(ck, device):
    q, k, v = normal(3, 12, 8)
    q[2, 0], k[7, 1] = NAN, NAN
    result = ck.attention(q, k, v, is_causal=True, device=device)
    assert np.flatnonzero(np.isnan(result).all(1)).tolist() == [2, 7, 8, 9, 10, 11]
    assert np.isfinite(result[[0, 1, 3, 4, 5, 6]]).all()


def test_a_broadcast_mask_is_not_expanded(ck):
    q, k, v = normal(3, 2000, 8, dtype=np.float32)
    mask = np.broadcast_to(np.arange(2000) < 100, (2000, 2000))
    ck.attention(q[:1], k, v, mask[:1])
    tracemalloc.start()
    result = ck.attention(q, k, v, mask)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mask.size / 8
    assert_allclose(result, ck.attention(q, k[:100], v[:100]), atol=1e-6)


Q, K = normal(2, 4, 5, 8), normal(2, 2, 7, 8)
WIDE = normal(2, 2, 7, 257)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ((Q[0, 0, 0], K, K), {}, r"q has shape \(8,\), but must have at least 2 axes"),
        ((Q, K[..., :6], K), {}, r"k has shape \(2, 2, 7, 6\), but must have 8 columns"),
        ((Q, K, K[:, :, :6]), {}, r"v has shape \(2, 2, 6, 8\), but must have 7 rows"),
        ((Q[:, :3], K, K), {}, "k has .* its 2 heads must divide the 3 of q"),
        ((Q, K, normal(3, 2, 7, 8)), {}, "v has .* batch axes do not broadcast with .* of q"),
        ((Q, K, WIDE), {}, "v has .* head size passes the limit of 256"),
        ((Q, K, K, normal(5, 8)), {}, r"mask has .* does not broadcast to \(2, 4, 5, 7\)"),
        ((Q, K, K, normal(5, 7)), {"is_causal": True}, "mask must be absent with is_causal"),
        ((Q, K, K), {"scale": NAN}, "scale is nan, but must be finite"),
        ((Q, K, K), {"scale": "1"}, "scale is '1'; it must be a real number"),
        ((Q, K.astype("f"), K), {}, "k has dtype fp32, but must be fp16 when q is fp16"),
        (
            (Q, K, K, np.ones(7, np.int8)),
            {},
            "mask has .* must be fp16 or fp32 or bool",
        ),
        ((Q > 0, K, K), {}, "q has .* bool, which is only for masks"),
        ((Q[..., :4, :], K, K), {}, r"out has shape \(2, 4, 5, 8\).*\(2, 4, 4, 8\)"),
    ],
)
def test_bad_arguments_leave_the_result_alone(ck, arrays, options, message):
    out = np.full_like(Q, 7)
    with pytest.raises(ck.Error, match=message):
        ck.attention(*arrays, **options, out=out)
    assert_array_equal(out, 7)


def test_the_result_may_not_be_an_input(ck):
    with pytest.raises(ck.ArgumentError, match="out overlaps q"):
        ck.attention(Q, K, K, out=Q)

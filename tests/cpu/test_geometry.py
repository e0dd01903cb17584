"""Random convolutions whose operands each have a memory order of their own.

Packing takes different paths by the strides. Small whole numbers make every result exact.
"""

import ml_dtypes
import numpy as np
import pytest

from buildcfg import reference

# How many, and the channels and filters of each.
GROUPS = [(1, 3, 18), (1, 33, 2), (2, 9, 5), (9, 1, 1), (3, 1, 2), (67, 1, 1), (5, 2, 2), (3, 4, 3)]
GROUPS += [(9, 2, 1), (10, 3, 4), (9, 4, 4), (8, 8, 8)]


def stored_somehow(random, shape):
    """Channels first, channels last, or in any order with gaps and reversed axes."""
    rank, style = len(shape), random.integers(3)
    order = [range(rank), (0, *range(2, rank), 1), random.permutation(rank)][style]
    steps = random.choice([1, 1, -1, 2], rank) if style == 2 else np.ones(rank, int)
    whole = random.integers(-3, 4, [shape[axis] * abs(steps[axis]) for axis in order])
    whole = whole.astype(np.float32).transpose(np.argsort(order))
    return whole[tuple(slice(None, None, step) for step in steps)]


def passes(x, w, dy):
    """Each op, with its arguments and the shape of its result."""
    return [
        ("conv_fwd", (x, w), dy.shape),
        ("conv_bwd_data", (dy, w, x.shape), x.shape),
        ("conv_bwd_weight", (x, dy, w.shape), w.shape),
    ]


def some_window(random, dims, groups):
    """Half of the axes are pointwise, so that they can be joined."""
    plain = random.random(dims) < 0.5
    taps, stride, dilation = np.where(plain, 1, random.integers(1, 5, (3, dims)))
    padding = np.where(plain, 0, random.integers(0, 6, dims))
    smallest = np.maximum(dilation * (taps - 1) + 1 - 2 * padding, 1)
    size = smallest + random.integers(0, (90, 20, 6)[dims - 1], dims)
    window = {"stride": stride, "padding": padding, "dilation": dilation}
    options = {name: tuple(map(int, value)) for name, value in window.items()}
    options["groups"] = int(groups)
    return taps, size, options


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_convolutions_of_any_geometry(ck, dims, seed):
    random = np.random.default_rng([dims, seed])
    for _ in range(20):
        groups, c, k = random.choice(GROUPS)
        taps, size, options = some_window(random, dims, groups)
        x = stored_somehow(random, (2, groups * c, *size))
        w = stored_somehow(random, (groups * k, c, *taps))
        dy = stored_somehow(random, reference("conv_fwd")(x, w, **options).shape)
        for name, arguments, shape in passes(x, w, dy):
            np.testing.assert_array_equal(
                getattr(ck, name)(*arguments, **options, out=stored_somehow(random, shape)),
                reference(name)(*arguments, **options),
                f"{name}, x {x.shape} {x.strides}, w {w.shape} {w.strides}, {options}",
            )


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, ml_dtypes.bfloat16])
def test_depthwise_convolutions_in_place(ck, dims, dtype):
    random = np.random.default_rng(dims)

    def channels_last(batch, channels, *size):
        """A part of a wider array, whose other channels must stay as they are."""
        whole = random.integers(-3, 4, (batch, *size, channels + 3)).astype(dtype)
        return np.moveaxis(whole[..., 1:-2], -1, 1)

    for turn in range(20):
        groups = int(random.integers(6, 50))
        taps, size, options = some_window(random, dims, groups)
        x, w = channels_last(2, groups, *size), stored_somehow(random, (groups, 1, *taps))
        w, bias = w.astype(dtype), random.integers(-9, 9, 2 * groups).astype(dtype)[::2]
        dy = channels_last(*reference("conv_fwd")(x, w, **options).shape)
        options |= {"bias": bias, "relu": turn % 2 == 1} if turn % 3 else {}
        for name, arguments, shape in passes(x, w, dy)[:2]:
            out = channels_last(*shape)
            around = out.base[..., [0, -2, -1]]
            getattr(ck, name)(*arguments, **options, out=out)
            expected = reference(name)(*arguments, **options).astype(dtype)
            np.testing.assert_array_equal(out, expected, f"{name}, {x.shape}, {w.shape}, {options}")
            np.testing.assert_array_equal(out.base[..., [0, -2, -1]], around)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_layers_of_few_filters(ck, dtype):
    """They have enough pixels to be read from patches. The last has an upright filter."""
    random = np.random.default_rng(0)
    for groups, c, k in [(1, 3, 5), (1, 6, 32), (1, 7, 17), (3, 8, 8), (23, 6, 6)] * 4 + [
        (12, 1, 1)
    ]:
        taps = random.integers(2, 6, 2) if c > 1 else (7, 1)
        stride, dilation, padding = map(tuple, random.integers(1, (3, 4), (3, 2)).tolist())
        options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
        x = stored_somehow(random, (2, groups * c, *random.integers(45, 70, 2))).astype(dtype)
        if c == 1:
            x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)
        w = stored_somehow(random, (groups * k, c, *taps)).astype(dtype)
        dy = stored_somehow(random, ck.conv_fwd(x, w, **options).shape).astype(dtype)
        for name, arguments, _ in passes(x, w, dy):
            expected = reference(name)(*arguments, **options).astype(dtype)
            found = getattr(ck, name)(*arguments, **options)
            np.testing.assert_array_equal(found, expected, f"{name}, {w.shape}, {options}")


# Batch, groups, the channels and filters of each, size, taps, stride and padding.
LAYERS = {
    "patches": (2, 1, 3, 20, (37, 45), 7, 4, 3),
    "lines longer than their copy": (1, 1, 3, 5, (3, 1500), 3, 3, 1),
    "windows longer than their copy": (1, 1, 60, 5, (19, 20), 19, 1, 1),
    "small planes": (3, 1, 9, 7, (7, 7), 5, 1, 2),
    "more filters than pixels": (1, 1, 9, 70, (5, 6), 3, 1, 1),
    "weights in place": (1, 1, 40, 70, (3, 5), 1, 1, 0),
    "one pixel": (2, 1, 70, 40, (1, 1), 1, 1, 0),
    "one channel": (3, 1, 1, 1, (1, 70), 5, 1, 2),
    "a gate over many images": (70, 1, 2, 1, (7, 7), 7, 1, 3),
    "a gate over large images": (3, 1, 2, 2, (50, 90), 3, 1, 1),
    "depthwise, halving": (2, 9, 1, 1, (23, 37), 5, 2, 2),
    "depthwise, skipping": (2, 3, 1, 1, (8, 66), 1, 2, 0),
    "few filters": (2, 1, 6, 19, (41, 30), 3, 1, 1),
    "few filters, in bands of two sizes": (3, 1, 4, 17, (43, 45), 3, 1, 1),
    "few filters on long lines": (1, 1, 3, 7, (5, 2100), 5, 2, 4),
    "many groups of few filters": (9, 13, 10, 12, (21, 23), 3, 1, 2),
    "pairs": (2, 107, 2, 2, (5, 9), 3, 1, 1),
    "groups of four": (2, 53, 4, 4, (9, 8), 3, 2, 1),
    "groups of eight": (2, 34, 8, 8, (4, 9), 3, 1, 1),
    "two filters of each channel": (2, 200, 1, 2, (6, 7), 3, 2, 1),
}


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16])
@pytest.mark.parametrize("layer", LAYERS)
def test_layers_that_have_a_way_of_their_own(ck, layer, dtype, last):
    """An infinite element reaches only the results that it belongs to."""
    batch, groups, c, k, size, taps, stride, padding = LAYERS[layer]
    random, options = np.random.default_rng(0), {"stride": stride, "padding": padding}
    options["groups"] = groups

    def made(*shape):
        values = random.choice([-2, -1, 1, 2], shape).astype(dtype)
        return np.moveaxis(np.moveaxis(values, 1, -1).copy(), -1, 1) if last else values

    x, w = made(batch, groups * c, *size), made(groups * k, c, taps, taps)
    dy = made(*reference("conv_fwd")(x, w, **options).shape)
    x[0, -1, 0, -1] = np.inf
    for name, arguments, shape in passes(x, w, dy):
        found = getattr(ck, name)(*arguments, **options, out=made(*shape))
        expected = reference(name)(*arguments, **options).astype(dtype)
        np.testing.assert_array_equal(np.float64(found), np.float64(expected), name)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("n", [1, 4, 15])
def test_short_rows_leave_their_neighbours_alone(ck, dtype, n):
    """They are read and written with masks."""
    random = np.random.default_rng(n)
    a, whole = np.full((70, 9), np.nan, dtype), np.full((70, n + 20), 99, dtype)
    a[:, :3], b = random.integers(-3, 4, (70, 3)), random.integers(-3, 4, (3, n)).astype(dtype)
    ck.gemm(a[:, :3], b, out=whole[:, :n])
    np.testing.assert_array_equal(whole[:, :n], np.float32(a[:, :3]) @ np.float32(b))
    assert (whole[:, n:] == 99).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("width", [1, 15, 16, 17, 33, 70])
def test_a_strided_gradient_writes_only_its_own_elements(ck, dtype, width):
    """Its phases store every second element of a line, with masks."""
    random = np.random.default_rng(width)
    w = random.integers(-3, 4, (4, 3, 3)).astype(dtype)
    dy = random.integers(-3, 4, (2, 4, (width + 1) // 2)).astype(dtype)
    whole, options = np.full((2, 3, width + 40), 99, dtype), {"stride": 2, "padding": 1}
    out = ck.conv_bwd_data(dy, w, (2, 3, width), **options, out=whole[..., :width])
    np.testing.assert_array_equal(out, reference("conv_bwd_data")(dy, w, out.shape, **options))
    assert (whole[..., width:] == 99).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16])
def test_depthwise_gradients_of_halved_lines(ck, dtype):
    random = np.random.default_rng(0)
    for turn in range(60):
        taps, padding = random.integers(1, 9, 2), tuple(random.integers(0, 9, 2).tolist())
        shape = (2, 5, *(taps + random.integers((1, 20), (12, 70))).tolist())
        options = {"stride": (1 + turn % 2, 2), "padding": padding, "groups": 5}
        w = stored_somehow(random, (5, 1, *taps)).astype(dtype)
        made = reference("conv_fwd")(np.zeros(shape, dtype), w, **options).shape
        dy = random.integers(-3, 4, made).astype(dtype)
        options |= {"bias": np.arange(5).astype(dtype), "relu": True} if turn % 3 else {}
        expected = reference("conv_bwd_data")(dy, w, shape, **options).astype(dtype)
        found = ck.conv_bwd_data(dy, w, shape, **options)
        np.testing.assert_array_equal(found, expected, f"{shape}, {w.shape}, {options}")


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("n", "k"), [(16, 2), (45, 6), (96, 700), (150, 0)])
def test_a_tile_that_stores_its_result_gives_the_same_bits(ck, dtype, n, k):
    """It does so only where columns are neighbours. The bias has the values that round oddly."""
    random, tiny = np.random.default_rng(n), float(ml_dtypes.finfo(dtype).smallest_subnormal)
    a, b, bias = (random.standard_normal(shape).astype(dtype) for shape in ((301, k), (k, n), n))
    b[:, 1:5], bias[1:5] = 0, [3 * tiny, np.nan, -np.inf, -0.0]
    whole = np.full((302, n + 40), 99, dtype)
    direct = ck.gemm_multi_d(a, b, bias, epilogue="bias", out=whole[:-1, :n])
    spaced = ck.gemm_multi_d(a, b, bias, epilogue="bias", out=np.empty((301, n, 2), dtype)[..., 0])
    assert direct.tobytes() == spaced.tobytes()
    assert (direct[:, 1] == bias[1]).all()
    assert (whole[:, n:] == 99).all() and (whole[-1] == 99).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_batches_of_thin_products(ck, dtype):
    """Each matrix is read where it lies, under two batch axes that cannot be joined."""
    random = np.random.default_rng(0)
    for few, many, k in [(1, 37, 48), (3, 16, 21), (4, 70, 32), (2, 300, 5)]:
        thin = random.integers(-3, 4, (2, 3, few, k)).astype(dtype)
        heads = random.integers(-3, 4, (2, many, 3, k)).astype(dtype).transpose(0, 2, 1, 3)
        for wide in (heads.mT, heads.mT.copy()):
            for a, b in ((thin, wide), (wide.mT, thin.mT)):
                expected = (np.float32(a) @ np.float32(b)).astype(dtype)
                np.testing.assert_array_equal(ck.batched_gemm(a, b), expected)

"""Norms, pooling, activations and padded convolutions mean what PyTorch's do."""

import itertools
import random

import pytest

torch = pytest.importorskip("torch")
F = torch.nn.functional
INF, NAN = float("inf"), float("nan")
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


def values(*shape, dtype=torch.float32, last=False):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x


def assert_same(result, expected, **tolerance):
    torch.testing.assert_close(result, expected, equal_nan=True, **tolerance)


def random_pooling(choose):
    """Most are valid. The image has any order of axes, and gaps."""
    dims = choose.randint(1, 3)
    shape = [*choose.choice([(), (0,), (1,), (2,)]), choose.choice([1, 3, 8, 40])]
    shape += [choose.randint(1, 9) for _ in range(dims)]
    order = choose.sample(range(len(shape)), len(shape))
    x = values(*(shape[axis] + choose.choice([0, 0, 2]) for axis in order)).round()
    x = x.permute([order.index(axis) for axis in range(len(shape))])[tuple(map(slice, shape))]
    window, stride, padding, dilation = (
        [choose.choice(options) for _ in range(dims)]
        for options in ([1, 2, 2, 3, 3, 5], [1, 2, 3], [0, 0, 0, 1, 1, 2], [1, 1, 2, 3])
    )
    return x, (window, choose.choice([stride, None]), padding), dilation, choose.random() < 0.5


def agree(ck, ours, theirs):
    """Whether there was a result. What PyTorch refuses, we must refuse too."""
    try:
        expected = theirs()
    except RuntimeError:
        with pytest.raises(ck.ArgumentError):
            ours()
        return False
    assert_same(ours(), expected)
    return True


def test_max_pool_of_random_windows(ck, device):
    choose, results = random.Random(0), 0
    for _ in range(400):
        x, window, dilation, ceil = random_pooling(choose)
        x[x == 2], x[x < -1] = NAN, -INF
        function = getattr(F, f"max_pool{len(dilation)}d_with_indices")
        results += agree(
            ck,
            lambda: ck.max_pool(x, *window, dilation, ceil, return_indices=True, device=device),  # noqa: B023
            lambda: function(x.contiguous(), *window, dilation, ceil),  # noqa: B023
        )
    assert 100 < results < 350


def test_avg_pool_of_random_windows(ck, device):
    choose, results = random.Random(1), 0
    for _ in range(400):
        x, window, _, ceil = random_pooling(choose)
        dims = len(window[0])
        if dims == 3 and any(n < size for n, size in zip(x.shape[-3:], window[0], strict=True)):
            continue  # which PyTorch refuses in three dimensions alone
        more = [ceil, choose.random() < 0.5, *[choose.choice([None, None, -3, 0])] * (dims > 1)]
        results += agree(
            ck,
            lambda: ck.avg_pool(x, *window, *more, device=device),  # noqa: B023
            lambda: getattr(F, f"avg_pool{dims}d")(x, *window, *more),  # noqa: B023
        )
    assert 100 < results < 350


def test_indices_are_returned_or_written_on_request(ck, device):
    x = values(2, 8, 6, 6, last=True)
    expected, places = F.max_pool2d(x, 2, return_indices=True)
    for _ in range(2):  # the second time from the remembered call
        assert_same(ck.max_pool(x, 2, device=device), expected)
        given = torch.zeros(places.shape, dtype=torch.int64)
        assert_same(ck.max_pool(x, 2, indices=given, device=device), expected)
        assert_same(given, places)
        out, indices = ck.max_pool(x, 2, return_indices=True, device=device)
        assert_same((out, indices), (expected, places), check_stride=True)


def test_a_vast_window_costs_only_what_lies_in_the_image(ck, device):
    x, window = values(1, 2, 5, 5), {"window": 2**29 + 1, "stride": 1, "padding": 2**28}
    assert_same(ck.max_pool(x, **window, device=device), x.amax((2, 3), True).expand_as(x))
    mean = ck.avg_pool(x, **window, count_include_pad=False, device=device)
    assert_same(mean, x.mean((2, 3), True).expand_as(x))


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("shape", [(2, 16, 6, 8), (3, 6, 5), (2, 8, 2, 3, 4), (5, 6), (0, 4, 3, 3)])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_norms_keep_the_memory_format(ck, device, dtype, shape, last):
    x = values(*shape, dtype=dtype, last=last)
    vectors = values(4, shape[1], dtype=torch.promote_types(dtype, torch.float32)).abs()
    for each in (vectors, vectors.to(dtype)):
        wide, exact = x.double().contiguous(), each.double()
        results = {
            ck.groupnorm(x, 2, *each[2:], device=device): torch.group_norm(wide, 2, *exact[2:]),
            ck.batchnorm(x, *each, relu=True, device=device): F.batch_norm(wide, *exact).relu(),
        }
        for result, expected in results.items():
            assert_same(result, expected.to(dtype))
            assert result.stride() == x.stride() or not x.numel()


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("shape", [(2, 8, 5, 3), (1, 16, 160, 160)])
def test_groupnorm_survives_large_means_and_outliers(ck, device, shape, last):
    x = values(*shape, last=last) + 10_000
    assert_same(
        ck.groupnorm(x, 2, device=device), F.group_norm(x.double(), 2).float(), atol=5e-3, rtol=0
    )
    x -= 10_000
    x[:, :, 0, 0] = 3000
    assert_same(ck.groupnorm(x, 2, device=device), F.group_norm(x.double(), 2).float())
    for constant in (0.1, 12345.678, -3e20):
        assert not ck.groupnorm(x.fill_(constant), 2, device=device).any()


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("special", [NAN, INF])
def test_a_special_value_spoils_its_own_group_alone(ck, device, special, last):
    x = values(2, 8, 4, 4, last=last)
    x[1, 3, 2, 1] = special
    assert_same(ck.groupnorm(x, 4, device=device), F.group_norm(x.contiguous(), 4))
    mean, variance = values(8), torch.tensor([1, 1, 1, 1, -1, 0, INF, NAN])
    assert_same(
        ck.batchnorm(x, mean, variance, relu=True, device=device),
        F.batch_norm(x.double(), mean.double(), variance.double()).relu().float(),
    )


def test_rmsnorm_does_not_overflow_in_fp16(ck, device):
    x = torch.tensor([[60_000.0] * 64, [0] * 64]).half()
    assert_same(ck.rmsnorm(x, device=device), F.rms_norm(x.double(), (64,), eps=1e-6).half())


@pytest.mark.parametrize("dtype", FLOATS[:2], ids=str)
def test_exact_gelu_keeps_its_digits_in_the_tail(ck, device, dtype):
    x = torch.linspace(-12 if dtype == torch.float32 else -37, 9, 20_001, dtype=dtype)
    expected = 0.5 * x.double() * torch.erfc(x.double() / -(2**0.5))
    error = ck.elementwise("gelu_exact", x, device=device) - expected
    assert (error.abs() <= (6 + 2 * x * x) * torch.finfo(dtype).eps * expected.abs()).all()


@pytest.mark.parametrize(("source", "target"), list(itertools.product(FLOATS, repeat=2)), ids=str)
def test_convert_rounds_as_pytorch_does(ck, device, source, target):
    halves = torch.arange(-(2**15), 2**15, 7, dtype=torch.int16).view(torch.float16).double()
    edges = torch.tensor([65519.9, 65520, 1e300, 1e-300, -0.0, INF], dtype=torch.float64)
    x = torch.cat([halves, halves * (1 + 2**-11), halves / 3, edges]).to(source)
    for view in (x[: len(x) // 8 * 8], x[: 99 * 7].view(99, 7).T):
        result = ck.convert(view, out_dtype=target, device=device)
        assert_same(result, view.to(target), rtol=0, atol=0, check_stride=True)


@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
@pytest.mark.parametrize("padding", ["same", "valid", 1])
@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("batch", [slice(None), 0])
@pytest.mark.parametrize(
    ("window", "dilation", "groups"),
    [((4,), 1, 1), ((2, 3), (3, 2), 2), ((2, 4), 1, 8), ((2, 1, 2), 1, 1)],
)
def test_convolutions_take_words_and_one_image(
    ck, device, window, dilation, groups, batch, last, padding
):
    x = values(2, 8, *(6, 7, 5)[: len(window)], last=last)[batch].round().requires_grad_()
    w = values(8, 8 // groups, *window, last=last).round().requires_grad_()
    bias, how = values(8).round(), {"padding": padding, "dilation": dilation, "groups": groups}
    y = getattr(F, f"conv{len(window)}d")(x, w, bias, **how)
    dy = values(*y.shape).round()
    dx, dw = torch.autograd.grad(y, (x, w), dy)
    x, w, y, how["device"] = x.detach(), w.detach(), y.detach(), device
    result = ck.conv_fwd(x, w, bias, **how)
    assert_same(result, y)
    assert (result.stride(-len(window) - 1) == 1) == last
    assert_same(ck.conv_fwd(x, w, dy, **how), y - bias.view(-1, *[1] * len(window)) + dy)
    assert_same(ck.conv_bwd_data(dy, w, x.shape, **how), dx)
    assert_same(ck.conv_bwd_weight(x, dy, w.shape, **how), dw)

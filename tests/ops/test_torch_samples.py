"""Norms, pooling, activations and convolutions, on the samples of PyTorch's own tests."""

import functools

import pytest

pytestmark = pytest.mark.sweep  # importing the samples takes ten seconds


def _window(dims, kernel_size):
    return (kernel_size,) * dims if isinstance(kernel_size, int) else kernel_size


def max_pool(dims, ck, x, kernel_size, stride=None, *more, **keywords):
    return ck.max_pool(x, _window(dims, kernel_size), stride or None, *more, **keywords)


def avg_pool(dims, ck, x, kernel_size, stride=None, *more, **keywords):
    return ck.avg_pool(x, _window(dims, kernel_size), stride or None, *more, **keywords)


def convolution(ck, x, weight, *more, **keywords):
    return ck.conv_fwd(x, weight, *more, **keywords)


def group_norm(ck, x, groups, weight=None, bias=None, **keywords):
    return ck.groupnorm(x, groups, weight, bias, **keywords)


def batch_norm(ck, x, mean, variance, weight=None, bias=None, training=False, momentum=0, **more):
    ours = not training and x.ndim > 1  # PyTorch checks no shape of an empty tensor
    return ck.batchnorm(x, mean, variance, weight, bias, **more) if ours else None


def rms_norm(ck, x, shape, weight=None, eps=None, *, device):
    import torch

    rows, gamma = x.flatten(-len(shape)), None if weight is None else weight.flatten()
    eps = torch.finfo(torch.float32).eps if eps is None else eps
    return ck.rmsnorm(rows, gamma, eps, device=device).view(x.shape)


def gelu(ck, x, approximate="none", **keywords):
    return ck.elementwise("gelu_exact" if approximate == "none" else "gelu", x, **keywords)


OURS = {
    **{f"max_pool{dims}d": functools.partial(max_pool, dims) for dims in (1, 2, 3)},
    **{f"avg_pool{dims}d": functools.partial(avg_pool, dims) for dims in (1, 2, 3)},
    **{f"conv{dims}d": convolution for dims in (1, 2, 3)},
    **{each.__name__: each for each in (group_norm, batch_norm, rms_norm, gelu)},
    "silu": lambda ck, x, device: ck.elementwise("silu", x, device=device),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", OURS)
def test_samples(ck, device, name):
    import torch
    from torch.testing._internal.common_methods_invocations import op_db

    info, compared = next(each for each in op_db if each.name == f"nn.functional.{name}"), 0
    for sample in info.reference_inputs("cpu", torch.float32):
        if sample.kwargs.get("eps", 0) < 0:  # which we refuse
            sample.kwargs["eps"] *= -1
        for each in (sample, sample.noncontiguous()):
            result = OURS[name](ck, each.input, *each.args, **each.kwargs, device=device)
            if result is not None:
                wide = sample.transform(lambda v: v.double() if torch.is_tensor(v) else v)
                expected = info.op(wide.input, *wide.args, **wide.kwargs)
                torch.testing.assert_close(
                    result,
                    expected,
                    rtol=1e-4,
                    atol=1e-3 if "conv" in name else 2e-5,
                    check_dtype=False,
                    equal_nan=True,
                    msg=lambda text, s=each: f"{text}\n{s}",
                )
                compared += 1
    assert compared

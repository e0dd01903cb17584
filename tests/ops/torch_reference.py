"""A second oracle: what the library's ops are made of, by PyTorch in float64 on the CPU."""

import functools

import numpy as np
import torch
from torch.nn import functional, grad
from torch.nn.attention import SDPBackend, sdpa_kernel

from buildcfg.verify import call_by_name
from buildcfg.verify.library import epilogues
from buildcfg.verify.library.kinds.conv.windows import per_channel

ORACLE = {}
_FUNCTIONS = {
    "copy": torch.clone,
    "gelu": functools.partial(functional.gelu, approximate="tanh"),
    "gelu_exact": functional.gelu,
    "silu": functional.silu,
    "silu_multiply": lambda x, y: functional.silu(x) * y,
}
_ACTIVATIONS = {
    "add_add_fastgelu": "gelu",
    "bias_fastgelu": "gelu",
    "bias_gelu": "gelu_exact",
    "bias_silu": "silu",
}


def _oracle_of(*ops):
    def register(function):
        def on_numpy(**arguments):
            arrays = {k: torch.tensor(v) for k, v in arguments.items() if isinstance(v, np.ndarray)}
            return call_by_name(function, arguments | arrays)

        ORACLE.update(dict.fromkeys(ops, on_numpy))
        return function

    return register


def _activated(out, bias, relu):
    out = out if bias is None else out + per_channel(bias, out)
    return out.relu() if relu else out


@_oracle_of("gemm", "batched_gemm", "gemm_reduce", "gemm_bias_add_reduce")
def _product(a, b, bias=0, d=0):
    return a @ b + bias + d


@_oracle_of("gemm_multi_d", "batched_gemm_multi_d")
def _fused(a, b, epilogue, **others):
    if epilogue in _ACTIVATIONS:
        d0, d1 = others["d0"], others["d1"]
        return _FUNCTIONS[_ACTIVATIONS[epilogue]](a @ b + d0 + (0 if d1 is None else d1))
    return epilogues.apply(epilogue, (a @ b).numpy(), **_on_numpy(others))


@_oracle_of("gemm_quant")
def _gemm_quant(a, b, **others):
    return epilogues.requantize((a @ b).numpy(), **_on_numpy(others))


def _on_numpy(arguments):
    return {k: v.numpy() if torch.is_tensor(v) else v for k, v in arguments.items()}


@_oracle_of("elementwise")
def _elementwise(function, x, y):
    return (_FUNCTIONS.get(function) or getattr(torch, function))(*[x] if y is None else [x, y])


@_oracle_of("reduce")
def _reduce(x, reduction, axis, keepdims):
    name = {"max": "amax", "min": "amin"}.get(reduction, reduction)
    return getattr(torch, name)(x, axis, keepdims)


@_oracle_of("attention")
def attention(q, k, v, mask=None, is_causal=False, scale=None):
    shared = min(q.ndim, k.ndim, v.ndim) > 2 and q.shape[-3] > 1
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=is_causal, scale=scale, enable_gqa=shared
        )


@_oracle_of("softmax")
def _softmax(x, axis):
    return torch.softmax(x, axis)


@_oracle_of("layernorm")
def _layernorm(x, gamma, beta, eps):
    out = functional.layer_norm(x, x.shape[-1:], eps=eps)
    return out * (1 if gamma is None else gamma) + (0 if beta is None else beta)


@_oracle_of("rotary")
def _rotary(x, cos, sin):
    rest = (x.shape[-1] + 1) // 2
    signs = torch.where(torch.arange(x.shape[-1]) < rest, -1, 1)
    return x * cos + x.roll(rest, -1) * signs * sin


@_oracle_of("rmsnorm")
def _rmsnorm(x, gamma, eps):
    return functional.rms_norm(x, x.shape[-1:], eps=eps) * (1 if gamma is None else gamma)


@_oracle_of("groupnorm")
def _groupnorm(x, groups, gamma, beta, eps):
    gamma = torch.ones_like(beta) if gamma is None and beta is not None else gamma
    return torch.group_norm(x.contiguous(), groups, gamma, beta, eps)


@_oracle_of("batchnorm")
def _batchnorm(x, mean, variance, gamma, beta, eps, relu):
    out = functional.batch_norm(x, mean, variance, gamma, beta, eps=eps)
    return _activated(out, None, relu)


@_oracle_of("max_pool")
def _max_pool(x, window, **others):
    return getattr(functional, f"max_pool{len(window)}d_with_indices")(x, window, **others)


@_oracle_of("avg_pool")
def _avg_pool(x, window, stride, padding, **others):
    if len(window) == 1:  # PyTorch's has no divisor_override
        lists = {"window": (1, *window), "stride": (1, stride), "padding": (0, padding)}
        return _avg_pool(x.unsqueeze(-2), **lists, **others).squeeze(-2)
    return getattr(functional, f"avg_pool{len(window)}d")(x, window, stride, padding, **others)


@_oracle_of("conv_fwd", "conv_fwd_quant")
def _conv_fwd(x, w, bias, relu, scale=None, zero_point=0, **window):
    out = _activated(getattr(functional, f"conv{x.ndim - 2}d")(x, w, **window), bias, relu)
    if scale is None:
        return out
    return epilogues.requantize(
        out.numpy(), per_channel(scale.numpy(), out), None, zero_point, relu
    )


@_oracle_of("conv_bwd_data")
def _conv_bwd_data(dy, w, input_shape, bias, relu, **window):
    out = getattr(grad, f"conv{dy.ndim - 2}d_input")(input_shape, w, dy, **window)
    return _activated(out, bias, relu)


@_oracle_of("conv_bwd_weight")
def _conv_bwd_weight(x, dy, weight_shape, **window):
    return getattr(grad, f"conv{x.ndim - 2}d_weight")(x, weight_shape, dy, **window)

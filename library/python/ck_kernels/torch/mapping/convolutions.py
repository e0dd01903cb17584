"""Convolutions. Each function takes its aten op's arguments, by their names there."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor, channels_last
from ck_kernels.torch.mapping.rules import alike, memory_format, per_axis, require

Numbers = int | Sequence[int]


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Numbers,
    padding: Numbers,
    dilation: Numbers,
    transposed: bool,
    output_padding: Numbers,
    groups: int,
    *_hints: bool,  # for cuDNN, in `_convolution`
) -> Call:
    alike(input, weight, bias)
    dims = weight.ndim - 2
    require(1 <= dims <= 3 and input.ndim == weight.ndim and groups >= 1)
    window = {"stride": stride, "padding": padding, "dilation": dilation}
    axes = {name: per_axis(values, dims) for name, values in window.items()}
    channels = weight.shape[1] * groups if transposed else weight.shape[0]
    require(bias is None or bias.shape == (channels,))
    require(input.shape[1] == (weight.shape[0] if transposed else weight.shape[1] * groups))
    shared = {"bias": bias, **axes, "groups": groups}
    # Most of PyTorch's transposed kernels for three dimensions know only one memory format.
    wanted = torch.contiguous_format if transposed and dims == 3 else memory_format(input, weight)

    def finish(result: Tensor) -> Tensor:
        return result.contiguous(memory_format=wanted)

    if not transposed:
        return Call("conv_fwd", {"x": input, "w": weight, **shared}, finish)
    shape = [input.shape[0], channels]
    extras = per_axis(output_padding, dims)
    for length, taps, step, pad, gap, extra in zip(
        input.shape[2:], weight.shape[2:], *axes.values(), extras, strict=True
    ):
        require(0 <= extra < step, "its output padding is not less than its stride")
        shape.append((length - 1) * step - 2 * pad + gap * (taps - 1) + 1 + extra)
    require(all(length > 0 for length in shape))
    return Call("conv_bwd_data", {"dy": input, "w": weight, "input_shape": shape, **shared}, finish)


def laid_out(call: Call) -> Call:
    """With the image and the weights in one layout."""
    name = "x" if call.op == "conv_fwd" else "dy"
    image, weight = call.arguments[name], call.arguments["w"]
    last = memory_format(image, weight) != torch.contiguous_format
    image, weight = (channels_last(t) if last else t.contiguous() for t in (image, weight))
    return call._replace(arguments={**call.arguments, name: image, "w": weight})


def _batched(dims: int, input: Tensor, weight: Tensor, *others: Any) -> Call:
    require(weight.ndim == dims + 2)
    if input.ndim != dims + 1:
        return convolution(input, weight, *others)
    call = convolution(input.unsqueeze(0), weight, *others)
    return call._replace(finish=lambda result: call.finish(result).squeeze(0))


def conv(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Numbers = 1,
    padding: Numbers = 0,
    dilation: Numbers = 1,
    groups: int = 1,
) -> Call:
    return _batched(dims, input, weight, bias, stride, padding, dilation, False, 0, groups)


def conv_with_named_padding(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Numbers = 1,
    padding: str = "valid",
    dilation: Numbers = 1,
    groups: int = 1,
) -> Call:
    if padding == "valid":
        return conv(dims, input, weight, bias, stride, 0, dilation, groups)
    require(padding == "same" and set(per_axis(stride, dims)) == {1})
    require(weight.ndim == dims + 2 and input.ndim > dims)
    gaps = per_axis(dilation, dims)
    spans = [gap * (taps - 1) for gap, taps in zip(gaps, weight.shape[2:], strict=True)]
    if any(span % 2 for span in spans):  # the odd one goes at the end
        input = torch.nn.functional.pad(input, [n for s in reversed(spans) for n in (0, s % 2)])
    return conv(dims, input, weight, bias, 1, [span // 2 for span in spans], dilation, groups)


def conv_transpose(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Numbers = 1,
    padding: Numbers = 0,
    output_padding: Numbers = 0,
    groups: int = 1,
    dilation: Numbers = 1,
) -> Call:
    others = (bias, stride, padding, dilation, True, output_padding, groups)
    return _batched(dims, input, weight, *others)


_aten: Final = torch.ops.aten
TABLE: Final[dict[Any, Any]] = {
    _aten.convolution.default: convolution,
    _aten._convolution.default: convolution,
    _aten.conv_transpose1d.default: functools.partial(conv_transpose, 1),
    _aten.conv_transpose2d.input: functools.partial(conv_transpose, 2),
    _aten.conv_transpose3d.input: functools.partial(conv_transpose, 3),
    **{
        getattr(getattr(_aten, f"conv{dims}d"), overload): functools.partial(function, dims)
        for dims in (1, 2, 3)
        for overload, function in (("default", conv), ("padding", conv_with_named_padding))
    },
}

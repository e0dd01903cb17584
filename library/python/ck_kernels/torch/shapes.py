"""The results of an op on fake tensors.

The runtime checks the call, and gives the data types and the order of the axes. But it knows only
numbers, so symbolic lengths follow from the declared shapes, or from a rule here. Where neither
tells them, the graph is specialised to the lengths of its example.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

import torch

from ck_kernels._declarations import Declaration, listed
from ck_kernels.torch import outlines
from ck_kernels.torch.calls import Tensor

Arguments = Mapping[str, Any]
Shape = Sequence[Any]


def per_axis(values: Sequence[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def convolved(arguments: Arguments) -> Shape:
    x, w, padding = arguments["x"].shape, arguments["w"].shape, arguments["padding"]
    lengths = x[2 - len(w) :]
    if padding != "same":
        given = (arguments["stride"], [0] if padding == "valid" else padding, arguments["dilation"])
        window = (per_axis(each, len(lengths)) for each in given)
        lengths = [
            (length + 2 * pad - gap * (taps - 1) - 1) // step + 1
            for length, taps, step, pad, gap in zip(lengths, w[2:], *window, strict=True)
        ]
    return [*x[: 1 - len(w)], w[0], *lengths]


def pooled_axes(arguments: Arguments) -> int:
    lists = [each for each in arguments.values() if isinstance(each, (list, tuple))]
    longest = max(map(len, lists))
    return longest if longest > 1 else int(max(arguments["x"].ndim - 2, 1))


def _pooled(arguments: Arguments) -> Shape:
    x, dims = arguments["x"].shape, pooled_axes(arguments)
    given = [arguments["window"], arguments["stride"] or arguments["window"], arguments["padding"]]
    window = (per_axis(each, dims) for each in (*given, arguments.get("dilation", [1])))
    shape = list(x[:-dims])
    for length, taps, step, pad, gap in zip(x[-dims:], *window, strict=True):
        room = length + 2 * pad - gap * (taps - 1) - 1
        if arguments["ceil_mode"]:  # but no window starts in the padding behind
            room = torch.sym_min(room + step - 1, length + pad - 1)
        shape.append(room // step + 1)
    return shape


def _as_x(arguments: Arguments) -> Shape:
    return list(arguments["x"].shape)


def multiplied(arguments: Arguments) -> Shape:
    a, b = arguments["a"].shape, arguments["b"].shape
    return [*torch.broadcast_shapes(a[:-2], b[:-2]), *a[-2:-1], *b[1:][-1:]]


def _reduced(arguments: Arguments) -> Shape:
    shape, axes = arguments["x"].shape, arguments["axis"]
    gone = range(len(shape)) if axes is None else [axis % len(shape) for axis in axes]
    kept = ([1] * arguments["keepdims"] if i in gone else [n] for i, n in enumerate(shape))
    return [length for each in kept for length in each]


def _attended(arguments: Arguments) -> Shape:
    q, k, v = (arguments[name].shape for name in "qkv")
    return [*torch.broadcast_shapes(q[:-3], k[:-3], v[:-3]), *q[-3:-1], v[-1]]


_RULES: Final[dict[str, Callable[[Arguments], Shape]]] = {
    "gemm": multiplied,
    "batched_gemm": multiplied,
    "conv_fwd": convolved,
    "conv_fwd_quant": convolved,
    "attention": _attended,
    "max_pool": _pooled,
    "avg_pool": _pooled,
    "batchnorm": _as_x,
    "groupnorm": _as_x,
    "reduce": _reduced,
}


def _declared(declaration: Declaration, result: str, arguments: Arguments) -> Shape | None:
    lengths: dict[str, Any] = {}
    leading, first_axes = [], None
    for name, operand in declaration.operands.items():
        axes, tensor = listed(operand["shape"].strip("()")), arguments.get(name)
        if operand["writes"] or operand["broadcasts"] or not isinstance(tensor, torch.Tensor):
            continue
        first_axes = first_axes or axes
        named = [axis for axis in axes if axis != "..."]
        count = tensor.ndim - len(named)
        lengths = dict(zip(named, tensor.shape[count:], strict=False)) | lengths
        if "..." in axes and (named or axes == first_axes):  # else it has a value for each row
            leading.append(tensor.shape[:count])
    wanted = listed(declaration.operands[result]["shape"].strip("()"))
    if not wanted or not {*wanted} <= {"...", *lengths}:
        return None
    shape = [*torch.broadcast_shapes(*leading)] if "..." in wanted else []
    return shape + [lengths[axis] for axis in wanted if axis != "..."]


def _symbolic(declaration: Declaration, result: str, arguments: Arguments) -> Shape | None:
    if argument := declaration.operands[result]["shape_from"]:
        return list(arguments[argument])
    if rule := _RULES.get(declaration.op["name"]):
        return rule(arguments)
    return _declared(declaration, result, arguments)


def fake_results(
    declaration: Declaration, results: Sequence[str], arguments: Arguments
) -> list[Tensor]:
    tensors = [each for each in arguments.values() if isinstance(each, torch.Tensor)]
    lists = [each for each in arguments.values() if isinstance(each, (list, tuple))]
    numbers = [n for each in (*lists, *(tensor.shape for tensor in tensors)) for n in each]
    symbols = [each for each in numbers if isinstance(each, torch.SymInt)]
    first, found = arguments[list(declaration.operands)[1]], []
    layouts = outlines.layouts_of_results(declaration, arguments)
    for result, layout in zip(results, layouts, strict=True):
        like = {"dtype": getattr(torch, layout.dtype.array_name), "device": first.device}
        shape = _symbolic(declaration, result, arguments) if symbols else None
        if shape is not None and tuple(map(outlines.example, shape)) == layout.shape:
            found.append(torch.empty_permuted(shape, layout.axis_order, **like))
            continue
        for symbol in symbols:
            int(symbol)  # which guards on its value
        found.append(torch.empty_strided(layout.shape, layout.element_strides, **like))
    return found

"""Finds ops of ours that a model spells out in several of PyTorch's."""

from __future__ import annotations

from typing import Any

import torch

from ck_kernels.torch import fusion, outlines
from ck_kernels.torch.calls import Call
from ck_kernels.torch.graph_passes.nodes import (
    Node,
    alike,
    aten,
    inserted,
    is_installed,
    make,
    only_reader,
    same,
    value_of,
)


def join_rms_norm(square: Node) -> None:
    """With the casts to fp32 and back, and the weight, where it has those."""
    steps = [square]
    for target in (*fusion.RMS_STEPS[1:], aten.mul.Tensor):
        if (following := only_reader(steps[-1], target)) is None:
            return
        steps.append(following)
    x, last = square.args[0], steps.pop()
    places = [None if n.kwargs else fusion.rms_step_of(n.target, value_of(n.args)) for n in steps]
    if places != list(range(len(steps))) or set(last.args) != {x, steps[-1]}:
        return
    back = only_reader(last, aten._to_copy.default)
    if back and x.target is aten._to_copy.default and alike(back, x.args[0]):
        if value_of(x).dtype != torch.float32:
            return
        x, last = x.args[0], back
    arguments = {"x": x, "eps": steps[2].args[1]}
    if (scaled := only_reader(last, aten.mul.Tensor)) and alike(scaled, last):
        gamma = scaled.args[scaled.args[0] is last]
        weights, rows = value_of(gamma), value_of(x)
        if getattr(weights, "dtype", None) == rows.dtype and same(weights.shape, rows.shape[-1:]):
            arguments["gamma"], last = gamma, scaled
    call = Call("rmsnorm", arguments)
    if value_of(x).is_contiguous() and alike(x, last) and is_installed(call):
        make(last, call)


def join_gate(silu: Node) -> None:
    """`silu(x) * y`."""
    if (product := only_reader(silu, aten.mul.Tensor)) is None:
        return
    x, y = silu.args[0], _other(product, silu)
    call = fusion.gate(x, y)
    if y is not silu and alike(x, product) and alike(y, product) and is_installed(call):
        make(product, call)


def join_rotation(negation: Node) -> None:
    """`x * cos + cat([-x[..., half:], x[..., :half]], -1) * sin`."""
    turned = only_reader(negation, aten.cat.default)
    sines = turned and only_reader(turned, aten.mul.Tensor)
    total = sines and only_reader(sines, aten.add.Tensor)
    if not (turned and sines and total) or total.kwargs or (x := _turned_by(turned)) is None:
        return
    cosines = _other(total, sines)
    if getattr(cosines, "target", None) is not aten.mul.Tensor or x not in cosines.args:
        return
    operands = {"x": x, "cos": _other(cosines, x), "sin": _other(sines, turned)}
    result = value_of(total)
    if not same(result.shape, value_of(x).shape):
        return
    if not all(isinstance(each, torch.Tensor) for each in value_of(operands).values()):
        return
    if not is_installed(Call("rotary", operands)):
        return
    # Our result is contiguous, and PyTorch's has the order of the operands' axes.
    order = sorted(range(result.ndim - 1), key=lambda i: -outlines.example(result.stride(i)))
    order.append(result.ndim - 1)
    if not result.permute(order).is_contiguous():
        return
    for name, each in operands.items():
        for _ in range(result.ndim - value_of(each).ndim):
            each = inserted(total, aten.unsqueeze.default, each, 0)
        operands[name] = inserted(total, aten.permute.default, each, order)
    rotated = inserted(total, aten.permute.default, total, order)
    make(rotated, Call("rotary", operands))
    total.target, total.args = aten.permute.default, (rotated, [*map(order.index, sorted(order))])


def _other(pair: Node, one: Node) -> Any:
    return pair.args[pair.args[0] is one]


def _turned_by(cat: Node) -> Node | None:
    """The x whose halves it joins."""
    parts, *axis = cat.args
    last = value_of(cat).ndim - 1
    if len(parts) != 2 or axis not in ([-1], [last]) or parts[0].target is not aten.neg.default:
        return None
    second, first = parts[0].args[0], parts[1]
    if not all(each.target is aten.slice.Tensor for each in (first, second)):
        return None
    x, width = first.args[0], value_of(cat).shape[-1]
    if second.args[0] is not x or not same([width], value_of(x).shape[-1:]):
        return None
    whole, half = value_of(x), width // 2
    for each, start, length in ((first, 0, half), (second, half, width - half)):
        part, offset = value_of(each), whole.storage_offset() + start * whole.stride(-1)
        wanted = (offset, *whole.shape[:-1], length, *whole.stride())
        if not same((part.storage_offset(), *part.shape, *part.stride()), wanted):
            return None
    return x

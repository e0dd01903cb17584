"""Gradients: of products and convolutions from our kernels, and of other ops from formulas.py."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Final

import torch

from ck_kernels.torch import shapes
from ck_kernels.torch.calls import Call, Tensor, channels_last, is_channels_last
from ck_kernels.torch.formulas import ACTIVATIONS, EPILOGUES, FORMULAS
from ck_kernels.torch.interception import paused

Arguments = Mapping[str, Any]
Gradients = dict[str, Tensor]
Runner = Callable[[Call], Tensor]

PRODUCTS: Final = ("gemm", "batched_gemm", "gemm_multi_d", "batched_gemm_multi_d")
CONVOLUTIONS: Final = ("conv_fwd", "conv_bwd_data", "conv_bwd_weight")


def exist_for(op: str) -> bool:
    return op in PRODUCTS or op in CONVOLUTIONS or op in FORMULAS


def reads_result(op: str, arguments: Arguments) -> bool:
    """Other results are not kept, as the model may go on to change them in place."""
    has_relu = bool(arguments.get("relu")) or arguments.get("epilogue") == "bias_relu"
    return has_relu and op not in FORMULAS


def calls(call: Call) -> list[Call]:
    """What backward calls for a call of the mapping, by which tensors require a gradient."""
    if call.op not in PRODUCTS and call.op not in CONVOLUTIONS:
        return []
    arguments = call.arguments
    rule = shapes.multiplied if call.op in PRODUCTS else shapes.convolved
    like = arguments["a" if call.op in PRODUCTS else "w"]
    gradient = like.new_empty(arguments.get("input_shape") or rule(arguments))
    wanted = [name for name, each in arguments.items() if getattr(each, "requires_grad", False)]
    return list(_calls(call.op, arguments, gradient, wanted).values())


def backward(
    op: str,
    arguments: Arguments,
    result: Tensor | None,
    gradients: Sequence[Tensor],
    wanted: Collection[str],
    run: Runner,
) -> Gradients:
    """The gradients of the `wanted` operands, from those of the results."""
    if op in FORMULAS:
        given = {k: v for k, v in arguments.items() if k not in ("device", "instance", "out_dtype")}
        return _through(FORMULAS[op], given, gradients, wanted)
    gradient, epilogue = gradients[0], arguments.get("epilogue")
    if epilogue not in (None, "bilinear", *EPILOGUES):
        raise NotImplementedError(f'ck.{op} has no gradient for epilogue="{epilogue}"')
    linear, activation = EPILOGUES.get(epilogue or "", (None, None))
    if result is not None:
        gradient = torch.ops.aten.threshold_backward(gradient, result, 0)
    elif activation:
        sums = {"c": run(Call(op, {**arguments, "epilogue": linear, "instance": None}))}
        gradient = _through(lambda c: ACTIVATIONS[activation](c), sums, [gradient], ["c"])["c"]
    alpha, beta = arguments.get("alpha", 1), arguments.get("beta", 1)
    found = {
        name: _summed(gradient if beta == 1 else gradient * beta, arguments[name], op, arguments)
        for name in ("bias", "d0", "d1")
        if name in wanted
    }
    needed = _calls(op, arguments, gradient if alpha == 1 else gradient * alpha, wanted)
    return found | {name: run(each) for name, each in needed.items()}


def on_pytorch(call: Call) -> Tensor:
    """Runs one of the calls that `backward` makes, where its kernel is not installed."""
    given = call.arguments
    with paused():
        if call.op in PRODUCTS:
            terms = (given[name] for name in ("d0", "d1") if given.get(name) is not None)
            return call.finish(sum(terms, given["a"] @ given["b"]))
        image = given["x" if "x" in given else "dy"]
        x, w = (
            given[name] if name in given else image.new_empty(1).expand(given[shape])
            for name, shape in (("x", "input_shape"), ("w", "weight_shape"))
        )
        window = (*(given[n] for n in ("stride", "padding", "dilation")), False, [0])
        if call.op == "conv_fwd":
            return call.finish(torch.convolution(x, w, None, *window, given["groups"]))
        mask = ["x" not in given, "w" not in given, False]
        both = torch.ops.aten.convolution_backward(
            given["dy"], x, w, None, *window, given["groups"], mask
        )
        return call.finish(both[mask.index(True)])


def _summed(gradient: Tensor, term: Tensor, op: str, arguments: Arguments) -> Tensor:
    if op in CONVOLUTIONS and term.ndim == 1:  # the channels
        return gradient.movedim(1 - arguments["w"].ndim, -1).sum_to_size(term.shape)
    return gradient.sum_to_size(term.shape)


def _calls(
    op: str, arguments: Arguments, gradient: Tensor, wanted: Collection[str]
) -> dict[str, Call]:
    """The gradient is made dense first, so that what backward calls follows from forward alone."""
    if op in PRODUCTS:
        found = _of_product(arguments["a"], arguments["b"], gradient)
    else:
        found = _of_convolution(op, arguments, gradient)
    device = {"device": arguments["device"]} if arguments.get("device") else {}
    return {
        name: each._replace(arguments={**each.arguments, **device})
        for name, each in found.items()
        if name in wanted
    }


def _of_product(a: Tensor, b: Tensor, gradient: Tensor) -> dict[str, Call]:
    def like(operand: Tensor, matrix: Tensor, left: Tensor, right: Tensor) -> Call:
        op = "gemm" if left.ndim == right.ndim == 2 else "batched_gemm"
        # In the operand's own layout, or autograd would copy a weight's gradient into that.
        turned = matrix.stride(-1) != 1
        factors = {"a": right.mT, "b": left.mT} if turned else {"a": left, "b": right}

        def finish(c: Tensor) -> Tensor:
            return (c.mT if turned else c).sum_to_size(matrix.shape).reshape(operand.shape)

        return Call(op, factors, finish)

    rows, columns, gradient = a, b, gradient.contiguous()
    if b.ndim == 1:
        columns, gradient = b.unsqueeze(1), gradient.unsqueeze(-1)
    if a.ndim == 1:
        rows, gradient = a.unsqueeze(0), gradient.unsqueeze(-2)
    return {"a": like(a, rows, gradient, columns.mT), "b": like(b, columns, rows.mT, gradient)}


def _of_convolution(op: str, arguments: Arguments, gradient: Tensor) -> dict[str, Call]:
    """The three passes are one trilinear form, so each one's gradients are the other two."""
    roles = {name: arguments[name] for name in ("x", "w", "dy") if name in arguments}
    batched = all(each.ndim == gradient.ndim for each in roles.values())
    last = batched and any(is_channels_last(each) for each in roles.values())
    (absent,) = {"x", "w", "dy"} - roles.keys()
    roles[absent] = channels_last(gradient) if last else gradient.contiguous()
    x, w, dy = roles["x"], roles["w"], roles["dy"]
    window = {name: arguments[name] for name in ("stride", "padding", "dilation", "groups")}
    return {
        "x": Call("conv_bwd_data", {"dy": dy, "w": w, "input_shape": list(x.shape), **window}),
        "w": Call("conv_bwd_weight", {"x": x, "dy": dy, "weight_shape": list(w.shape), **window}),
        "dy": Call("conv_fwd", {"x": x, "w": w, **window}),
    }


def _through(
    formula: Callable[..., Any],
    arguments: Arguments,
    gradients: Sequence[Tensor],
    wanted: Collection[str],
) -> Gradients:
    """Computes the results again by the formula, and lets autograd differentiate that."""
    again = torch.is_grad_enabled()  # these gradients will be differentiated in their turn
    with torch.enable_grad(), paused():
        leaves = {name: _leaf(arguments[name], again) for name in wanted}
        results = formula(**{**arguments, **leaves})
        results = results if isinstance(results, tuple) else (results,)
        # A formula leaves out the results that have no gradient, such as indices.
        pairs = [(r, g.to(r.dtype)) for r, g in zip(results, gradients, strict=False)]
        found = torch.autograd.grad(
            [result for result, _ in pairs],
            list(leaves.values()),
            [gradient for _, gradient in pairs],
            create_graph=again,
            allow_unused=True,
        )
    return dict(zip(leaves, found, strict=True))


def _leaf(tensor: Tensor, keep_history: bool) -> Tensor:
    """A tensor of its own even where a call has one tensor twice."""
    if keep_history and tensor.requires_grad:
        return tensor.view_as(tensor)
    return tensor.detach().requires_grad_()

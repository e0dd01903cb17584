"""Rewrites a functional graph of aten ops and ours."""

from __future__ import annotations

from typing import Any, Final, TypeAlias

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.fx.node import map_arg

from ck_kernels import ops
from ck_kernels._errors import ArgumentError, NotBuiltError
from ck_kernels._functions import schema_types
from ck_kernels.torch import fusion, operators, outlines
from ck_kernels.torch.calls import Call

Node: TypeAlias = Any

_aten: Final = torch.ops.aten
_RESHAPES: Final = (_aten.view.default, _aten._unsafe_view.default)
_OF_SHAPES: Final = (_aten.sym_size.int, _aten.sym_stride.int, _aten.sym_numel.default)
_COPIES: Final = (_aten.clone.default, _aten.alias.default)  # dropout, when it is off


def fuse(graph: Any) -> None:
    """Moves the activations and sums that follow our calls into them, and finds RMS norms."""
    for node in graph.find_nodes(op="call_function", target=fusion.RMS_STEPS[0]):
        _join_rms_norm(node)
    for node in [each for each in graph.nodes if _call_of(each)]:
        _skip_copies_of_heads(node)
        while _fuse_next(graph, node):
            pass
    graph.eliminate_dead_code()


def call_directly(graph: Any) -> None:
    """Gradients and casts are in the graph by now, so the dispatcher has nothing left to add."""
    for node in graph.nodes:
        if call := _call_of(node):
            node.target, node.args, node.kwargs = getattr(ops, call.op), (), call.arguments


def _call_of(node: Node) -> Call | None:
    """With nodes in place of tensors."""
    if node.op != "call_function" or getattr(node.target, "namespace", None) != "ck":
        return None
    operator = operators.OPERATORS.get(node.target.overloadpacket.__name__)
    if operator is None:
        return None
    keywords = operator.keywords(node.args, node.kwargs)
    return Call(operator.name, {name: each for name, each in keywords.items() if each is not None})


def _value(argument: Any) -> Any:
    return map_arg(argument, lambda node: node.meta.get("val"))


def _same(first: Any, second: Any) -> bool:
    return bool(statically_known_true(sym_eq(tuple(first), tuple(second))))


def _alike(first: Node, second: Node) -> bool:
    x, y = _value(first), _value(second)
    if x.dtype != y.dtype or x.device != y.device or not _same(x.shape, y.shape):
        return False
    steps = zip(x.shape, x.stride(), y.stride(), strict=True)
    return all(_same([length], [1]) or _same([m], [n]) for length, m, n in steps)


def _readers(node: Node) -> list[Node]:
    return [each for each in node.users if each.target not in _OF_SHAPES]


def _next(node: Node, target: Any) -> Node | None:
    """Its only reader, if that is this op."""
    readers = _readers(node)
    return readers[0] if len(readers) == 1 and readers[0].target is target else None


def _make(node: Node, call: Call) -> None:
    operator = operators.OPERATORS[call.op]
    node.target, node.args = operator.overload, ()
    node.kwargs = schema_types.converted(operator.types, call.arguments)


def _join_rms_norm(square: Node) -> None:
    """With the casts to fp32 and back, and the weight, where it has those."""
    steps = [square]
    for target in (*fusion.RMS_STEPS[1:], _aten.mul.Tensor):
        if (following := _next(steps[-1], target)) is None:
            return
        steps.append(following)
    x, last = square.args[0], steps.pop()
    places = [None if n.kwargs else fusion.rms_step_of(n.target, _value(n.args)) for n in steps]
    if places != list(range(len(steps))) or set(last.args) != {x, steps[-1]}:
        return
    back = _next(last, _aten._to_copy.default)
    if back and x.target is _aten._to_copy.default and _alike(back, x.args[0]):
        if _value(x).dtype != torch.float32:
            return
        x, last = x.args[0], back
    arguments = {"x": x, "eps": steps[2].args[1]}
    if (scaled := _next(last, _aten.mul.Tensor)) and _alike(scaled, last):
        gamma = scaled.args[scaled.args[0] is last]
        weights, rows = _value(gamma), _value(x)
        if getattr(weights, "dtype", None) == rows.dtype and _same(weights.shape, rows.shape[-1:]):
            arguments["gamma"], last = gamma, scaled
    call = Call("rmsnorm", arguments)
    if _value(x).is_contiguous() and _alike(x, last) and _is_installed(call):
        _make(last, call)


def _skip_copies_of_heads(node: Node) -> None:
    """Attention reads heads at any strides, and its result has the order of the query's axes."""
    if (call := _call_of(node)) is None or call.op != "attention":
        return
    copies = ((name, call.arguments[name]) for name in "qkv")
    sources = {name: each.args[0] for name, each in copies if each.target is _aten.clone.default}
    sources = {
        name: each for name, each in sources.items() if _same(_value(each).stride()[-1:], [1])
    }
    turned = _next(node, _aten.transpose.int)
    copy = turned and turned.args[1:] == (1, 2) and _next(turned, _aten.clone.default)
    q = _value(sources.get("q"))
    if (
        turned
        and copy
        and q is not None
        and _same(q.shape, _value(node).shape)
        and q.transpose(1, 2).is_contiguous()
        and _value(copy).is_contiguous()
    ):
        turned.meta["val"] = copy.meta["val"]
        copy.replace_all_uses_with(turned)
    else:
        sources.pop("q", None)
    _make(node, call._replace(arguments=call.arguments | sources))


def _fuse_next(graph: Any, node: Node) -> bool:
    """Moves the one op that reads a call's result, through any reshapes, into the call."""
    if (call := _call_of(node)) is None or isinstance(_value(node), (tuple, list)):
        return False
    last, copies = node, []
    while len(readers := _readers(last)) == 1:
        user = readers[0]
        if user.target in _COPIES and _alike(user, last):
            copies.append(user)
        elif user.target not in _RESHAPES or not _value(node).is_contiguous():
            break
        last = user
    else:
        return False
    step, other = fusion.step_of(user.target, _value(user.args), user.kwargs), None
    if step is None or not _alike(user, last):
        return False
    if step == "add":
        earlier = [each for each in user.args if each < node]
        with graph.inserting_before(node):
            if not earlier or (other := _as_term(graph, earlier[0], node, last)) is None:
                return False
    fused = fusion.fused(call, step, other)
    if fused is None or not _is_installed(fused):
        return False
    _make(node, fused)
    user.replace_all_uses_with(last)
    graph.erase_node(user)
    for each in copies:
        each.replace_all_uses_with(each.args[0])
        graph.erase_node(each)
    return True


def _as_term(graph: Any, other: Node, node: Node, reshaped: Node) -> Node | None:
    """What is added to a reshaped result, in the shape of the result itself."""
    term, result, seen = _value(other), _value(node), _value(reshaped)
    if term.device != result.device:
        return None
    if _same(result.shape, seen.shape):
        # To a convolution, one axis would mean the channels.
        return other if term.ndim != 1 or result.ndim == 2 else None
    width = result.shape[-1]
    if result.ndim != 2 or not isinstance(width, int) or not _same(seen.shape[-1:], [width]):
        return None
    if term.ndim <= 1:
        return other
    if not _alike(other, reshaped):
        return None
    rows = graph.call_function(_aten.view.default, (other, [-1, width]))
    rows.meta["val"] = result
    return rows


def _is_installed(call: Call) -> bool:
    try:
        outlines.check(call._replace(arguments=_value(call.arguments)))
    except (NotBuiltError, ArgumentError):
        return False
    return True

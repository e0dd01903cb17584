"""What the passes ask of a graph's nodes, and how they make one a call of ours."""

from __future__ import annotations

from typing import Any, Final, TypeAlias

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.fx.node import map_arg

from ck_kernels._errors import ArgumentError, NotBuiltError
from ck_kernels._functions import schema_types
from ck_kernels.torch import operators, outlines
from ck_kernels.torch.calls import Call

Node: TypeAlias = Any

aten: Final = torch.ops.aten
RESHAPES: Final = (aten.view.default, aten._unsafe_view.default)
_OF_SHAPES: Final = (aten.sym_size.int, aten.sym_stride.int, aten.sym_numel.default)


def call_of(node: Node) -> Call | None:
    """With nodes in place of tensors."""
    if node.op != "call_function" or getattr(node.target, "namespace", None) != "ck":
        return None
    operator = operators.OPERATORS.get(node.target.overloadpacket.__name__)
    if operator is None:
        return None
    keywords = operator.keywords(node.args, node.kwargs)
    return Call(operator.name, {name: each for name, each in keywords.items() if each is not None})


def value_of(argument: Any) -> Any:
    return map_arg(argument, lambda node: node.meta.get("val"))


def same(first: Any, second: Any) -> bool:
    return bool(statically_known_true(sym_eq(tuple(first), tuple(second))))


def alike(first: Node, second: Node) -> bool:
    """Tensors of one layout. The first may also be a number, as an op's argument can."""
    x, y = value_of(first), value_of(second)
    if not isinstance(x, torch.Tensor):
        return False
    if x.dtype != y.dtype or x.device != y.device or not same(x.shape, y.shape):
        return False
    steps = zip(x.shape, x.stride(), y.stride(), strict=True)
    return all(same([length], [1]) or same([m], [n]) for length, m, n in steps)


def is_view(node: Any) -> bool:
    return bool(getattr(getattr(node, "target", None), "is_view", False))


def readers(node: Node) -> list[Node]:
    return [each for each in node.users if each.target not in _OF_SHAPES]


def only_reader(node: Node, target: Any) -> Node | None:
    """Its only reader, if that is this op."""
    found = readers(node)
    return found[0] if len(found) == 1 and found[0].target is target else None


def make(node: Node, call: Call) -> None:
    operator = operators.OPERATORS[call.op]
    node.target, node.args = operator.overload, ()
    node.kwargs = schema_types.converted(operator.types, call.arguments)


def is_installed(call: Call) -> bool:
    try:
        outlines.check(call._replace(arguments=value_of(call.arguments)))
    except (NotBuiltError, ArgumentError):
        return False
    return True


def inserted(before: Node, target: Any, *args: Any) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(target, args)
    node.meta["val"] = target(*value_of(args))
    return node

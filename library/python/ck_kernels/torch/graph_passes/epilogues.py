"""Moves the activations and sums that follow our calls into them."""

from __future__ import annotations

from typing import Any

from ck_kernels.torch import fusion
from ck_kernels.torch.graph_passes.nodes import (
    RESHAPES,
    Node,
    alike,
    aten,
    call_of,
    is_installed,
    make,
    readers,
    same,
    value_of,
)


def fuse_next(graph: Any, node: Node) -> bool:
    """Moves the one op that reads a call's result, through any reshapes, into the call."""
    if (call := call_of(node)) is None or isinstance(value_of(node), (tuple, list)):
        return False
    last = node
    while len(found := readers(last)) == 1:
        user = found[0]
        if user.target not in RESHAPES or not value_of(node).is_contiguous():
            break
        last = user
    else:
        return False
    step, other = fusion.step_of(user.target, value_of(user.args), user.kwargs), None
    if step is None or not alike(user, last):
        return False
    if step == "add":
        earlier = [each for each in user.args if each < node]
        with graph.inserting_before(node):
            if not earlier or (other := _as_term(graph, earlier[0], node, last)) is None:
                return False
    fused = fusion.fused(call, step, other)
    if fused is None or not is_installed(fused):
        return False
    make(node, fused)
    user.replace_all_uses_with(last)
    graph.erase_node(user)
    return True


def _as_term(graph: Any, other: Node, node: Node, reshaped: Node) -> Node | None:
    """What is added to a reshaped result, in the shape of the result itself."""
    term, result, seen = value_of(other), value_of(node), value_of(reshaped)
    if term.device != result.device:
        return None
    if same(result.shape, seen.shape):
        # To a convolution, one axis would mean the channels.
        return other if term.ndim != 1 or result.ndim == 2 else None
    width = result.shape[-1]
    if result.ndim != 2 or not isinstance(width, int) or not same(seen.shape[-1:], [width]):
        return None
    if term.ndim <= 1:
        return other
    if not alike(other, reshaped):
        return None
    rows = graph.call_function(aten.view.default, (other, [-1, width]))
    rows.meta["val"] = result
    return rows

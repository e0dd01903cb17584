"""Spares a graph copies, and new tensors."""

from __future__ import annotations

import operator
from typing import Any, Final

from ck_kernels.torch.graph_passes.nodes import (
    RESHAPES,
    Node,
    alike,
    aten,
    call_of,
    is_view,
    make,
    only_reader,
    readers,
    same,
    value_of,
)

_COPIES: Final = (aten.clone.default, aten.alias.default)
_ON_STORAGE: Final = (
    aten.copy_.default,
    aten.as_strided.default,
    aten.as_strided_scatter.default,
    aten.view.dtype,
)
_IN_PLACE: Final = {
    aten.add.Tensor: aten.add_.Tensor,
    aten.mul.Tensor: aten.mul_.Tensor,
    aten.relu.default: aten.relu_.default,
    aten.gelu.default: aten.gelu_.default,
    aten.silu.default: aten.silu_.default,
}


def skip_copies_of_heads(node: Node) -> None:
    """Attention reads heads at any strides, and its result has the order of the query's axes."""
    if (call := call_of(node)) is None or call.op != "attention":
        return
    copies = ((name, call.arguments[name]) for name in "qkv")
    sources = {name: each.args[0] for name, each in copies if each.target is aten.clone.default}
    sources = {
        name: each for name, each in sources.items() if same(value_of(each).stride()[-1:], [1])
    }
    turned = only_reader(node, aten.transpose.int)
    copy = turned and turned.args[1:] == (1, 2) and only_reader(turned, aten.clone.default)
    q = value_of(sources.get("q"))
    if (
        turned
        and copy
        and q is not None
        and same(q.shape, value_of(node).shape)
        and q.transpose(1, 2).is_contiguous()
        and value_of(copy).is_contiguous()
    ):
        turned.meta["val"] = copy.meta["val"]
        copy.replace_all_uses_with(turned)
    else:
        sources.pop("q", None)
    k, v = (_repeated_heads(call.arguments[name]) for name in "kv")
    if k and v and same(value_of(k).shape[:2], value_of(v).shape[:2]):
        sources |= {"k": k, "v": v}
    make(node, call._replace(arguments=call.arguments | sources))


def _repeated_heads(node: Node) -> Node | None:
    """The tensor of which it has each head several times in a row."""
    chain = [node]
    for targets in (RESHAPES, _COPIES, [aten.expand.default], [aten.unsqueeze.default]):
        if chain[-1].target not in targets:
            return None
        chain.append(chain[-1].args[0])
    merged, _, expanded, single, source = value_of(chain)
    if source.ndim != 4 or expanded.ndim != 5 or not same(source.stride()[-1:], [1]):
        return None
    (batch, heads, *rest), times = source.shape, expanded.shape[2]
    wanted = ((single, (heads, 1)), (expanded, (heads, times)), (merged, (heads * times,)))
    return chain[-1] if all(same(t.shape, (batch, *own, *rest)) for t, own in wanted) else None


def drop_copies(graph: Any) -> None:
    """Those that change nothing, such as a dropout that is off, and those of a turned residual.

    A sum has the strides of its first term. So once the residual of a transformer is transposed it
    stays so, and every norm copies it. Here the sums go on from the first such copy.
    """
    copies = [each for each in graph.nodes if _is_copy(each) and not _is_seen(each)]
    straight = {each for each in copies if value_of(each).is_contiguous()}
    free: set[Node] = set()  # the sums on whose strides no op depends
    for node in reversed(graph.find_nodes(op="call_function", target=aten.add.Tensor)):
        if all(each in free or each in straight for each in node.users):
            free.add(node)
    for copy in copies:
        kept = source = copy.args[0]
        if alike(source, copy):
            copy.replace_all_uses_with(source)
            graph.erase_node(copy)
        elif copy in straight:
            kept = copy
        for total in [each for each in source.users if each in free and kept < each]:
            if all(each is source or alike(each, kept) for each in total.args):
                total.replace_input_with(source, kept)
                total.meta["val"] = kept.meta["val"]


def _is_copy(node: Node) -> bool:
    return node.target in _COPIES or (node.target in RESHAPES and alike(node, node.args[0]))


def _is_seen(node: Node) -> bool:
    """Whether it matters which memory it has: to the graph's caller, or to an op on storage."""
    for user in node.users:
        if user.op == "output" or user.target in _ON_STORAGE:
            return True
        if (is_view(user) or user.target in (operator.getitem, *RESHAPES)) and _is_seen(user):
            return True
    return False


def work_in_place(graph: Any) -> None:
    """PyTorch's pointwise ops overwrite a result of ours that nothing else reads."""
    for node in [each for each in graph.nodes if each.target in _IN_PLACE]:
        for args in (node.args, node.args[::-1])[: 1 if node.kwargs else 2]:
            if alike(args[0], node) and _is_spent(args[0]):
                node.target, node.args = _IN_PLACE[node.target], args
                break


def _is_spent(node: Node) -> bool:
    is_fresh = call_of(node) is not None or node.target in _IN_PLACE.values()
    return is_fresh and len(readers(node)) == 1

"""Rewrites a functional graph of aten ops and ours."""

from __future__ import annotations

from typing import Any

from ck_kernels.torch import fusion
from ck_kernels.torch.calls import Tensor
from ck_kernels.torch.graph_passes import copies, epilogues, folding, idioms
from ck_kernels.torch.graph_passes.nodes import aten, call_of, is_view


def rewrite(graph: Any) -> None:
    """Afterwards it is no longer functional, and its calls of ours are plain functions."""
    output = graph.output_node()
    were_views = [*map(is_view, output.args[0])]
    _fuse(graph)
    copies.work_in_place(graph)
    folding.fold_views(graph)
    with graph.inserting_before(output):
        results = [
            graph.call_function(_as_no_view, (each,)) if is_view(each) and not was else each
            for each, was in zip(output.args[0], were_views, strict=True)
        ]
    output.args = (type(output.args[0])(results),)


def _as_no_view(result: Tensor) -> Tensor:
    """Autograd would not let the caller change a view that a compiled graph returns."""
    return aten._unsafe_view.default(result, result.shape)


def _fuse(graph: Any) -> None:
    copies.drop_copies(graph)
    for first, join in (
        (fusion.RMS_STEPS[0], idioms.join_rms_norm),
        (aten.neg.default, idioms.join_rotation),
    ):
        for node in graph.find_nodes(op="call_function", target=first):
            join(node)
    graph.eliminate_dead_code()
    for node in [each for each in graph.nodes if call_of(each)]:
        copies.skip_copies_of_heads(node)
        while epilogues.fuse_next(graph, node):
            pass
    for node in graph.find_nodes(op="call_function", target=aten.silu.default):
        idioms.join_gate(node)
    graph.eliminate_dead_code()

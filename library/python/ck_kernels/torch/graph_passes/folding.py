"""Folds the views that lead to a call's tensors into it. Each would cost as much as a small call.

The first run with given shapes makes the views. Later ones replay its record.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple

import torch

from ck_kernels.torch import replay
from ck_kernels.torch.calls import Call
from ck_kernels.torch.graph_passes.nodes import (
    RESHAPES,
    Node,
    aten,
    call_of,
)

# These keep their tensor's address.
_VIEWS: Final = (
    *RESHAPES,
    aten.t.default,
    aten.transpose.int,
    aten.permute.default,
    aten.expand.default,
    aten.unsqueeze.default,
    aten.squeeze.dim,
    aten.alias.default,
)


class _Input(NamedTuple):
    place: int


class _View(NamedTuple):
    op: Any
    args: list[Any]


def fold_views(graph: Any) -> None:
    """Gradients and casts are in the graph by now, so the dispatcher has nothing left to add."""
    for node in graph.nodes:
        if call := call_of(node):
            inputs: list[Node] = []
            recipes = {name: _recipe(each, inputs) for name, each in call.arguments.items()}
            node.target, node.args, node.kwargs = runner(call.op, recipes), tuple(inputs), {}
    graph.eliminate_dead_code()


def runner(op: str, recipes: dict[str, Any]) -> Callable[..., Any]:
    """The layers of a model have the same text, and so share their replays."""
    text = repr((op, recipes))

    def run(*args: Any) -> Any:
        key = replay.key_of(text, args, {})
        if (result := replay.again(key, args)) is None:
            call = Call(op, {name: _made(each, args) for name, each in recipes.items()})
            result = call.run()
            replay.remember(key, call, args, result, result)
        return result

    run.__name__ = op
    return run


def _recipe(value: Any, inputs: list[Node]) -> Any:
    if isinstance(value, (list, tuple)):
        return [_recipe(each, inputs) for each in value]
    if not isinstance(value, torch.fx.Node):
        return value
    if value.target in _VIEWS and not value.kwargs:
        return _View(value.target, _recipe(value.args, inputs))
    if value not in inputs:
        inputs.append(value)
    return _Input(inputs.index(value))


def _made(recipe: Any, args: Sequence[Any]) -> Any:
    if isinstance(recipe, _Input):
        return args[recipe.place]
    if isinstance(recipe, _View):
        return recipe.op(*_made(recipe.args, args))
    return [_made(each, args) for each in recipe] if isinstance(recipe, list) else recipe

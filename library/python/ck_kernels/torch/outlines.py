"""Asks the runtime about a call on real or fake tensors, without running it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

import torch

from ck_kernels import _devices, _dtypes, _on_demand, ops
from ck_kernels._arrays.outline import Outline
from ck_kernels._arrays.view import Layout
from ck_kernels._declarations import Declaration
from ck_kernels._inventory import instances
from ck_kernels._record import Record
from ck_kernels.torch.calls import Call

_GUESS: Final = 64  # for a length that depends on data


def example(number: Any) -> int:
    """The value of a symbolic integer in the example being traced. This adds no guard."""
    if not isinstance(number, torch.SymInt):
        return int(number)
    if number.node.hint is not None:
        return int(number.node.hint)
    expression = number.node.expr
    return int(expression.subs(dict.fromkeys(expression.free_symbols, _GUESS)))


def _outlined(name: str, value: Any, on_host: bool) -> Any:
    if isinstance(value, (list, tuple)):
        return [example(each) for each in value]
    if not isinstance(value, torch.Tensor):
        return example(value) if isinstance(value, torch.SymInt) else value
    dtype = _dtypes.of_array(name, str(value.dtype).removeprefix("torch."))
    shape, strides = ([*map(example, each)] for each in (value.shape, value.stride()))
    device = _devices.HOST if on_host or value.is_meta else _devices.parse(value.device)
    return Outline(Layout.counted_in_elements(dtype, shape, strides), device)


def _results(op: str, arguments: Mapping[str, Any], on_host: bool) -> tuple[Outline, ...]:
    outlined = {name: _outlined(name, value, on_host) for name, value in arguments.items()}
    results = getattr(ops, op)(**outlined)
    return results if isinstance(results, tuple) else (results,)


def layouts_of_results(declaration: Declaration, arguments: Mapping[str, Any]) -> list[Layout]:
    """They are the same on every device, so a model for a GPU can be exported without one."""
    op, anywhere = declaration.op["name"], {**arguments, "device": None, "instance": None}
    # The host code of an op of its own kind comes with its kernels.
    own_kind = not declaration.op["kind"] and not declaration.steps
    on_host = not (own_kind and torch.cuda.is_available())
    if own_kind and not instances(op):
        _on_demand.supplied(lambda: _results(op, anywhere, on_host)[0].record.choose())
    return [each.layout for each in _results(op, anywhere, on_host)]


def record_of(call: Call) -> Record:
    """With null addresses."""
    record: Record = _results(call.op, call.arguments, on_host=False)[0].record
    return record


def check(call: Call) -> None:
    """Raises what the call would, or builds its kernel if that has been asked for."""
    _on_demand.supplied(lambda: record_of(call).choose())

"""Asks the runtime about a call on real or fake tensors, without running it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

import torch

from ck_kernels import _devices, _dtypes, ops
from ck_kernels._arrays.outline import Outline
from ck_kernels._arrays.view import Layout
from ck_kernels._errors import NotBuiltError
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
        return value
    dtype = _dtypes.of_array(name, str(value.dtype).removeprefix("torch."))
    shape, strides = ([*map(example, each)] for each in (value.shape, value.stride()))
    device = _devices.HOST if on_host or value.is_meta else _devices.parse(value.device)
    return Outline(Layout.counted_in_elements(dtype, shape, strides), device)


def _results(op: str, arguments: Mapping[str, Any], on_host: bool) -> tuple[Outline, ...]:
    outlined = {name: _outlined(name, value, on_host) for name, value in arguments.items()}
    results = getattr(ops, op)(**outlined)
    return results if isinstance(results, tuple) else (results,)


def layouts_of_results(op: str, arguments: Mapping[str, Any]) -> list[Layout]:
    """They are the same on every device, so a model for a GPU can be exported without one."""
    anywhere = {**arguments, "device": None, "instance": None}
    try:
        results = _results(op, anywhere, on_host=True)
    except NotBuiltError:  # its host code may be in a GPU's pack alone
        results = _results(op, anywhere, on_host=False)
    return [each.layout for each in results]


def record_of(call: Call) -> Record:
    """With null addresses. Its `choose` tells whether an installed kernel takes the call."""
    record: Record = _results(call.op, call.arguments, on_host=False)[0].record
    return record

"""Sends a call through torch.ops.ck where PyTorch must know of it: for a gradient, or a graph.

torch.compile traces these functions, so they use only what it can follow.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ck_kernels._arrays.torch_kind import has_transform, is_making_a_graph
from ck_kernels._errors import ArgumentError
from ck_kernels._forking import importing
from ck_kernels._functions import schema_types


def is_recorded(out: Any, *inputs: Any) -> bool:
    """Every call on tensors asks this, so the usual answer must be quick."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    if torch.compiler.is_dynamo_compiling():
        return isinstance(inputs[0], torch.Tensor)
    core = torch._C
    if (
        core._len_torch_dispatch_stack()
        or core._len_torch_function_stack()
        or core._is_tracing()
        or core._is_any_autocast_enabled()
    ):
        return _looks_recorded(torch, out, inputs)
    gradients = core.is_grad_enabled()
    for each in inputs:
        if type(each) in _plain_types:
            if gradients and each.requires_grad:
                return _looks_recorded(torch, out, inputs)
        elif each is not None and type(each) is not float:
            return _looks_recorded(torch, out, inputs)
    return False


_plain_types: set[type] = set()


def _looks_recorded(torch: Any, out: Any, inputs: tuple[Any, ...]) -> bool:
    _plain_types.update((torch.Tensor, torch.nn.Parameter))
    arrays = [each for each in inputs if hasattr(each, "__dlpack__")]
    kinds = {kind.__name__ for each in arrays for kind in type(each).__mro__}
    # Where this says no, the general path says what is wrong.
    if not all(isinstance(each, (torch.Tensor, torch.fx.Proxy)) for each in arrays):
        return False
    if "Proxy" in kinds or has_transform(torch, arrays):
        return "Proxy" in kinds
    if kinds & {"FakeTensor", "FunctionalTensor"} or is_making_a_graph(torch):
        return True
    if not arrays or any(each._python_dispatch or each.is_meta for each in arrays):
        return False
    if out is None and torch.is_autocast_enabled(arrays[0].device.type):
        return True
    return bool(torch.is_grad_enabled()) and any(each.requires_grad for each in arrays)


def as_operator(name: str, /, out: Any, **arguments: Any) -> Any:
    types, optional = (
        dict([each.split(":") for each in part.split()]) for part in _define(name).split(";")
    )
    # For each optional result: whether it is returned, and the array that it is written to.
    asked = [(arguments.pop(flag), arguments.pop(result)) for flag, result in optional.items()]
    if any(flag or array is not None for flag, array in asked):
        name = "_with_".join([name, *optional.values()])
    else:
        asked = []
    given = list(out) if isinstance(out, tuple) else [out]
    if "out_dtype" in arguments and arguments["out_dtype"] is None and given[0] is not None:
        arguments["out_dtype"] = given[0].dtype
    operator = getattr(sys.modules["torch"].ops.ck, name)
    found = operator(**schema_types.converted(types, arguments))
    results = list(found) if isinstance(found, tuple) else [found]
    count = len(results) - len(asked)
    if isinstance(out, tuple) and len(out) != count:
        raise ArgumentError(f"out has {len(out)} items; it must have {count}")
    given += [None] * (count - len(given)) + [array for _, array in asked]
    results = [r if t is None else _written(t, r) for t, r in zip(given, results, strict=True)]
    results = results[:count] + [results[count + i] for i, each in enumerate(asked) if each[0]]
    return tuple(results) if len(results) > 1 else results[0]


def _written(out: Any, result: Any) -> Any:
    """`copy_` alone would broadcast and convert."""
    is_proxy = isinstance(result, sys.modules["torch"].fx.Proxy)
    if not is_proxy and (out.shape != result.shape or out.dtype != result.dtype):
        raise ArgumentError(
            f"out has shape {tuple(out.shape)} and type {out.dtype}, "
            f"and the result has {tuple(result.shape)} and {result.dtype}"
        )
    return out.copy_(result)


@schema_types.run_while_tracing
def _define(name: str) -> str:
    """Returns `ARGUMENT:TYPE ...;FLAG:RESULT ...`. On dicts, torch.compile would need guards.

    ck_kernels.torch is built on the functions that come here, and is loaded only when needed.
    """
    with importing:
        operators = importlib.import_module("ck_kernels.torch.operators")
    operator = operators.define(name)
    parts = (operator.types, operators.optional_results(operator.declaration))
    return ";".join(" ".join(map(":".join, part.items())) for part in parts)

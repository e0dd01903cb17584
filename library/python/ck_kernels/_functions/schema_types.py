"""Turns a function's arguments into those of its PyTorch operator. torch.compile traces this.

The functions take more than a schema does: a range, a NumPy integer, "fp16".
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Mapping
from typing import Any, Final, TypeVar

from ck_kernels import _devices, _dtypes
from ck_kernels._errors import ArgumentError
from ck_kernels._functions import arguments as check

NUMBER: Final = "_number"  # after the name of an operand that a number may stand in for
NAME: Final = "_name"  # after the name of a list that a word may stand in for
DEVICE: Final = "run_on"  # PyTorch gives the name `device` a meaning of its own

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def run_while_tracing(function: FunctionT) -> FunctionT:
    """torch.compiler.assume_constant_result, without the import of PyTorch."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def converted(types: Mapping[str, str], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`types` has the schema's type of each argument of the operator."""
    found = {}
    for keyword, value in keywords.items():
        name = DEVICE if keyword == "device" else keyword
        if name + NUMBER in types and isinstance(value, numbers.Real):
            name += NUMBER
        if name + NAME in types and isinstance(value, str):
            name += NAME
        if value is not None and name not in types:
            raise ArgumentError(
                f"{name} is given, and the PyTorch operator has no such result; "
                "make this call eagerly, under torch.no_grad()"
            )
        if value is not None:
            found[name] = in_type(name, types[name], value)
    return found


def in_type(name: str, kind: str, value: Any) -> Any:
    torch = sys.modules["torch"]
    symbolic = (torch.SymInt, torch.fx.Proxy, torch.fx.Node)
    if value is None or kind == "Tensor" or isinstance(value, symbolic):
        return value
    if kind.endswith("]"):
        several = isinstance(value, (list, tuple, range)) or getattr(value, "ndim", None)
        return [in_type(name, "int", each) for each in (value if several else [value])]
    if kind == "int":
        return value if isinstance(value, int) else check.integer(name, value)
    if kind == "float":
        if not isinstance(value, (int, float, torch.SymFloat)):
            check.real(name, value)
        return float(value)
    if kind == "bool":
        return bool(value)
    if kind == "ScalarType":
        return value if isinstance(value, torch.dtype) else getattr(torch, _dtype_name(value))
    if isinstance(value, str):
        return value
    return _device_label(value) if name == DEVICE else getattr(value, "id", value)


@run_while_tracing
def _dtype_name(value: Any) -> str:
    return _dtypes.parse("out_dtype", value).array_name


@run_while_tracing
def _device_label(value: Any) -> str:
    return _devices.label(_devices.parse(value))

"""Defines torch.ops.ck.NAME for every op, the library's or a user's, from its declaration."""

from __future__ import annotations

import ast
import functools
import itertools
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

import torch

from ck_kernels import _runtime, ops
from ck_kernels._declarations import Declaration
from ck_kernels._functions.schema_types import DEVICE, NAME, NUMBER, in_type
from ck_kernels._functions.writer import Function
from ck_kernels.torch import gradients, interception, shapes
from ck_kernels.torch.calls import Call

_SCHEMA_TYPES: Final = {
    "f64": "float",
    "f32": "float",
    "int": "int",
    "axis": "int",
    "bool": "bool",
    "ints": "SymInt[1]",
    "axes": "int[1]",
    "choice": "str",
}
_KINDS_IN_LOW_PRECISION: Final = ("gemm", "conv", "attention")
_NARROWABLE: Final = (torch.float32, torch.float16, torch.bfloat16)


class _Argument(NamedTuple):
    name: str
    type: str
    default: str  # as Python source; empty if a call must give it


def _arguments_of(declaration: Declaration) -> list[_Argument]:
    """Those of the op's Python function. None is keyword-only, which autograd would not reach."""
    found, positional, keywords = [], *Function(declaration).arguments()
    asking = optional_results(declaration)
    for name, _, default, _ in (each for each in positional + keywords if each.name not in asking):
        if (operand := declaration.operands.get(name)) is None:
            parameter = declaration.parameters.get(name)
            fixed = "ScalarType" if name == "out_dtype" else "SymInt[]"
            found.append((name, _SCHEMA_TYPES[parameter["type"]] if parameter else fixed, default))
            if parameter and parameter["type"] == "ints" and parameter["choices"]:
                found.append((name + NAME, "str", "None"))
        elif operand["or_number"]:
            found += [(name, "Tensor", "None"), (name + NUMBER, "float", "None")]
        elif not operand["writes"]:
            found.append((name, "Tensor", default))
    found += [(DEVICE, "str", "None"), ("instance", "str", "None")]
    found.sort(key=lambda each: bool(each[2]))
    return [_Argument(*each) for each in found]


def _value_of(source: str) -> Any:
    """An infinite default, which no schema can spell, is left to the function."""
    return None if source.startswith("float(") else ast.literal_eval(source)


class Operator:
    def __init__(self, declaration: Declaration, optional: Sequence[str] = ()) -> None:
        """`optional` are further results, which make another operator: max_pool_with_indices."""
        self.declaration, self.name = declaration, declaration.op["name"]
        self._asking = {declaration.operands[name]["returned_if"]: True for name in optional}
        own_name = "_with_".join([self.name, *optional])
        self.arguments = _arguments_of(declaration)
        self.types = {each.name: each.type for each in self.arguments}
        written = ((name, each) for name, each in declaration.operands.items() if each["writes"])
        self.results = [name for name, each in written if not each["optional"]]
        self.results += optional
        self._defaults = {
            name: in_type(name, kind, _value_of(default))
            for name, kind, default in self.arguments
            if default
        }
        self._unspelt = {name for name, _, text in self.arguments if text.startswith("float(")}
        self._definition = definition = torch.library.custom_op(
            f"ck::{own_name}", self._run, mutates_args=(), schema=self._schema()
        )
        definition.register_fake(self._fake)
        if gradients.exist_for(self.name):
            definition.register_autograd(self._backward, setup_context=self._save)
        self.overload = getattr(torch.ops.ck, own_name).default
        for device in ("cpu", "cuda"):
            autocast = functools.partial(self._autocast, device)
            _library().impl(own_name, autocast, f"Autocast{device.upper()}")

    def _schema(self) -> str:
        def spelt(name: str, kind: str, default: str) -> str:
            value = self._defaults.get(name)
            if default and value is None:
                return f"{kind}? {name}=None"
            return f"{kind} {name}" + (default and f"={value!r}")

        returned = ", ".join(["Tensor"] * len(self.results))
        return f"({', '.join(spelt(*each) for each in self.arguments)}) -> ({returned})"

    def keywords(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """All those of the Python function, for a call of the operator."""
        given = dict(zip((each.name for each in self.arguments), args, strict=False), **kwargs)
        found = self._defaults | {name: each for name, each in given.items() if each is not None}
        for name, suffix in itertools.product(self.types, (NUMBER, NAME)):
            if (instead := found.pop(name + suffix, None)) is not None:
                found[name] = instead
        found["device"] = found.pop(DEVICE)
        return {k: v for k, v in found.items() if v is not None or k not in self._unspelt}

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        with torch.no_grad():  # or the function would come back here
            return getattr(ops, self.name)(**self.keywords(args, kwargs), **self._asking)

    def _fake(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self.keywords(args, kwargs) | self._asking
        found = shapes.fake_results(self.declaration, self.results, arguments)
        return tuple(found) if len(found) > 1 else found[0]

    def _save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        arguments = self.keywords(inputs, {})
        ctx.tensors = [name for name, each in arguments.items() if isinstance(each, torch.Tensor)]
        ctx.others = {name: each for name, each in arguments.items() if name not in ctx.tensors}
        keep = gradients.reads_result(self.name, arguments)
        ctx.save_for_backward(output if keep else None, *(arguments[n] for n in ctx.tensors))
        # What accelerate() does about a missing kernel holds for the gradients too.
        ctx.run = getattr(interception.current_handler(), "backward_runner", None) or Call.run

    def _backward(self, ctx: Any, *incoming: Any) -> tuple[Any, ...]:
        result, *tensors = ctx.saved_tensors
        arguments = ctx.others | dict(zip(ctx.tensors, tensors, strict=True))
        names = [each.name for each in self.arguments[: len(ctx.needs_input_grad)]]
        wanted = [name for name, needs in zip(names, ctx.needs_input_grad, strict=True) if needs]
        with torch._C._DisableAutocast():
            found = gradients.backward(self.name, arguments, result, incoming, wanted, ctx.run)
        return tuple(found.get(name) for name in names)

    def _autocast(self, device: str, *args: Any) -> Any:
        """Products run in autocast's type. Other ops bring their operands to the widest one."""
        operands = [self.declaration.operands.get(each.name) for each in self.arguments]
        is_product = self._is_a_product()
        free = {
            index: each
            for index, (each, operand) in enumerate(zip(args, operands, strict=False))
            if operand and each is not None and each.dtype in _NARROWABLE
            if not operand["dtype"] and (is_product or not operand["or_dtypes"])
        }
        dtype = torch.get_autocast_dtype(device)
        if free and not is_product:
            dtype = functools.reduce(torch.promote_types, (each.dtype for each in free.values()))
        with torch._C._DisableAutocast():
            return self.overload(*(a.to(dtype) if i in free else a for i, a in enumerate(args)))

    def _is_a_product(self) -> bool:
        first = self.declaration.steps[0]["op"] if self.declaration.steps else self.name
        return (_runtime.declarations()[first].op["kind"] or first) in _KINDS_IN_LOW_PRECISION


OPERATORS: Final[dict[str, Operator]] = {}
_FULLER: Final[list[Operator]] = []  # an operator lives as long as its definition
_defining: Final = threading.Lock()


@functools.cache
def _library() -> Any:
    return torch.library.Library("ck", "FRAGMENT")


def define(name: str) -> Operator:
    with _defining:
        if name not in OPERATORS:
            declaration = _runtime.declarations()[name]
            OPERATORS[name] = Operator(declaration)
            if optional := optional_results(declaration):
                _FULLER.append(Operator(declaration, list(optional.values())))
    return OPERATORS[name]


def optional_results(declaration: Declaration) -> dict[str, str]:
    """By the flag that asks for each."""
    operands = declaration.operands.items()
    return {each["returned_if"]: name for name, each in operands if each["returned_if"]}


def define_all() -> None:
    for name in _runtime.declarations():
        define(name)

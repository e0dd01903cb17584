"""A problem, completed from its op's declaration. No array is made here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import ck_kernels as ck
from buildcfg.base.errors import BuildError
from buildcfg.inputs.targets import TARGETS
from buildcfg.verify.bounds import Array, widened
from buildcfg.verify.declared import Parameter
from buildcfg.verify.problem import DENSE, Problem, Shape, Storage
from buildcfg.verify.subjects import Subject
from ck_kernels import _dtypes
from ck_kernels._arrays.view import Layout


@dataclass(frozen=True)
class Tensor:
    dtype: np.dtype[Any]
    shape: Shape
    storage: Storage = DENSE
    fastest: int = -1

    @property
    def strides(self) -> Shape:
        order = list(range(len(self.shape)))
        if len(order) > 1:
            order.append(order.pop(self.fastest))
        storage, strides, step = self.storage, [0] * len(order), abs(self.storage.step)
        for position, axis in enumerate(reversed(order)):
            strides[axis] = (-step if storage.flipped else step) if position else storage.step
            step = step * max(self.shape[axis], 1) + (0 if position else storage.padding)
        return tuple(strides)

    @property
    def layout(self) -> Layout:
        dtype = _dtypes.parse("dtype", self.dtype)
        return Layout.counted_in_elements(dtype, self.shape, self.strides)

    def __str__(self) -> str:
        return f"{self.shape} strides {self.strides} +{self.storage.offset}"


class Call:
    def __init__(self, subject: Subject, problem: Problem) -> None:
        self.subject, self.problem = subject, problem
        self._style, self._turn = problem.variant % 3, problem.variant // 3
        self.parameters: dict[str, Any] = {}
        for name, parameter in subject.parameters.items():  # choices come first
            self.parameters[name] = self._value(name, parameter)
        if name := subject.operands["out"].shape_from:
            self.parameters[name] = self._shape("out")
        present, written = self._present(subject.inputs), self._present(subject.results)
        self.results = {name: self._tensor(name, self._shape(name)) for name in written}
        self.numbers = [
            n for n in present if subject.operands[n].or_number and problem.variant == 1
        ]
        self.inputs = {name: self._tensor(name, self._input_shape(name)) for name in present}
        self.in_place = self._in_place()  # an input, by result
        lengths = (length for each in self.inputs.values() for length in each.shape)
        self.terms = max(lengths, default=1) if problem.terms is None else problem.terms

    def run(self, operands: Mapping[str, Any], pinned: bool = True) -> None:
        op = self.subject.op
        outs = {name: operands[name] for name in self.results if not op.operands[name].optional}
        getattr(ck.ops, op.name)(
            **{name: each for name, each in operands.items() if name not in outs},
            **self.parameters,
            out=tuple(outs.values()) if len(outs) > 1 else outs["out"],
            **({"instance": self.subject.id} if pinned and not op.steps else {}),
        )

    def arguments(self, values: Mapping[str, Array]) -> dict[str, Any]:
        """For the functions of a reference.py, which may change these arrays."""
        wide = {name: widened(each) for name, each in values.items()}
        return {**{name: wide.get(name) for name in self.subject.inputs}, **self.parameters}

    @property
    def features(self) -> str:
        """The same for two calls that differ only in sizes, storage and numbers."""
        whole = {name: t.shape == self.results["out"].shape for name, t in self.inputs.items()}
        switches = [each for each in self.parameters.values() if isinstance(each, str | bool)]
        return repr((whole, self.numbers, [*self.results], self.in_place, switches))

    def __str__(self) -> str:
        numbers = dict.fromkeys(self.numbers, "a number")
        parts = {**self.inputs, **numbers, **self.results, **self.in_place, **self.parameters}
        return f"{self.subject.op.name}({', '.join(f'{k}={v}' for k, v in parts.items())})"

    def _tensor(self, name: str, shape: Shape) -> Tensor:
        operand, instance = self.subject.operands[name], self.subject.instance
        dtype = operand.dtype or (instance.output, *instance.dtypes)[operand.same_as]
        dtype = self.problem.dtypes.get(name, dtype)
        target = TARGETS.get(instance.target.partition(":")[0])
        alike = [each for each in _dtypes.DTYPES if each.name == dtype]
        encoding = alike[-1 if target and target.fp8 == "fnuz" else 0]
        storage = self.problem.stored.get(name, self.problem.storage)
        return Tensor(
            _dtypes.to_numpy(encoding), shape, storage, self.problem.fastest.get(name, -1)
        )

    def _shape(self, name: str) -> Shape:
        if name in self.problem.shapes:
            return tuple(self.problem.shapes[name])
        axes, sizes = self.subject.operands[name].shape, {"...": (), **self.problem.sizes}
        if axes is None or not set(axes) <= sizes.keys():
            hint = "give it one in op.toml, or add `problems` to reference.py"
            raise BuildError(f"nothing says what shape {name} has", hint)
        return tuple(n for axis in axes for n in (sizes[axis] if axis == "..." else [sizes[axis]]))

    def _input_shape(self, name: str) -> Shape:
        if name in self.numbers:
            return ()
        operand, usual, whole = self.subject.operands[name], self._shape(name), self._shape("out")
        if name in self.problem.shapes or name == self.subject.inputs[0]:
            return usual
        if operand.broadcasts and len(whole) > 1:
            # Vectors along a row cannot repeat one element; a product's epilogue can.
            takes_columns = self.subject.vector == 1 or self.subject.instance.layout
            column = (whole[-2], 1) if takes_columns else usual
            return (usual, whole[-1:] if usual == whole else whole, column)[self._style]
        first = self.subject.operands[self.subject.inputs[0]]
        per_row = operand.shape == ["..."] != first.shape  # which the runtime does not broadcast
        leads = "..." in (operand.shape or ()) and len(self.problem.sizes.get("...", ())) > 1
        return usual[1:] if leads and not per_row and self._style == 1 else usual

    def _present(self, names: list[str]) -> list[str]:
        operands = self.subject.operands
        optional = [
            name for name in names if operands[name].optional and not operands[name].chooser
        ]
        absent = ([], optional, optional[1 - self._turn % 2 :: 2])[self._style]
        wanted = (n for n in names if self.problem.present.get(n, n not in absent))
        return [n for n in wanted if operands[n].goes_with(self.parameters)]

    def _in_place(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, result in self.results.items() if self._style == 2 else ():
            allowed = self.subject.operands[name].may_alias
            free = [n for n in allowed if self.inputs.get(n) == result and n not in found.values()]
            if free:
                found[name] = free[self._turn % len(free)]
        return found

    def _value(self, name: str, parameter: Parameter) -> Any:
        problem, position = self.problem, len(self.parameters)
        if parameter.selects:
            value = self.subject.facts[name]
            return bool(value) if parameter.type == "bool" else value
        if name in problem.parameters:
            return problem.parameters[name]
        if not parameter.goes_with(self.parameters):
            return parameter.default
        if parameter.type == "choice":
            choice = problem.variant if problem.choice is None else problem.choice
            return parameter.choices[choice % len(parameter.choices)]
        if parameter.type == "bool":
            switches = sum(isinstance(each, bool) for each in self.parameters.values())
            return self._style == switches % 3
        if parameter.type in ("axis", "axes"):
            return -1 if parameter.required else parameter.default
        if self._style == 2 and not parameter.required:
            return parameter.default
        values = _telling_numbers(parameter)
        return values[(problem.variant + position) % len(values)]


def _telling_numbers(parameter: Parameter) -> list[Any]:
    """Within its bounds, exact in every type, and unlike any usual default."""
    whole, low, high = parameter.type in ("int", "ints"), parameter.min, parameter.max
    usual = [each for each in ((3, -7) if whole else (0.5, -1.25)) if low <= each <= high]
    return usual or [(int if whole else float)(each) for each in (low, high) if np.isfinite(each)]

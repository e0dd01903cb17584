"""The declarations of the installed ops, with their values typed."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ck_kernels import _runtime
from ck_kernels._declarations import Declaration, Fields, listed

_READERS: dict[str, Any] = {"f64": float, "f32": float, "choice": str, "bool": "1".__eq__}


class _Argument:
    def __init__(self, fields: Fields) -> None:
        self.chooser, _, choices = fields["only_for"].partition(":")
        self.only_for = listed(choices)

    def goes_with(self, parameters: Mapping[str, Any]) -> bool:
        return not self.chooser or parameters[self.chooser] in self.only_for


class Operand(_Argument):
    def __init__(self, fields: Fields, slots: list[str]) -> None:
        super().__init__(fields)
        self.dtype, self.same_as = fields["dtype"], int(fields["same_as"] or 0)
        self.shape = listed(fields["shape"].strip("()")) if fields["shape"] else None
        self.shape_from = fields["shape_from"]
        self.writes, self.optional = bool(fields["writes"]), bool(fields["optional"])
        self.broadcasts, self.or_number = bool(fields["broadcasts"]), bool(fields["or_number"])
        self.may_alias = [n for i, n in enumerate(slots) if int(fields["may_alias"] or 0) >> i & 1]


class Parameter(_Argument):
    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.type, self.choices = fields["type"], listed(fields["choices"])
        self.min, self.max = float(fields["min"] or "-inf"), float(fields["max"] or "inf")
        self.required, self.selects = bool(fields["required"]), bool(fields["selects"])
        self.hidden = bool(fields["hidden"])
        values = tuple(map(_READERS.get(self.type, int), listed(fields["default"])))
        self.default: Any = values[0] if len(values) == 1 else values or None


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    kind: str
    forms: list[str]
    operands: dict[str, Operand]
    parameters: dict[str, Parameter]
    steps: list[str]

    @staticmethod
    def of(records: Declaration) -> Op:
        return Op(
            records.op["name"],
            records.op["kind"],
            records.forms,
            {name: Operand(each, [*records.operands]) for name, each in records.operands.items()},
            {name: Parameter(each) for name, each in records.parameters.items()},
            [step["op"] for step in records.steps],
        )


@functools.cache
def installed_ops() -> dict[str, Op]:
    return {name: Op.of(each) for name, each in _runtime.declarations().items()}

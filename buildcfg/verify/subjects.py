"""What is verified: an instance, or a composed op in one signature and layout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import ck_kernels as ck
from buildcfg.verify.declared import Op, Operand, Parameter, installed_ops
from buildcfg.verify.problem import FLIPPED, PADDED, RAGGED, SCATTERED, Storage
from buildcfg.verify.references import kind_module, reference_module
from ck_kernels import _dtypes


@dataclass(frozen=True)
class Subject:
    op: Op
    instance: ck.Instance  # of a composed op, one of its first step

    @staticmethod
    def of(instance: ck.Instance) -> Subject:
        return Subject(_op_of(instance), instance)

    @property
    def id(self) -> str:
        if not self.op.steps:
            return self.instance.id
        parts = (self.op.name, *dict.fromkeys(self.instance.dtypes), self.instance.layout)
        return "_".join(filter(None, parts))

    @property
    def form(self) -> str:
        """The name that its op is selected by."""
        return self.op.name if self.op.steps else self.instance.op

    @property
    def operands(self) -> dict[str, Operand]:
        return self.op.operands

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name, each in self.operands.items() if not each.writes]

    @cached_property
    def results(self) -> list[str]:
        return [name for name, each in self.operands.items() if each.writes]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Those that a caller sets, without the numbers that stand in for operands."""
        listed = self.op.parameters.items()
        return {n: each for n, each in listed if not each.hidden and n not in self.operands}

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The instance's tile and axes, and its op's constants."""
        declared = _op_of(self.instance).parameters.items()
        constants = {name: each.default for name, each in declared if each.hidden}
        return {**constants, "epilogue": self.instance.epilogue, **self.instance.parameters}

    @property
    def on_gpu(self) -> bool:
        return self.instance.target != "cpu"

    @property
    def element_bytes(self) -> int:
        """Of the first input."""
        return _dtypes.parse("dtype", self.instance.dtypes[0]).bytes

    @cached_property
    def vector(self) -> int:
        """The elements that must divide the inputs' addresses, strides and fastest axes."""
        # A kernel for rows moves its result in vectors too.
        moved = (*self.instance.dtypes, *[self.instance.output] * (self.op.kind == "rows"))
        narrowest = min(_dtypes.parse("dtype", each).bytes for each in moved)
        return max(int(self.facts.get("vector_bytes", 0)) // narrowest, 1)

    def fit(self, length: int) -> int:
        """The next length that vectors divide."""
        return -(-length // self.vector) * self.vector

    @property
    def storage(self) -> Storage:
        """With gaps, and as unaligned as the tile allows."""
        return RAGGED if self.vector == 1 else PADDED

    @property
    def worst_storage(self) -> Storage:
        return SCATTERED if self.vector == 1 else FLIPPED

    @property
    def references(self) -> ModuleType:
        return reference_module(self.op.name, self.instance.target)

    def function(self, name: str) -> Callable[..., Any] | None:
        """That of the op's reference.py, or else that of its kind."""
        # A composed op has the shapes of its first step, and none of its mathematics.
        kind = _op_of(self.instance).kind if name == "problems" else self.op.kind
        return getattr(self.references, name, None) or getattr(kind_module(kind), name, None)


def _op_of(instance: ck.Instance) -> Op:
    return next(op for op in installed_ops().values() if instance.op in op.forms)


def subjects_on(device: ck.Device | str) -> list[Subject]:
    """Where packs share an id, a call gets the best pack's instance."""
    best: dict[str, Subject] = {}
    for instance in ck.instances(target=device):
        best.setdefault(instance.id, Subject.of(instance))
    parts = sorted(best.values(), key=lambda subject: subject.vector)
    for op in installed_ops().values():
        for part in parts if op.steps else ():
            whole = Subject(op, part.instance)
            is_new = part.op.name == op.steps[0] and whole.id not in best
            if is_new and ck.has(op.name, part.instance.dtypes[0], device):
                best[whole.id] = whole
    return list(best.values())

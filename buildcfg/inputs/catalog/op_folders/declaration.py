"""An op.toml with all that follows from it: the one description that every consumer reads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from buildcfg.inputs.catalog.abi import hash_text
from buildcfg.inputs.catalog.op_folders.op_file import OperandTable, OpFolderFile, ParameterTable

Signature = tuple[tuple[str, ...], str]


@dataclass(frozen=True)
class HostKind:
    name: str
    abi: str  # a hash of what its host code and its kernels must agree on
    header: str  # its host.hpp, as a source includes it
    in_runtime: bool  # otherwise an op brings it, and it ships in that op's packs


@dataclass(frozen=True)
class Parameter:
    table: ParameterTable  # of any type but `epilogue`, which is a choice here
    selects: bool = False  # whether instances differ by it
    hidden: bool = False  # set by op.toml or by the kind, and not by callers
    required: bool = False


@dataclass(frozen=True)
class Step:
    op: str
    sources: tuple[str, ...]  # by the part's slot: an operand, "#N" for a temporary, or "-"


@dataclass(frozen=True, eq=False)
class Declaration:
    file: OpFolderFile
    folder: Path
    own: bool  # whether it is the library's, and not from a user's `op_folders`
    kind: HostKind | None  # None for a composed op
    operands: Mapping[str, OperandTable]  # by slot: `out`, the inputs, and then other results
    parameters: Mapping[str, Parameter]
    forms: tuple[str, ...]  # the names that it is selected by
    signatures: tuple[Signature, ...]
    layouts: tuple[str, ...]
    steps: tuple[Step, ...]

    @property
    def name(self) -> str:
        return self.file.op

    @property
    def arguments(self) -> list[str]:
        """Of its function, but for the results. Those after a `*` are keywords."""
        if self.file.arguments is not None:
            return self.file.arguments.replace(",", " ").split()
        inputs = [name for name, each in self.operands.items() if not each.writes]
        return [*inputs, *filter(None, [self.operands["out"].shape_from]), *self.file.parameters]

    @cached_property
    def abi(self) -> str:
        return hash_text(repr(tuple(self.contract.values())))

    @property
    def contract(self) -> dict[str, object]:
        """What its kernels take for granted, by key. A new default or axis value leaves it."""
        ignored = {"about", "default", "min", "max", "only_for", "usual_shape", "returned_if"}
        operands = [(n, o.model_dump(exclude=ignored)) for n, o in self.operands.items()]
        parameters = [
            (name, each.table.type, each.selects or each.table.choices)
            for name, each in self.parameters.items()
        ]
        kind, host = self.kind and self.kind.abi, self.file.host
        return {"kind": kind, "operands": operands, "parameters": parameters, "host": host}

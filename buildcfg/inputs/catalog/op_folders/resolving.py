"""From the op.toml files of a catalog to their declarations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildcfg.base.errors import InputError, Problems, quote, suggest_or_list
from buildcfg.inputs.catalog.abi import hash_headers, included_beside
from buildcfg.inputs.catalog.declarations import KindTable
from buildcfg.inputs.catalog.op_folders import checking
from buildcfg.inputs.catalog.op_folders.declaration import (
    Declaration,
    HostKind,
    Parameter,
    Signature,
    Step,
)
from buildcfg.inputs.catalog.op_folders.op_file import (
    EpilogueTable,
    OperandTable,
    OpFolderFile,
    ParameterTable,
    StepTable,
)
from buildcfg.inputs.reading.validation import Validated

OP_FILE, HOST = "op.toml", "host.hpp"


@dataclass(frozen=True)
class Folder:
    path: Path
    file: Validated[OpFolderFile]
    own: bool

    @property
    def include_name(self) -> str:
        """What units call the folder. A user's may lie anywhere, under any name."""
        return self.path.name if self.own else self.file.value.op


class Resolver:
    def __init__(
        self,
        folders: Sequence[Folder],
        runtime_kinds: Mapping[str, tuple[Path, KindTable]],
        epilogues: Mapping[str, EpilogueTable],
        dtypes: Sequence[str],
        signature: Callable[[str], Signature],
        problems: Problems,
    ) -> None:
        self._folders = {folder.file.value.op: folder for folder in folders}
        self._tables = {name: table for name, (_, table) in runtime_kinds.items()}
        self._epilogues, self._dtypes, self._signature = epilogues, dtypes, signature
        self._problems = problems
        self.hashed_files: list[Path] = []
        self._kinds = {
            name: HostKind(name, self._hash([path / "arguments.hpp"]), f"kinds/{name}/{HOST}", True)
            for name, (path, _) in runtime_kinds.items()
        }
        for folder in folders:
            if (folder.path / HOST).is_file():
                self._add_kind(folder)

    def declarations(self) -> list[Declaration]:
        self._problems.raise_any()
        found = [self._declare(folder) for folder in self._folders.values()]
        self._problems.raise_any()
        return [declaration for declaration in found if declaration]

    def _passes(self, folder: Folder, *groups: Iterable[checking.Fault]) -> bool:
        faults = [fault for group in groups for fault in group]
        for path, message, hint in faults:
            self._problems.add(message, folder.file.place(path), hint)
        return not faults

    def _hash(self, headers: Sequence[Path]) -> str:
        self.hashed_files += headers
        return hash_headers(headers)

    def _add_kind(self, folder: Folder) -> None:
        name = folder.file.value.kind or folder.file.value.op
        abi = self._hash(included_beside(folder.path / HOST))
        header = f"ops/{folder.include_name}/{HOST}"
        if name in self._kinds:
            hint = f"give the kind of this folder's {HOST} a name of its own"
            self._passes(folder, [(("kind",), f"the kind {name} exists already", hint)])
        self._kinds.setdefault(name, HostKind(name, abi, header, in_runtime=False))

    def _declare(self, folder: Folder) -> Declaration | None:
        file = folder.file.value
        parameters = self._parameters(file)
        if not self._passes(
            folder,
            checking.operand_faults(file, self._dtypes),
            checking.parameter_faults(file, parameters),
            checking.condition_faults(file, parameters),
            checking.axis_faults(file, parameters),
            checking.argument_faults(file),
            self._structure_faults(file),
        ):
            return None
        signatures: list[Signature] = []
        steps: list[Step] = []
        kind = None if file.steps else self._kinds[file.kind or file.op]
        if not self._passes(
            folder,
            self._read_signatures(file, signatures),
            self._read_steps(file, steps),
            checking.layout_faults(file, self._layouts(kind.name))
            if kind and kind.in_runtime and not folder.own
            else (),
            checking.kind_faults(file, kind.name, self._tables[kind.name])
            if kind and kind.in_runtime
            else (),
        ):
            return None
        return Declaration(
            file,
            folder.path,
            folder.own,
            kind,
            {n: self._with_epilogues(file, n, file.operands[n]) for n in _by_slot(file)},
            parameters,
            tuple(dict.fromkeys(form for form, _, _ in form_rows(file))) or (file.op,),
            tuple(dict.fromkeys(signatures)),
            tuple(dict.fromkeys(layout for row in file.instances for layout in row.layout)),
            tuple(steps),
        )

    def _layouts(self, kind: str) -> list[str]:
        """Those that the library's ops of this kind have; "" stands for none."""
        ours = (f.file.value for f in self._folders.values() if f.own and f.file.value.kind == kind)
        rows = (row for file in ours for row in file.instances)
        return list(dict.fromkeys(layout for row in rows for layout in row.layout or ("",)))

    def _structure_faults(self, file: OpFolderFile) -> Iterator[checking.Fault]:
        if bool(file.steps) == bool(file.instances):
            hint = 'add [[instances]] with dtypes = ["fp16"] and tiles = ["row"], for example'
            yield (), f"{file.op} needs either instances or steps", "" if file.steps else hint
        if not file.steps and (file.kind or file.op) not in self._kinds:
            hint = f"{suggest_or_list(file.kind or '', self._kinds)}\na new kind brings {HOST}"
            message = f"unknown kind {quote(file.kind)}" if file.kind else "the op has no kind"
            yield ("kind",), message, hint
        if len(file.steps) > checking.MAX_STEPS:
            yield ("steps",), f"an op has at most {checking.MAX_STEPS} steps", ""
        for index, row in enumerate(file.instances):
            if not row.dtypes:
                hint = 'add, for example, dtypes = ["fp16"]'
                yield ("instances", index), "this row has no data types", hint
            if not (row.tiles or file.tiles):
                hint = 'name a tile set, such as tiles = ["row"], or add [[tiles]] to this file'
                yield ("instances", index), "this row has no tiles", hint

    def _read_signatures(
        self, file: OpFolderFile, signatures: list[Signature]
    ) -> Iterator[checking.Fault]:
        for index, row in enumerate(file.instances):
            for position, text in enumerate(row.dtypes):
                path = ("instances", index, "dtypes", position)
                try:
                    signatures.append(self._signature(text))
                except InputError as error:
                    yield path, error.problems[0].message, error.problems[0].hint
                    return
                if position and signatures[-1] in signatures[-1 - position : -1]:
                    yield path, f"the row has {quote(text)} already", "remove one"
                if len(signatures[-1][0]) != len(signatures[0][0]):
                    yield path, "the signatures of an op must have equally many inputs", ""
                yield from checking.signature_faults(file, index, *signatures[-1])
        yield from checking.letter_faults(file, len(signatures[0][0]) if signatures else 1)

    def _read_steps(self, file: OpFolderFile, steps: list[Step]) -> Iterator[checking.Fault]:
        temporaries: list[str] = []
        for index, table in enumerate(file.steps):
            parts = {n: f.file.value for n, f in self._folders.items() if not f.file.value.steps}
            if table.op not in parts:
                hint = suggest_or_list(table.op, parts)
                yield ("steps", index, "op"), f"{quote(table.op)} is no op with instances", hint
                continue
            part = parts[table.op]
            for name in sorted(table.operands.keys() - part.operands.keys()):
                hint = suggest_or_list(name, part.operands)
                yield ("steps", index, "operands"), f"{part.op} has no operand {name}", hint
            sources = _sources(file, table, part, temporaries)
            for name, source in zip(_by_slot(part), sources, strict=True):
                operand, whole = part.operands[name], file.operands.get(source)
                if source == "-" and not checking.may_lack(operand):
                    hint = f'add operands = {{ {name} = "..." }}'
                    yield ("steps", index), f"nothing is passed as {name} of {part.op}", hint
                if operand.writes and whole and not whole.writes:
                    yield ("steps", index), f"{part.op} would write the input {source}", ""
            steps.append(Step(part.op, sources))
        if len(temporaries) > checking.MAX_STEPS:
            yield ("steps",), f"an op has at most {checking.MAX_STEPS} temporaries", ""

    def _readers(self, file: OpFolderFile, name: str) -> dict[str, tuple[str, ...]]:
        """The `only_for` that the epilogues' table gives an operand or parameter."""
        readers = tuple(word for word, row in self._epilogues.items() if name in row.reads)
        choosers = (n for n, each in file.parameters.items() if each.type == "epilogue")
        return dict.fromkeys(choosers, readers) if readers else {}

    def _with_epilogues(self, file: OpFolderFile, name: str, table: OperandTable) -> OperandTable:
        only_for = table.only_for or (self._readers(file, name) if table.optional else {})
        return table.model_copy(update={"only_for": only_for})

    def _parameters(self, file: OpFolderFile) -> dict[str, Parameter]:
        """Those of the file, and the operands' numbers, the constants and the other axes."""
        values: dict[str, list[int | str]] = {}
        for row in file.instances:
            for name, listed in row.axes.items():
                values.setdefault(name, []).extend(listed)
            for name, value in row.parameters.items():
                if isinstance(value, str) or name in (*file.parameters, *file.host_axes):
                    values.setdefault(name, []).append(value)
        words = {
            n: tuple(dict.fromkeys(w for w in v if isinstance(w, str))) for n, v in values.items()
        }
        found = {}
        # Choices come first, since the others may depend on them.
        for name, table in sorted(file.parameters.items(), key=lambda p: not _chooses(p[1])):
            fused = table.type == "epilogue"
            choices = tuple(self._epilogues) if fused else table.choices
            update = {
                "type": "choice" if fused else table.type,
                "choices": choices or (words.get(name, ()) if table.type == "choice" else ()),
                "only_for": table.only_for or self._readers(file, name),
            }
            may_lack = table.optional or table.type in ("axes", "epilogue")
            required = table.default is None and not may_lack
            found[name] = Parameter(
                table.model_copy(update=update), fused or name in values, required=required
            )
        for name, operand in file.operands.items():
            if operand.or_number:
                found.setdefault(name, Parameter(ParameterTable(type=operand.or_number)))
        constants = {
            n: (w[0], True) for n, w in words.items() if len(w) == 1 and n not in _axes(file)
        }
        for name in file.host_axes:
            choices = words.get(name, ())
            table = ParameterTable.model_construct(
                type="choice" if choices else "int", choices=choices
            )
            found.setdefault(name, Parameter(table, selects=True, hidden=True))
        for name, (value, selects) in {
            **constants,
            **{n: (v, False) for n, v in file.host.items()},
        }.items():
            found.setdefault(name, replace(_constant(value), selects=selects))
        return found


def _axes(file: OpFolderFile) -> set[str]:
    return {name for row in file.instances for name in row.axes}


def _chooses(table: ParameterTable) -> bool:
    return table.type in ("choice", "epilogue")


def _constant(value: int | str) -> Parameter:
    word = isinstance(value, str)
    table = ParameterTable.model_construct(
        type="choice" if word else "int", default=value, choices=(str(value),) if word else ()
    )
    return Parameter(table, hidden=True)


def _by_slot(file: OpFolderFile) -> list[str]:
    return sorted(file.operands, key=lambda name: (name != "out", file.operands[name].writes))


def _sources(
    whole: OpFolderFile, table: StepTable, part: OpFolderFile, temporaries: list[str]
) -> tuple[str, ...]:
    made = list(temporaries)
    sources = []
    for name in _by_slot(part):
        source = table.operands.get(name, name)
        if source not in (*whole.operands, *temporaries) and part.operands[name].writes:
            temporaries.append(source)
        known = temporaries if part.operands[name].writes else made
        temporary = f"#{temporaries.index(source)}" if source in known else "-"
        sources.append(source if source in whole.operands else temporary)
    return tuple(sources)


def form_rows(file: OpFolderFile) -> Iterator[tuple[str, dict[str, int | str], int]]:
    """Each form, with the value of its axis and the index of a row that has it."""
    axis = next((name for name in file.host_axes if f"{{{name}}}" in (file.forms or "")), None)
    for index, row in enumerate(file.instances):
        if axis is None or file.forms is None:
            yield file.op, {}, index
            continue
        for value in row.axes.get(axis) or (row.parameters[axis],):
            yield filled(file.forms, {axis: value}), {axis: value}, index


def filled(text: str, values: Mapping[str, int | str]) -> str:
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    return text

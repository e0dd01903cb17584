"""Declarations as the records that the runtime, the loader and the profiler read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from buildcfg.inputs.catalog import Family
from buildcfg.inputs.catalog.op_folders.declaration import Declaration, HostKind, Parameter
from buildcfg.inputs.catalog.op_folders.op_file import OperandTable
from buildcfg.outputs.emit.user_ops import kind_file


def record(kind: str, /, **fields: object) -> str:
    """Leaves out what is None, False or empty."""
    texts = {key: _text(value) for key, value in fields.items() if value is not False}
    return " ".join([kind, *(f"{key}={text}" for key, text in texts.items() if text)])


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None else "1" if value is True else str(value)


def _condition(only_for: Mapping[str, tuple[str, ...]]) -> str:
    return "".join(f"{name}:{_text(choices)}" for name, choices in only_for.items())


def _parameter(name: str, parameter: Parameter) -> str:
    table = parameter.table
    return record(
        "parameter",
        name=name,
        type=table.type,
        default=int(table.default) if isinstance(table.default, bool) else table.default,
        usual=table.usual,
        min=table.min,
        max=table.max,
        choices=table.choices,
        required=parameter.required,
        selects=parameter.selects,
        hidden=parameter.hidden,
        only_for=_condition(table.only_for),
        about=quote(table.about),
    )


def _operand(name: str, table: OperandTable, declaration: Declaration) -> str:
    slots = list(declaration.operands)
    inputs = [slot for slot, n in enumerate(slots) if not declaration.operands[n].writes]
    selected = inputs[: len(declaration.signatures[0][0]) if declaration.signatures else 1]
    alike = (s for s in selected if declaration.operands[slots[s]].dtype == table.dtype)
    is_letter = len(table.dtype) == 1
    return record(
        "operand",
        name=name,
        dtype=not is_letter and table.dtype,
        same_as=is_letter and next(alike, 0),
        or_dtypes=table.or_dtypes,
        shape="()" if table.shape == () else table.shape,
        usual_shape=[f"{a}:{_text(n).replace(',', 'x')}" for a, n in table.usual_shape.items()],
        broadcasts=table.broadcasts,
        optional=table.optional or bool(table.only_for),
        writes=table.writes,
        returned_if=table.returned_if,
        may_alias=sum(1 << slots.index(other) for other in set(table.may_alias)) or None,
        or_number=bool(table.or_number),
        only_for=_condition(table.only_for),
        shape_from=table.shape_from,
        about=quote(table.about),
    )


def op_records(declaration: Declaration) -> Iterator[str]:
    file, kind = declaration.file, declaration.kind
    yield record(
        "op",
        name=file.op,
        abi=declaration.abi,
        kind=kind and kind.name,
        pattern=file.forms,
        forms=file.forms and declaration.forms,
        signatures=[f"{output}:{'+'.join(inputs)}" for inputs, output in declaration.signatures],
        layouts=declaration.layouts,
        arguments=declaration.arguments,
        about=quote(file.about or file.summary),
    )
    yield from (_parameter(name, each) for name, each in declaration.parameters.items())
    yield from (_operand(name, each, declaration) for name, each in declaration.operands.items())
    yield from (record("step", op=step.op, operands=step.sources) for step in declaration.steps)


def _kind(kind: HostKind, in_pack: bool) -> str:
    """The size and checksum of its library are filled in once that is built."""
    library = {"file": kind_file(kind), "bytes": 0, "crc32": 0}
    brought = in_pack and not kind.in_runtime
    return record("kind", name=kind.name, abi=kind.abi, **(library if brought else {}))


def declaration_records(
    declarations: Iterable[Declaration], families: Iterable[Family], in_pack: bool = False
) -> list[str]:
    """With the records of their kinds, and of the families that have facts."""
    ops = sorted(set(declarations), key=lambda declaration: declaration.name)
    kinds = {each.kind.name: each.kind for each in ops if each.kind}
    return [
        *(record("family", name=each.name, **dict(each.facts)) for each in families if each.facts),
        *(_kind(kinds[name], in_pack) for name in sorted(kinds)),
        *(line for declaration in ops for line in op_records(declaration)),
    ]

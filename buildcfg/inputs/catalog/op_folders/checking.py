"""What an op.toml must keep to, beyond the types of its keys."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from buildcfg.base.errors import enumerate_names, quote, suggest_or_list
from buildcfg.inputs.catalog.declarations import KindTable
from buildcfg.inputs.catalog.op_folders.declaration import Parameter
from buildcfg.inputs.catalog.op_folders.op_file import (
    OperandTable,
    OpFolderFile,
    ParameterTable,
)
from buildcfg.inputs.reading.spans import KeyPath

# Its place in the file, the message and the hint.
Fault = tuple[KeyPath, str, str]

# As in include/ck/core/arguments.hpp and library/runtime/ops/declaration.hpp.
MAX_OPERANDS, MAX_PARAMETERS, MAX_NAMED_AXES, MAX_STEPS = 8, 12, 16, 4

# Every function has these, and generated code has the others.
_TAKEN = ("device", "instance", "out_dtype", "operand", "parameter", "output", "layout", "family")
_WHOLE = ("int", "ints", "axis", "axes")
_LARGEST_WHOLE, _LARGEST_F32 = 2**31 - 2**16, 3.4028234663852886e38


def operand_faults(file: OpFolderFile, dtypes: Sequence[str]) -> Iterator[Fault]:
    inputs = {name: each for name, each in file.operands.items() if not each.writes}
    results = [name for name in file.operands if name not in inputs]
    if results[:1] != ["out"]:
        hint = 'add operands.out = { dtype = "T", shape = "...", writes = true }'
        hint = "add writes = true to it" if "out" in inputs else hint
        path = ("operands", *results[:1]) if "out" not in inputs else ("operands", "out")
        yield path, "the first operand that an op writes must be `out`", hint
    if not inputs or len(file.operands) > MAX_OPERANDS:
        message = f"an op has at least one input, and at most {MAX_OPERANDS} operands"
        yield ("operands",), message, ""
        return
    exact = [each for each in inputs.values() if not (each.broadcasts or may_lack(each))]
    bound = {axis for each in exact for axis in each.shape or ()}
    if len(bound) > MAX_NAMED_AXES:
        yield ("operands",), f"the shapes name more than {MAX_NAMED_AXES} axes", ""
    for name, each in file.operands.items():
        path = ("operands", name)
        if name in (*_TAKEN, *file.parameters):
            yield path, f"the name {quote(name)} is taken", "choose another name"
        for other in each.or_dtypes:
            if other not in dtypes:
                hint = suggest_or_list(other, dtypes)
                yield (*path, "or_dtypes"), f"unknown data type {quote(other)}", hint
        if each.dtype not in dtypes and not re.fullmatch("[A-Z]", each.dtype):
            hint = f'{suggest_or_list(each.dtype, dtypes)}; or a capital letter, such as "T"'
            yield (*path, "dtype"), f"unknown data type {quote(each.dtype)}", hint
        for axis in sorted(set(each.shape or ()) - bound):
            hint = "name it in the shape of an input that is always given, and does not broadcast"
            yield (*path, "shape"), f"nothing gives the length of {quote(axis)}", hint
        for other in each.may_alias:
            if other not in inputs:
                hint = suggest_or_list(other, inputs)
                yield (*path, "may_alias"), f"{quote(other)} is no input", hint
        wrong = ["broadcasts", "or_number", "only_for", "or_dtypes"]
        wrong = wrong if each.writes else ["may_alias"]
        wrong += ["optional" if name == "out" else "shape_from"]
        if name == next(iter(inputs)):
            wrong += ["optional", "broadcasts", "or_number", "only_for"]
        for key in wrong:
            if getattr(each, key):
                role = "a result" if each.writes else "this input"
                yield (*path, key), f"{key} does not apply to {role}", "remove the key"
        if each.returned_if and not (each.writes and each.optional):
            yield (*path, "returned_if"), "returned_if is for optional results", "remove the key"
        if each.returned_if in (*_TAKEN, *file.operands, *file.parameters):
            message = f"the name {quote(each.returned_if)} is taken"
            yield (*path, "returned_if"), message, "choose another name"
        is_plain = name == "out" or file.operands.get("out", each).shape is None
        if each.shape is None and each.writes and (file.steps or not is_plain):
            yield path, f"the result {name} needs a shape", 'add, for example, shape = "... n"'


def may_lack(operand: OperandTable) -> bool:
    return bool(operand.optional or operand.only_for or operand.or_number)


def letter_faults(file: OpFolderFile, inputs_selected: int) -> Iterator[Fault]:
    """A letter is settled by the signature, which holds the first inputs and the result."""
    inputs = [name for name, each in file.operands.items() if not each.writes]
    if inputs_selected > len(inputs):
        message = f"a signature has {inputs_selected} inputs, and the op has {len(inputs)}"
        yield ("instances", 0, "dtypes"), message, "give the types of its first inputs alone"
    for name in inputs[:inputs_selected]:
        if file.operands[name].or_dtypes:
            message = f"the signatures give the type of {name}"
            yield ("operands", name, "or_dtypes"), message, "add signatures for its other types"
        if may_lack(file.operands[name]):
            hint = "end the signatures before it, and give it the letter of another operand"
            yield ("operands", name), f"{name} may be absent, so no signature can hold it", hint
    settled = {file.operands[name].dtype for name in (*inputs[:inputs_selected], "out")}
    for name, each in file.operands.items():
        if len(each.dtype) == 1 and each.dtype not in settled:
            hint = f"use {enumerate_names(sorted(settled), 8)}, or add {name} to the signatures"
            yield ("operands", name, "dtype"), f"nothing settles the type {each.dtype}", hint


def signature_faults(
    file: OpFolderFile, row: int, inputs: Sequence[str], output: str
) -> Iterator[Fault]:
    names = [name for name, each in file.operands.items() if not each.writes]
    letters: dict[str, str] = {}
    for name, dtype in (*zip(names, inputs, strict=False), ("out", output)):
        declared = file.operands[name].dtype
        wanted = letters.setdefault(declared, dtype) if len(declared) == 1 else declared
        if dtype != wanted:
            message = f"a signature gives {name} the type {dtype}, where its dtype says {wanted}"
            yield ("instances", row, "dtypes"), message, f"give {name} a letter of its own"


def parameter_faults(file: OpFolderFile, all_of: Mapping[str, Parameter]) -> Iterator[Fault]:
    if len(all_of) > MAX_PARAMETERS:
        message = f"an op has at most {MAX_PARAMETERS} parameters, axes and constants together"
        yield ("parameters",), message, ""
    if sum(each.type in ("axis", "axes") for each in file.parameters.values()) > 1:
        yield ("parameters",), "only one parameter can be of type axis or axes", "use `int`"
    for name in file.parameters:
        path, table = ("parameters", name), all_of[name].table
        if name in (*_TAKEN, *file.host, *file.host_axes):
            yield path, f"the name {quote(name)} is taken", "choose another name"
        if table.type != "ints" and (table.type == "choice") != bool(table.choices):
            hint = 'a parameter of type "choice" has choices = ["one", "other"]'
            yield path, f"{name} has {len(table.choices)} choices", hint
        elif table.default is not None and (why := _bad_default(table)):
            yield (*path, "default"), f"{quote(table.default)} cannot be the default of {name}", why


def condition_faults(file: OpFolderFile, all_of: Mapping[str, Parameter]) -> Iterator[Fault]:
    tables: list[tuple[str, Mapping[str, OperandTable | ParameterTable]]]
    tables = [("operands", file.operands), ("parameters", file.parameters)]
    choosers = {name: p.table.choices for name, p in all_of.items() if p.table.type == "choice"}
    for key, entries in tables:
        for name, each in entries.items():
            path = (key, name, "only_for")
            if len(each.only_for) > 1:
                yield path, "only_for takes one parameter", ""
            for chooser, choices in each.only_for.items():
                known = choosers.get(chooser)
                for word in [chooser] if known is None else sorted(set(choices) - set(known)):
                    what = "parameter of type choice" if known is None else f"choice of {chooser}"
                    yield (
                        path,
                        f"{quote(word)} is no {what}",
                        suggest_or_list(word, known or choosers),
                    )


def _bad_default(table: ParameterTable) -> str:
    value = table.default
    if table.type == "choice":
        return "" if value in table.choices else suggest_or_list(str(value), table.choices)
    if table.type == "bool":
        return "" if isinstance(value, bool) else "write true or false"
    values = value if isinstance(value, list) and table.type in ("ints", "axes") else [value]
    whole = table.type in _WHOLE
    if not 0 < len(values) <= 8 or any(
        type(v) not in (int, int if whole else float) for v in values
    ):
        return f"write a {'whole ' if whole else ''}number, without quotes"
    largest = _LARGEST_F32 if table.type == "f32" else _LARGEST_WHOLE if whole else math.inf
    if any(math.isnan(v) or largest < abs(v) < math.inf for v in values):
        return f"it is no number that the type {table.type} holds"
    if table.min is not None and min(values) < table.min:
        return f"it is below min = {table.min}"
    return (
        f"it is above max = {table.max}"
        if table.max is not None and max(values) > table.max
        else ""
    )


def axis_faults(file: OpFolderFile, all_of: Mapping[str, Parameter]) -> Iterator[Fault]:
    """Were an axis not selected, a call would silently get any of its values."""
    for index, row in enumerate(file.instances):
        given = {**{name: (value,) for name, value in row.parameters.items()}, **row.axes}
        for name, values in given.items():
            path = ("instances", index, "axes" if name in row.axes else "parameters", name)
            words = isinstance(values[0], str) if values else False
            if name not in all_of and (name in row.axes or words):
                hint = (
                    f'add parameters.{name} = {{ type = "{"choice" if words else "int"}" }}, or '
                    "list it in host_axes if the kind selects it"
                )
                yield path, f"nothing selects the axis {name}", hint
            elif name in all_of:
                table = all_of[name].table
                fits = {"choice": table.choices, "bool": (0, 1)}.get(table.type)
                for value in values:
                    whole = table.type == "int" and isinstance(value, int)
                    if not whole and value not in (fits or ()):
                        hint = "an axis is a parameter of type choice, int or bool (0 or 1)"
                        hint = suggest_or_list(str(value), table.choices) or hint
                        yield path, f"{quote(value)} is no value of the parameter {name}", hint
        for name, each in all_of.items():
            if each.selects and name not in given and (each.hidden or not each.table.choices):
                hint = f"add axes = {{ {name} = [...] }}"
                yield ("instances", index), f"this row has no value of the axis {name}", hint
    for name in file.varying_axes:
        axes = [axis for axis, each in all_of.items() if each.selects]
        if name not in axes:
            yield ("varying_axes",), f"{quote(name)} is no axis", suggest_or_list(name, axes)
    if file.forms is not None:
        match = re.fullmatch(r"[a-z0-9_]*\{(\w+)\}[a-z0-9_]*", file.forms)
        if not match or match[1] not in file.host_axes:
            hint = 'write a name with one of host_axes in braces, such as "conv{dims}d"'
            yield ("forms",), f"{quote(file.forms)} is not a pattern of names", hint


def argument_faults(file: OpFolderFile) -> Iterator[Fault]:
    shape_from = [each.shape_from for each in file.operands.values() if each.shape_from]
    wanted = [name for name, each in file.operands.items() if not each.writes]
    wanted += [*shape_from, *file.parameters]
    words = (file.arguments or "").replace(",", " ").split()
    if file.arguments is not None and sorted(words) not in (sorted(wanted), sorted(["*", *wanted])):
        hint = f"name each of {enumerate_names(wanted, 20)} once"
        yield ("arguments",), f"{quote(file.arguments)} is not an order of the arguments", hint


def layout_faults(file: OpFolderFile, known: Sequence[str]) -> Iterator[Fault]:
    """No call would reach an instance in a layout that its kind does not tell from the strides."""
    named = [layout for layout in known if layout]
    for index, row in enumerate(file.instances):
        for position, layout in enumerate(row.layout or ("",)):
            if layout and known and layout not in known:
                message = f"the kind {file.kind} has no layout {quote(layout)}"
                hint = suggest_or_list(layout, named) or "remove the key"
                yield ("instances", index, "layout", position), message, hint
            elif known and layout not in known:
                hint = f"add, for example, layout = [{quote(named[0])}]"
                yield ("instances", index), f"the kind {file.kind} needs a layout", hint


def kind_faults(file: OpFolderFile, name: str, kind: KindTable) -> Iterator[Fault]:
    """What the host code of one of the runtime's kinds takes for granted."""
    texts = {n: None if o.shape is None else " ".join(o.shape) for n, o in file.operands.items()}
    first = next(n for n, each in file.operands.items() if not each.writes)
    for operand, text in texts.items():
        allowed = kind.shapes if operand == first else kind.shapes.get(texts[first] or "", ())
        left_to_kind = file.operands[operand].broadcasts or (text is None and operand == "out")
        if text in allowed or left_to_kind or (text is None and not kind.shapes):
            continue
        if operand == first or texts[first] in kind.shapes:
            hint = f"choose from {', '.join(map(quote, allowed))}" if allowed else "leave it out"
            shape = "no shape" if text is None else f"the shape {quote(text)}"
            hint += ", or bring a kind of your own in host.hpp"
            yield ("operands", operand, "shape"), f"the kind {name} cannot take {shape} here", hint
    if sum(not each.writes for each in file.operands.values()) < kind.inputs:
        yield ("operands",), f"the kind {name} needs {kind.inputs} inputs", ""
    for parameter in kind.parameters:
        if parameter not in file.parameters:
            yield ("kind",), f"the kind {name} needs the parameter {parameter}", ""

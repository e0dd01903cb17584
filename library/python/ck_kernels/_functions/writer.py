"""Writes the source of an op's function from its declaration.

The library's ops go through here into generated.py, and all others on their first use. This imports
nothing of the package, so that it can replace a generated.py that is damaged.
"""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from ck_kernels._declarations import Declaration, Fields

# No name in an op.toml starts with an underscore or a capital, so none can hide these.
IMPORTS = """\
from __future__ import annotations

from builtins import hasattr as _hasattr
from collections.abc import Sequence
from typing import Any, Literal

from ck_kernels._dispatch import run as _run
from ck_kernels._functions import arguments as _check
from ck_kernels._functions import routing as _routing
from ck_kernels._functions.arguments import Array, ArrayT, DeviceLike, InstanceLike
from ck_kernels._record import Op
"""

# For each type of parameter, its annotation and its function in arguments.py.
_TYPES = {
    "f64": ("float", "real"),
    "f32": ("float", "real"),
    "int": ("int", "integer"),
    "axis": ("int", "integer"),
    "bool": ("bool", "flag"),
    "ints": ("int | Sequence[int]", "integers"),
    "axes": ("int | Sequence[int] | None", "axes"),
    "choice": ("", "choice"),
}
_ENTRY = textwrap.TextWrapper(94, initial_indent=" " * 4, subsequent_indent=" " * 8)


class Argument(NamedTuple):
    name: str
    annotation: str
    default: str = ""  # as source; empty if a call must give it
    about: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.annotation}" + (self.default and f" = {self.default}")


class Function:
    def __init__(self, declaration: Declaration) -> None:
        self._declaration, self._op = declaration, declaration.op
        self._constant = f"_{self._op['name'].upper()}"
        self._operands = operands = declaration.operands
        self._parameters = {n: p for n, p in declaration.parameters.items() if not p["hidden"]}
        self._first, self._shape_from = list(operands)[1], operands["out"]["shape_from"]
        self._written = [name for name, each in operands.items() if each["writes"]]
        self._results = [name for name in self._written if not operands[name]["optional"]]
        self._optional = {
            name: operands[name]["returned_if"]
            for name in self._written
            if operands[name]["optional"]
        }
        inputs = [each.partition(":")[2] for each in self._op["signatures"].split(",")]
        self._has_out_dtype = len(set(inputs)) < len(inputs)

    def arguments(self) -> tuple[list[Argument], list[Argument]]:
        """The positional ones, and the keywords but `out`, `device` and `instance`."""
        before, _, after = self._op["arguments"].partition("*")
        positional, keywords = (
            [self._argument(name) for name in names.split(",") if name] for names in (before, after)
        )
        for index in range(1, len(positional)):
            if positional[index - 1].default and not positional[index].default:
                positional, keywords = positional[:index], positional[index:] + keywords
                break
        # A result that may be absent is computed only for a caller who asks, or brings its array.
        for name, keyword in self._optional.items():
            about = f"Whether `{name}` is returned too, in a tuple."
            keywords += [Argument(keyword, "bool", "False", about)] * bool(keyword)
            keywords.append(self._argument(name))
        if self._has_out_dtype:
            about = "The result's data type, where the inputs allow several."
            keywords.append(Argument("out_dtype", "Any", "None", about))
        return positional, keywords

    def source(self) -> str:
        positional, keywords = self.arguments()
        keywords += [
            self._out(),
            Argument("device", "DeviceLike", "None"),
            Argument("instance", "InstanceLike", "None"),
        ]
        returned = ", ".join(["ArrayT"] * len(self._results))
        returned = f"tuple[{returned}]" if len(self._results) > 1 else returned
        returned = "Any" if any(self._optional.values()) else returned
        signature = "".join(f"    {each},\n" for each in (*positional, "*", *keywords))
        everything = positional + keywords
        body = "\n".join(
            [self._docstring(everything), *self._route(everything), *self._statements()]
        )
        return (
            f"{self._constant} = {self._description()}\n\n\n"
            f"def {self._op['name']}(\n{signature}) -> {returned}:\n"
            f"{textwrap.indent(body, '    ')}\n"
        )

    def _argument(self, name: str) -> Argument:
        if name == self._shape_from:
            about = _about(self._operands["out"]) or "The shape of the result."
            return Argument(name, "Sequence[int]", about=about)
        if name not in self._operands:
            return _parameter(self._parameters[name])
        operand = self._operands[name]
        annotation = "ArrayT" if name == self._first else "Array"
        annotation += operand["or_number"] and " | float"
        annotation += operand["optional"] and " | None"
        return Argument(name, annotation, operand["optional"] and "None", self._describe(name))

    def _out(self) -> Argument:
        if len(self._results) == 1:
            return Argument("out", "Array | None", "None", self._describe("out"))
        about = f"An array for the first result, or a tuple for ({', '.join(self._results)}) in "
        about += f"which any may be None. {self._describe('out')}"
        return Argument("out", "Array | tuple[Array | None, ...] | None", "None", about)

    def _describe(self, name: str) -> str:
        operand, names = self._operands[name], list(self._operands)
        axes = operand["shape"].strip("()")
        shape = f"({axes.replace(',', ', ')}{',' * (axes.isidentifier())})"
        like = names[int(operand["same_as"] or 0)]
        dtype = "the result's type" if like == "out" else f"the type of `{like}`"
        dtype = f"type {operand['dtype']}" if operand["dtype"] else dtype
        dtype = " or ".join([dtype, *filter(None, operand["or_dtypes"].split(","))])
        mask = int(operand["may_alias"] or 0)
        aliases = [f"`{other}`" for slot, other in enumerate(names) if mask >> slot & 1]
        facts = [
            "broadcasts to the result" if operand["broadcasts"] else operand["shape"] and shape,
            f"of {dtype}" if operand["dtype"] or like != name else "",
            operand["writes"] and operand["optional"] and "written if it is given",
            operand["or_number"] and "or a number",
            f"may be {' or '.join(aliases)} itself" if aliases else "",
        ]
        sentence = "; ".join(filter(None, facts))
        sentence = sentence[:1].upper() + sentence[1:]
        own = "" if operand["shape_from"] else _about(operand)
        return " ".join(filter(None, [own, sentence and f"{sentence}."]))

    def _docstring(self, arguments: list[Argument]) -> str:
        paragraphs = unquote(self._op["about"]).strip().split("\n\n")
        blocks = [textwrap.fill(each, 90) for each in paragraphs if each] or [self._op["name"]]
        sections = {
            "Args": [(each.name, each.about) for each in arguments if each.about],
            "Also returns": [(name, self._describe(name)) for name in self._results[1:]],
        }
        for title, entries in sections.items():
            lines = [_ENTRY.fill(": ".join(entry)) for entry in entries]
            blocks += ["\n".join([f"{title}:", *lines])] if lines else []
        text = "\n\n".join(blocks).replace("\\", "\\\\").replace('"""', '\\"' * 3)
        return f'"""{text}\n"""'.replace("\0", "\\0")

    def _description(self) -> str:
        operands = self._operands
        inputs = {name: each for name, each in operands.items() if not each["writes"]}
        fields = {
            "name": self._op["name"],
            "operands": tuple(operands),
            "required": tuple(n for n, o in inputs.items() if not o["optional"] + o["or_number"]),
            "written": tuple(self._written),
            "results": tuple(self._results),
            "parameters": tuple(self._parameters),
            "choices": {n: _choices(p) for n, p in self._parameters.items() if p["choices"]},
            "shape_from": self._shape_from,
            "composed": bool(self._declaration.steps),
        }
        return "Op(\n" + "".join(f"    {k}={v!r},\n" for k, v in fields.items() if v) + ")"

    def _route(self, arguments: list[Argument]) -> list[str]:
        inputs = ", ".join(name for name in self._operands if name not in self._written)
        passed = ", ".join(f"{each.name}={each.name}" for each in arguments)
        return [
            f"if _hasattr({self._first}, 'requires_grad') and _routing.is_recorded(out, {inputs}):",
            f"    return _routing.as_operator({self._op['name']!r}, {passed})"
            + "  # type: ignore[no-any-return]" * (not any(self._optional.values())),
        ]

    def _statements(self) -> list[str]:
        lines, values = [], []
        for name, parameter in self._parameters.items():
            if name in self._operands:
                required = not self._operands[name]["optional"]
                check = f"_check.array_or_number({name!r}, {name}, {required})"
                lines.append(f"{name}, _{name}_ = {check}")
                values.append(f"_{name}_")
                continue
            kind = parameter["type"]
            more = {"choice": f", {self._constant}", "axes": f", {self._first!r}, {self._first}"}
            value = f"_check.{_TYPES[kind][1]}({name!r}, {name}{more.get(kind, '')})"
            if kind == "ints" and parameter["choices"]:
                value = f"_check.integers_or_choice({name!r}, {name}, {self._constant})"
            may_lack = kind != "axes" and _parameter(parameter).default == "None"
            values.append(f"None if {name} is None else {value}" if may_lack else value)
        lines += ["_values = (", *(f"    {each}," for each in values), ")"] * bool(values)
        request = ["_values" if values else "()", "device", "instance"]
        request += ["out_dtype" if self._has_out_dtype else "None"]
        if self._shape_from:
            request.append(f"_check.shape({self._shape_from!r}, {self._shape_from})")
        return lines + self._call(request)

    def _call(self, request: list[str]) -> list[str]:
        slots, asks = list(self._operands), any(self._optional.values())
        arrays, lines = f"[{', '.join(slots)}]", []
        if asks:
            wanted = (f"_check.flag({k!r}, {k or False})" for k in self._optional.values())
            lines.append(f"_op = {self._constant}.returning({', '.join(wanted)})")
        call = f"_run(({', '.join(['_op' if asks else self._constant, *request])}), "
        if len(self._results) > 1:
            lines.append(f"{', '.join(self._results)} = _check.results(out, {self._constant})")
        elif not asks:
            return [f"_result: ArrayT = {call}{arrays})", "return _result"]
        returned = ", ".join(f"_arrays[{slots.index(name)}]" for name in self._results)
        return [
            *lines,
            f"_arrays: list[Any] = {arrays}",
            f"{call}_arrays)",
            f"return {'_op.returned(_arrays)' if asks else returned}",
        ]


def _about(fields: Fields) -> str:
    return unquote(fields["about"])


def _choices(parameter: Fields) -> tuple[str, ...]:
    return tuple(parameter["choices"].split(","))


def _parameter(parameter: Fields) -> Argument:
    kind, text = parameter["type"], parameter["default"]
    annotation, about = _TYPES[kind][0], _about(parameter)
    if kind == "choice":
        words = ", ".join(map(repr, _choices(parameter)))
        # A pack that was built later may bring further values of an axis.
        annotation = f"Literal[{words}]" + " | str" * bool(parameter["selects"])
        about = f"One of {words}. {about}".strip()
    elif parameter["choices"]:
        annotation += f" | Literal[{', '.join(map(repr, _choices(parameter)))}]"
    if not text:
        default = "" if parameter["required"] else "None"
        annotation += " | None" if default and kind != "axes" else ""
    elif annotation == "float":
        default = repr(float(text)) if math.isfinite(float(text)) else f"float({text!r})"
    elif kind in ("choice", "bool"):
        default = repr(text if kind == "choice" else text == "1")
    else:
        numbers = tuple(map(int, text.split(",")))
        default = repr(numbers if len(numbers) > 1 else numbers[0])
    return Argument(parameter["name"], annotation, default, about)

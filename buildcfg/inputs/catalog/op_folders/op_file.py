"""The keys of op.toml. docs/extending.md has a table that is made from these descriptions."""

import keyword
import math
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PlainValidator,
    PositiveInt,
    StrictBool,
)

from buildcfg.base.errors import quote
from buildcfg.inputs.catalog.declarations import (
    Identifier,
    InstanceRow,
    Names,
    Parameter,
    Texts,
    Tile,
)
from buildcfg.inputs.reading import Model
from buildcfg.inputs.reading.validation import kind_of

LEADING = "..."

_CPP_KEYWORDS = """alignas alignof and_eq asm auto bitand bitor bool case catch char compl concept
    const consteval constexpr constinit decltype default delete do double enum explicit export
    extern false float friend goto inline int long mutable namespace new noexcept not_eq nullptr
    operator or_eq private protected public register requires short signed sizeof static struct
    switch template this throw true typedef typeid typename union unsigned using virtual void
    volatile xor xor_eq"""


def usable_in_code(name: str) -> str:
    if keyword.iskeyword(name) or name in _CPP_KEYWORDS.split():
        raise ValueError(f"{quote(name)} is a keyword of Python or C++\nchoose another name")
    return name


def _shape(value: object) -> tuple[str, ...]:
    hint = '\nwrite the names of the last axes, after "..." if others may lead: "... m n"'
    if not isinstance(value, str):
        raise ValueError(f"a shape is text, not {kind_of(value)}{hint}")
    axes = tuple(
        value.replace("…", LEADING).replace(LEADING, f" {LEADING} ").replace(",", " ").split()
    )
    named = axes[axes[:1] == (LEADING,) :]
    if len(axes) > 8 or not all(a.isascii() and a.isidentifier() and a.islower() for a in named):
        raise ValueError(f"{quote(value)} is not a shape{hint}")
    return axes


def _number(value: object) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise ValueError(f"{quote(value)} is not a number\nwrite it without quotes, such as 1e-6")
    return value


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str) else value


CodeName = Annotated[Identifier, AfterValidator(usable_in_code)]
CodeNames = Annotated[tuple[CodeName, ...], BeforeValidator(_listed)]
Shape = Annotated[tuple[str, ...], PlainValidator(_shape)]
Number = Annotated[int | float, PlainValidator(_number)]
ParameterType = Literal["f64", "f32", "int", "bool", "choice", "ints", "axis", "axes", "epilogue"]


def _key(description: str, default: Any = ...) -> Any:
    return Field(default, description=description)


_ABOUT = "a sentence for the function's help"
_ONLY_FOR = "a parameter of type `choice`, and those of its choices that it goes with"


class OperandTable(Model):
    dtype: str = _key(
        "a data type, or a capital letter that stands for one. The result's, if no input has that "
        "letter, follows from the instances' `dtypes`"
    )
    or_dtypes: Names = _key("further data types that an input outside the signature may have", ())
    shape: Shape | None = _key(
        'the names of its last axes, after "..." if others may lead. Leading axes broadcast as in '
        "NumPy. Without a shape, the kind checks it, and a further result has that of `out`",
        None,
    )
    usual_shape: dict[Identifier, NonNegativeInt | Identifier | tuple[PositiveInt, ...]] = _key(
        "without a `shape`, the axes that the profiler gives it. Each has a default length, a list "
        "of them, or the name of an earlier axis; with 0, an optional input is absent",
        {},
    )
    broadcasts: StrictBool = _key(
        "it broadcasts to the result, and `shape` is only the usual one", False
    )
    optional: StrictBool = _key("it may be absent", False)
    writes: StrictBool = _key("it is a result. The first is `out`", False)
    returned_if: CodeName | None = _key(
        "the keyword with which Python asks for an optional result to be made and returned", None
    )
    may_alias: Names = _key("the inputs that a result may be the very same view as", ())
    or_number: Literal["f32", "f64"] | None = _key(
        "a number may stand in for it, as a parameter of the same name", None
    )
    only_for: dict[Identifier, Names] = _key(f"{_ONLY_FOR}; with those it is required", {})
    shape_from: CodeName | None = _key(
        "the argument in which Python takes the shape of a result that the inputs do not settle",
        None,
    )
    about: str = _key(_ABOUT, "")


class ParameterTable(Model):
    type: ParameterType = _key(
        "`f64`, `f32`, `int`, `bool`, `choice`; `ints`, a list; `axis` or `axes` of the first "
        "input; or `epilogue`, a choice among those of library/epilogues.toml"
    )
    default: Any = _key("without one, a call must give it; `axes` are then all", None)
    optional: StrictBool = _key("it has no default, and a call may still leave it out", False)
    usual: Number | None = _key("without a default, what the profiler gives it", None)
    min: Number | None = _key("the least value. With a bound, a value must be finite", None)
    max: Number | None = _key("the greatest value", None)
    choices: CodeNames = _key(
        "of a `choice`; for an axis, its values in the instances. Of `ints`, words that a call may "
        "give in place of numbers",
        (),
    )
    only_for: dict[Identifier, Names] = _key(f"{_ONLY_FOR}; with others it keeps its default", {})
    about: str = _key(_ABOUT, "")


class StepTable(Model):
    op: Identifier = _key("the op that this part runs")
    operands: dict[Identifier, Identifier] = _key(
        "its operands that are not passed under their own name. A name that the whole lacks is a "
        "temporary, which the first step that writes it makes",
        {},
    )


class OpFolderFile(Model):
    format: Literal[1] = _key("the version of this file's format", 1)
    op: CodeName = _key("the name that it is called and selected by")
    summary: str = _key("a line for lists", "")
    about: str = _key("the function's help", "")
    groups: Names = _key("the groups that it joins or starts", ())
    elsewhere: Texts = _key("what other libraries call it, for a pointer in errors", ())
    kind: Identifier | None = _key(
        "whose host code checks and plans it: `rows`, `gemm`, `conv`, or that of a `host.hpp`", None
    )
    kernel: CodeName | None = _key(
        "the template in its headers; by default its own name. A folder without headers takes "
        "those of the op of this name",
        None,
    )
    operands: dict[CodeName, OperandTable] = _key("its arrays; inputs are arguments in this order")
    parameters: dict[CodeName, ParameterTable] = _key("its other arguments", {})
    arguments: str | None = _key(
        "another order of the function's arguments, in which those after `*` are keywords", None
    )
    instances: tuple[InstanceRow, ...] = _key("rows that multiply out into its kernels", ())
    tiles: tuple[Tile, ...] = _key("its own tiles, for the rows that name no tile set", ())
    host: dict[Identifier, Parameter] = _key("constants for its kind", {})
    host_axes: Names = _key("the axes that its kind selects, and no parameter does", ())
    varying_axes: Names = _key(
        "the axes that change with a model's input, of which trimming keeps every value", ()
    )
    forms: str | None = _key(
        "splits it, for selection, by one of those axes: `conv{dims}d_fwd`", None
    )
    steps: tuple[StepTable, ...] = _key("the ops that it is composed of, in place of instances", ())


class EpilogueTable(Model):
    result: str
    reads: Names
    not_for: Names = ()


class EpilogueFile(Model):
    format: Literal[1] = 1
    epilogues: dict[CodeName, EpilogueTable]

"""The files of a catalog. Every name that reaches generated code is held to a pattern here."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictInt,
    ValidationInfo,
)

from buildcfg.base import limits
from buildcfg.base.errors import quote
from buildcfg.base.quantities import parse_duration, parse_size
from buildcfg.inputs.catalog.axes import axis_value
from buildcfg.inputs.reading import Model

_NAME = re.compile(r"[a-z0-9][a-z0-9_]*")
_NAME_RULE = "use lower-case letters, digits and underscores"


def _held_to(pattern: str | re.Pattern[str], what: str, rule: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(text: str) -> str:
        if len(text) > 4 * limits.NAME_LENGTH or not compiled.fullmatch(text):
            raise ValueError(f"{quote(text)} is not a valid {what}\n{rule}")
        return text

    return AfterValidator(check)


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str | int | float) else value


def _parameter(value: object) -> int | str:
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 2**31:
        return value
    if isinstance(value, str) and re.fullmatch(r"[a-z][a-z0-9_]*", value):
        return value
    if isinstance(value, dict):
        hint = "a parameter of the op goes above the first [[instances]]"
        raise ValueError(f"a row's parameter is a number or a name, not a table\n{hint}")
    raise ValueError(f"{quote(value)} is not a parameter value\ngive a 32-bit integer or a name")


def _axis_value(value: object, row: ValidationInfo) -> int | str:
    if row.data.get("kernel"):
        return _parameter(value)
    if isinstance(value, str) and len(value) <= limits.NAME_LENGTH and _NAME.fullmatch(value):
        return axis_value(value)
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 2**31:
        return value
    raise ValueError(
        f"{quote(value)} is not a value of an axis\ngive a 32-bit integer, or {_NAME_RULE}"
    )


Name = Annotated[str, _held_to(_NAME, "name", _NAME_RULE)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Identifier = Annotated[str, _held_to(r"[a-z][a-z0-9_]*", "name", _NAME_RULE)]
MacroName = Annotated[
    str, _held_to(r"[A-Za-z_][A-Za-z0-9_]*", "macro name", "use letters, digits and underscores")
]
Parameter = Annotated[Any, PlainValidator(_parameter)]
AxisValues = Annotated[
    tuple[Annotated[Any, PlainValidator(_axis_value)], ...], BeforeValidator(_listed)
]
Id = Annotated[str, _held_to(r"[a-z0-9_][a-z0-9_.-]*", "id", f"{_NAME_RULE}, dots and dashes")]
Header = Annotated[
    str, _held_to(r"(?:\w|[./-]|\{kernel\})+", "header", "give a plain path; it may hold {kernel}")
]
Template = Annotated[
    str, _held_to(r"(?:\w|::|\{kernel\})+", "template", "give a C++ name; it may hold {kernel}")
]
Source = Annotated[
    str,
    _held_to(
        r"(?!/)(?!(?:.*/)?\.\.(?:/|$))[^;\[\]\\\x00-\x1f\x7f-\x9f]+",
        "source path",
        "give a path below the catalog's root; a CMake list cannot hold ; [ ] or a backslash",
    ),
]


class InstanceRow(Model):
    """Either a template, whose lists multiply out, or one source file."""

    kernel: Identifier | None = None
    source: Source | None = None
    id: Id | None = None
    dtypes: Texts = ()
    layout: Names = ()
    family: Name | None = None
    tiles: Names = ()
    parameters: dict[Identifier, Parameter] = Field(default_factory=dict)
    axes: dict[Identifier, AxisValues] = Field(default_factory=dict)
    tags: AxisValues = ()
    targets: Texts | None = None


class OpTable(Model):
    summary: str = ""
    elsewhere: Texts = ()
    needs: Names = ()
    instances: tuple[InstanceRow, ...] = ()


class OpFile(OpTable):
    format: Literal[1] = 1
    op: Name


class Tile(Model):
    """Its other keys are integer parameters."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Identifier, Annotated[StrictInt, Field(gt=-(2**31), lt=2**31)]]

    name: Name
    family: Names
    dtype: Names | None = None
    layout: Names | None = None
    op: Texts | None = None
    axes: dict[Identifier, AxisValues] = Field(default_factory=dict)
    twin_of: Names | None = None
    formerly: Names = ()


class TileFile(Model):
    """Its other keys are the names of tile sets."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Name, tuple[Tile, ...]]

    format: Literal[1] = 1


class ReleaseRow(Model):
    calls: Texts
    tiles: Names


class ReleaseFile(Model):
    format: Literal[1] = 1
    ids: tuple[ReleaseRow, ...]


class FamilyTable(Model):
    header: Header | None = None
    template: Template | None = None
    targets: Texts | None = None
    dtypes: Names | None = None
    twin_of: Names | None = None
    facts: dict[Identifier, StrictInt] = Field(default_factory=dict)


class KindTable(Model):
    """What one of the runtime's kinds asks of an op.toml."""

    inputs: StrictInt = 1
    shapes: dict[str, Texts] = Field(default_factory=dict)  # the others', by the first input's
    parameters: Names = ()


class MacroTable(Model):
    op: Texts | None = None
    dtype: Texts | None = None
    layout: Texts | None = None
    family: Texts | None = None
    id: Texts | None = None


class CostTable(Model):
    time: Annotated[float, BeforeValidator(parse_duration)]
    size: Annotated[int, BeforeValidator(parse_size)]
    memory: Annotated[int, BeforeValidator(parse_size)]


class FunctionsTable(Model):
    adds: Texts = ()
    fails: Texts = ()


class CatalogFile(Model):
    format: Literal[1] = 1
    name: str = ""
    macro_prefix: MacroName = "CK"
    ops: Texts = ()
    op_folders: Texts = ()
    epilogues: Texts = ()
    tiles: Texts = ()
    released: Texts = ()
    abi: Texts = ()
    root: str = "."
    targets: Texts = ("amd",)
    extra_dtypes: Names = ()
    kept_dtypes: Names = ()
    guards: tuple[Literal["dtype", "family", "op"], ...] = ("dtype", "family")
    functions: FunctionsTable = Field(default_factory=FunctionsTable)
    generated: Texts = ()
    cost: CostTable | None = None
    groups: dict[Name, Texts] = Field(default_factory=dict)
    families: dict[Name, FamilyTable] = Field(default_factory=dict)
    kinds: dict[Identifier, KindTable] = Field(default_factory=dict)
    macros: dict[MacroName, MacroTable] = Field(default_factory=dict)
    op: dict[Name, OpTable] = Field(default_factory=dict)
    scan: dict[str, Any] = Field(default_factory=dict)  # belongs to `buildcfg scan`

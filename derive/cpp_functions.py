"""A typed C++ function for each op."""

import re
import textwrap
from typing import NamedTuple

from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from derive import NOTICE, ROOT

_TYPES = {"f64": "double", "f32": "double", "int": "int", "axis": "int", "bool": "bool"}
_TYPES |= {"choice": "const char*", "ints": "const Sizes&", "axes": "const Sizes&"}


class _Argument(NamedTuple):
    type: str
    name: str
    default: str


def _argument(op: Declaration, name: str) -> _Argument:
    if operand := op.operands.get(name):
        kind = f"const {name.title()}&" if operand.or_number else "const Tensor&"
        return _Argument(kind, name, "{}" if operand.optional or operand.only_for else "")
    table, value = op.parameters[name].table, op.parameters[name].table.default
    if value is None:
        if table.optional and table.type != "choice":
            kind = _TYPES[table.type].removeprefix("const ").removesuffix("&")
            return _Argument(f"const std::optional<{kind}>&", name, "{}")
        is_optional = table.type == "choice" and not op.parameters[name].required
        return _Argument(_TYPES[table.type], name, "nullptr" if is_optional else "")
    text = f'"{value}"' if isinstance(value, str) else str(value).lower().strip("[]")
    if table.type == "ints" and table.choices:
        return _Argument("const SizesOrWord&", name, f"{{{text}}}")
    return _Argument(
        _TYPES[table.type], name, f"{{{text}}}" if "Sizes" in _TYPES[table.type] else text
    )


def _wrapped(start: str, items: list[str], end: str) -> str:
    """Breaks lines between the items alone."""
    text = start + ", ".join(item.replace(" ", "\0") for item in items) + end.replace(" ", "\0")
    return textwrap.fill(text, 100, subsequent_indent=" " * 6).replace("\0", " ")


def _function(op: Declaration) -> str:
    results = [name for name, each in op.operands.items() if each.writes]
    others = (name for name in op.arguments if name in (*op.operands, *op.parameters))
    arguments = [_argument(op, name) for name in (*results, *others)]
    last_required = max(i for i, each in enumerate(arguments) if not each.default)
    declared = [
        f"{each.type} {each.name}" + (f" = {each.default}" if i > last_required else "")
        for i, each in enumerate(arguments)
    ]
    either = [f"class {name.title()} = Tensor" for name, o in op.operands.items() if o.or_number]
    lead = f"template <{', '.join(either)}>  // or a number\n" if either else ""
    summary = re.sub(r"\{\w+\}-D ", "", op.file.summary)
    named = [f'{{"{each.name}", {each.name}}}' for each in arguments]
    return (
        f"// {summary}\n{lead}{_wrapped(f'inline Request {op.name}(', declared, ') {')}\n"
        + _wrapped(f'  return Request("{op.name}", {{', named, "});")
        + "\n}\n"
    )


def files() -> dict[str, str]:
    ops = load_catalog().declarations
    numbered = (ROOT / "include/ck/api/ops.hpp").read_text(encoding="utf-8")
    plain = "".join(f"using ops::{name};\n" for name in ops if f" Call {name}(" not in numbered)
    functions = "\n".join(map(_function, ops.values()))
    text = f"""// {NOTICE}
// A function for each op, with the names and defaults of its op.toml. The results come first.
// clang-format off
#pragma once

#include "ck/api/request.hpp"

namespace ck_kernels {{
namespace ops {{

{functions}
}}  // namespace ops
{plain}}}  // namespace ck_kernels
"""
    return {"include/ck/api/declared_ops.hpp": text}

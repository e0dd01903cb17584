"""The source of a unit. It depends on that unit alone, so no other change recompiles it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from buildcfg.inputs.catalog import Catalog, Family, Instance, load_catalog
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from buildcfg.inputs.targets import Target
from buildcfg.outputs.emit.quoting import NOTICE
from buildcfg.selection.plan import Unit

# What catalogs of release 0.1.0 call the headers that are in the op folders.
_RELEASED_HEADERS = ("ck/ops/{kernel}.hpp", "ck/ops/{kernel}_wgmma.hpp", "ck/cpu/{kernel}.hpp")


def target_macros(target: Target) -> dict[str, int]:
    """What the kernel headers need to know of a target."""
    macros = {f"CK_PLATFORM_{target.platform.upper()}": 1}
    if target.wave:
        macros["CK_WAVE_SIZE"] = target.wave
    if target.matrix:
        macros[f"CK_MATRIX_{target.matrix}"] = 1
    if target.fp8 == "fnuz":
        macros["CK_FP8_FNUZ"] = 1
    return macros


def library_of(catalog: Catalog) -> Catalog:
    """Where its ops are declared. A catalog without op folders has this library's ops."""
    return catalog if catalog.declarations else _shipped()


@cache
def _shipped() -> Catalog:
    return load_catalog()


def _home(catalog: Catalog, instance: Instance) -> tuple[Declaration | None, str]:
    """The declaration whose names the kernel uses, and its header."""
    op, key = catalog.ops[instance.op], (instance.kernel, instance.family)
    pattern = catalog.families[instance.family].header
    if op.declaration is None and pattern in _RELEASED_HEADERS:
        ops = library_of(catalog).ops
        alike = (each for each in (ops.get(op.name, op), *ops.values()) if key in each.headers)
        op = next(alike, op)
    return op.declaration, op.headers.get(key) or pattern.replace("{kernel}", instance.kernel)


def _indices(name: str, words: Iterable[str]) -> str:
    return f"struct {name} {{ enum : int {{ {', '.join(words)} }}; }};"


def _names(declaration: Declaration) -> Iterator[str]:
    """P::operand::x is a slot, P::parameter::eps an index, and P::mode::fast a choice's value."""
    yield _indices("operand", declaration.operands)
    if declaration.parameters:
        yield _indices("parameter", declaration.parameters)
    for name, each in declaration.parameters.items():
        if each.table.type == "choice" and not (each.selects or each.hidden):
            yield _indices(name, each.table.choices)


def _member(name: str, value: int | str, declaration: Declaration | None) -> str:
    if isinstance(value, int):
        return f"static constexpr int {name} = {value};"
    table = declaration.file.parameters.get(name) if declaration else None
    is_choice = (
        table.type != "epilogue" if table else declaration and name in declaration.file.host_axes
    )
    if declaration is None or not is_choice:
        return f"using {name} = ::ck::{name}::{value};"
    choices = declaration.parameters[name].table.choices
    flags = ", ".join(f"{choice} = {str(choice == value).lower()}" for choice in choices)
    return f"struct {name} {{ static constexpr bool {flags}; }};"


def _definition(instance: Instance, family: Family, declaration: Declaration | None) -> list[str]:
    members = [f"using input{n} = ::ck::dtype::{dtype};" for n, dtype in enumerate(instance.inputs)]
    members.append(f"using output = ::ck::dtype::{instance.output};")
    named = (("layout", instance.layout), ("family", instance.family))
    members += [_member(n, v, declaration) for n, v in (*named, *instance.parameters) if v != ""]
    members += _names(declaration) if declaration else ()
    template = family.template.replace("{kernel}", instance.kernel)
    return [
        "",
        "namespace {",
        f"struct {instance.id} {{",
        *(f"  {member}" for member in members),
        "};",
        "}  // namespace",
        f"CK_KERNEL({instance.symbol}, {template}<{instance.id}>)",
    ]


def unit_source(unit: Unit) -> str:
    homes = [_home(unit.catalog, instance) for instance in unit.instances]
    lines = [f"// {NOTICE}"]
    lines += [f"#define {name} {value}" for name, value in target_macros(unit.target).items()]
    lines += [f'#include "{header}"' for header in sorted({header for _, header in homes})]
    for instance, (declaration, _) in zip(unit.instances, homes, strict=True):
        lines += _definition(instance, unit.catalog.families[instance.family], declaration)
    return "\n".join(lines) + "\n"

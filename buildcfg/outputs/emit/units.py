"""The source of a unit. It depends on that unit alone, so no other change recompiles it."""

from __future__ import annotations

from buildcfg.inputs.catalog import Family, Instance
from buildcfg.inputs.targets import Target
from buildcfg.outputs.emit.quoting import NOTICE
from buildcfg.selection.plan import Unit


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


def _definition(instance: Instance, family: Family) -> list[str]:
    members = [f"using input{n} = ::ck::dtype::{dtype};" for n, dtype in enumerate(instance.inputs)]
    members.append(f"using output = ::ck::dtype::{instance.output};")
    named = (("layout", instance.layout), ("family", instance.family))
    for name, value in (*named, *instance.parameters):
        if isinstance(value, int):
            members.append(f"static constexpr int {name} = {value};")
        elif value:
            members.append(f"using {name} = ::ck::{name}::{value};")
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
    families = unit.catalog.families
    headers = {families[i.family].header.replace("{kernel}", i.kernel) for i in unit.instances}
    lines = [f"// {NOTICE}"]
    lines += [f"#define {name} {value}" for name, value in target_macros(unit.target).items()]
    lines += [f'#include "{header}"' for header in sorted(headers)]
    for instance in unit.instances:
        lines += _definition(instance, families[instance.family])
    return "\n".join(lines) + "\n"

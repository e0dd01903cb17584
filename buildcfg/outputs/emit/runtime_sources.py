"""What the runtime is told of the library. Neither source depends on the selection."""

from __future__ import annotations

from buildcfg.inputs.catalog import Catalog
from buildcfg.outputs.emit.op_records import declaration_records
from buildcfg.outputs.emit.quoting import NOTICE, c_string


def _source(includes: list[str], definition: list[str]) -> str:
    lines = [f"// {NOTICE}", '#include "ops/own.hpp"', *includes, "", *definition]
    return "\n".join(lines) + "\n"


def runtime_sources(library: Catalog) -> dict[str, str]:
    own = [each for each in library.declarations.values() if each.own]
    own += library.replaced
    kinds = sorted({each.kind.name for each in own if each.kind and each.kind.in_runtime})
    includes = [
        f'#define CK_KIND_VARIABLE kind_of_{name}\n#include "kinds/{name}/host.hpp"\n'
        "#undef CK_KIND_VARIABLE"
        for name in kinds
    ]
    entries = [f'    {{"{name}", &kind_of_{name}}},' for name in kinds]
    records = declaration_records(own, library.families.values())
    return {
        "runtime/kinds.cpp": _source(
            includes,
            ["const ck::runtime::OwnKind ck::runtime::own_kinds[] = {", *entries, "    {}};"],
        ),
        "runtime/declared_ops.cpp": _source(
            [],
            [
                "const char ck::runtime::declared_ops[] =",
                *(f'    {c_string(line)} "\\n"' for line in records),
                '    "";',
            ],
        ),
    }

"""config.h, config.hpp and version.h, for clients. No kernel includes them."""

from __future__ import annotations

from collections.abc import Iterable

from buildcfg.base.version import VERSION
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.targets import Target, every_target
from buildcfg.outputs.emit.quoting import NOTICE, c_string
from buildcfg.selection.macros import defined_macros
from buildcfg.selection.plan import Pack, Plan


def pack_package(target: Target, package: str = "") -> str:
    """The top-level folder of a pack that is installed from its own wheel."""
    suffix = f"__{package.replace('-', '_')}" if package else ""
    return f"ck_kernels_pack_{target.identifier}{suffix}"


def _header(*lines: str) -> str:
    return "\n".join([f"/* {NOTICE} */", "#pragma once", "", *lines, ""])


def _continued(name: str, parts: Iterable[str]) -> str:
    return " \\\n  ".join([f"#define {name}", *parts])


def _switches(packs: Iterable[Pack]) -> list[str]:
    return [f"#define {name} 1" for name in sorted({n for p in packs for n in defined_macros(p)})]


def _digest(pack: Pack) -> str:
    return c_string(f"{pack.digest},")


def _rows(pack: Pack) -> list[str]:
    target = c_string(pack.target.name)
    return [f"ROW({c_string(op)}, {c_string(dtype)}, {target})" for op, dtype in pack.op_dtypes]


def config_h(plan: Plan) -> str:
    prefix = plan.catalog.macro_prefix
    return _header(
        "/* A switch is 1 when something of its kind is built, and undefined otherwise. */",
        *_switches(plan.packs),
        "",
        "/* The digest of each pack, followed by a comma. */",
        _continued(f"{prefix}_CONFIG_DIGEST", map(_digest, plan.packs)),
        "",
        "/* Expands to ROW(op, dtype, target) for everything that is built. */",
        _continued(f"{prefix}_CONFIG_ROWS(ROW)", (r for pack in plan.packs for r in _rows(pack))),
    )


def pack_config_h(pack: Pack) -> str:
    """One pack's share of split_config_h."""
    prefix, suffix = pack.catalog.macro_prefix, pack.target.identifier.upper()
    return _header(
        *_switches([pack]),
        f"#define {prefix}_PACK_DIGEST_{suffix} {_digest(pack)}",
        _continued(f"{prefix}_PACK_ROWS_{suffix}(ROW)", _rows(pack)),
    )


def split_config_h(prefix: str = "CK") -> str:
    """The config.h of a core wheel: it covers whichever packs are installed when it is compiled."""
    lines, suffixes = [], []
    for target in every_target():
        fragment, suffix = f"{pack_package(target)}/config.h", target.identifier.upper()
        suffixes.append(suffix)
        lines += [
            # From ck_kernels/include/ck/ up to the folder that packages are installed in.
            f'#if __has_include("../../../{fragment}")',
            f'#include "../../../{fragment}"',
            f"#elif __has_include(<{fragment}>)",
            f"#include <{fragment}>",
            "#else",
            f"#define {prefix}_PACK_DIGEST_{suffix}",
            f"#define {prefix}_PACK_ROWS_{suffix}(ROW)",
            "#endif",
        ]
    digests = ['""', *(f"{prefix}_PACK_DIGEST_{suffix}" for suffix in suffixes)]
    rows = (f"{prefix}_PACK_ROWS_{suffix}(ROW)" for suffix in suffixes)
    return _header(
        *lines,
        "",
        _continued(f"{prefix}_CONFIG_DIGEST", digests),
        _continued(f"{prefix}_CONFIG_ROWS(ROW)", rows),
    )


def config_hpp(prefix: str = "CK") -> str:
    """The same for every selection: it reads the rows of config.h."""
    return _header(
        f"""#include <string_view>

#include "config.h"

namespace {prefix.lower()}::config {{

struct Row {{
  std::string_view op, dtype, target;
}};

// Not inline, so that code compiled against two builds cannot end up sharing one table.
#define {prefix}_CONFIG_ROW(op, dtype, target) {{op, dtype, target}},
constexpr Row rows[] = {{{prefix}_CONFIG_ROWS({prefix}_CONFIG_ROW){{"", "", ""}}}};
#undef {prefix}_CONFIG_ROW

// Is (op, dtype, target) built? An empty argument matches anything. Names are canonical: "gemm",
// "fp16", "gfx11-generic".
static constexpr bool built(std::string_view op = {{}}, std::string_view dtype = {{}},
                            std::string_view target = {{}}) {{
  for (const Row& row : rows) {{
    if (!row.op.empty() && (op.empty() || op == row.op) && (dtype.empty() || dtype == row.dtype) &&
        (target.empty() || target == row.target)) {{
      return true;
    }}
  }}
  return false;
}}

}}  // namespace {prefix.lower()}::config"""
    )


def version_h(catalog: Catalog, commit: str) -> str:
    """The only file that a new commit changes."""
    prefix = catalog.macro_prefix
    numbers = zip(("MAJOR", "MINOR", "PATCH"), VERSION.split("."), strict=True)
    return _header(
        f"#define {prefix}_VERSION {c_string(VERSION)}",
        *(f"#define {prefix}_VERSION_{part} {number}" for part, number in numbers),
        f"#define {prefix}_COMMIT_ID {c_string(commit)}",
        f"#define {prefix}_ABI_HASH {c_string(catalog.abi)}",
    )

"""The plan as plain CMake lists. CMake decides nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from buildcfg.outputs.emit.quoting import NOTICE, cmake_string
from buildcfg.outputs.emit.reasons import why_not_op
from buildcfg.selection.plan import Pack, Plan


def _command(opening: str, values: Iterable[str]) -> str:
    return "\n  ".join([opening, *map(cmake_string, values)]) + ")"


def source_lists(plan: Plan) -> dict[str, Iterable[str]]:
    targets: dict[str, dict[str, None]] = defaultdict(dict)
    for unit in plan.units:
        targets[unit.source][unit.target.name] = None
    sources = sorted(targets)
    every_source = {instance.source for instance in plan.catalog.instances}
    return {
        "CK_SOURCES": sources,
        "CK_SOURCE_TARGETS": (",".join(targets[source]) for source in sources),
        "CK_LEFT_OUT_SOURCES": sorted(every_source.difference(sources)),
    }


def unit_lists(plan: Plan) -> dict[str, Iterable[str]]:
    return {
        "CK_ABI_HASH": [plan.catalog.abi],
        "CK_PACKS": (target.file_name for target in plan.targets),
        "CK_UNITS": (unit.id for unit in plan.units),
        "CK_UNIT_TARGETS": (unit.target.name for unit in plan.units),
        "CK_UNIT_SOURCES": (unit.source for unit in plan.units),
        "CK_UNIT_FILES": (unit.file for unit in plan.units),
        **{f"CK_UNITS_{p.target.identifier}": [unit.id for unit in p.units] for p in plan.packs},
    }


def instances_cmake(plan: Plan, files: Mapping[str, Iterable[str]]) -> str:
    lists: Mapping[str, Iterable[str]] = {
        "CK_DIGEST": [plan.digest],
        "CK_BUILT_DTYPES": plan.dtypes,
        "CK_BUILT_OPS": plan.ops,
        "CK_BUILT_TARGETS": (target.name for target in plan.targets),
        **files,
    }
    # An empty string, because set() with no value would uncover a cache entry of that name.
    commands = [_command(f"set({name}", list(values) or [""]) for name, values in lists.items()]
    return "\n".join([f"# {NOTICE}", *commands, ""])


def pack_config_cmake(pack: Pack) -> str:
    """What find_package needs to know of one pack."""
    absent = [op for op in pack.catalog.ops if op not in pack.ops]
    return "\n".join(
        [
            f"# {NOTICE}",
            _command("list(APPEND CK_KERNELS_TARGETS", [pack.target.name]),
            _command("list(APPEND CK_KERNELS_DTYPES", pack.dtypes),
            _command("list(APPEND CK_KERNELS_OPS", pack.ops),
            *(_command(f"set(CK_KERNELS_WHY_NOT_{op}", [why_not_op(pack, op)]) for op in absent),
            "",
        ]
    )

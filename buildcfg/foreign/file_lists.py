"""The files that a plan selects from another project's catalog, for that project's build."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import InputError, enumerate_names, printable
from buildcfg.build.shards import Shard, deal
from buildcfg.inputs.catalog import Catalog
from buildcfg.outputs.emit.quoting import NOTICE, cmake_string
from buildcfg.selection.cost import source_cost
from buildcfg.selection.macros import defined_macros
from buildcfg.selection.plan import Plan

MOVED_HINT = "if the tree has changed or moved, run `buildcfg scan` on it again"
_NAMING_HINT = 'put catalog = "FILE" into ck.toml; `buildcfg scan DIR --out FILE` drafts one'

Sources = Mapping[str, tuple[str, ...]]  # each file's targets


def require_foreign(catalog: Catalog, hint: str = _NAMING_HINT) -> None:
    if not catalog.external:
        raise InputError("no catalog of source files is named", hint=hint)


def selected_sources(plan: Plan, shard: Shard | None = None) -> Sources:
    """Sorted. A file is in one shard with all its targets, for its host code may link only once."""
    targets: dict[str, dict[str, None]] = {}
    for unit in plan.units:
        targets.setdefault(unit.source, {})[unit.target.name] = None
    files = list(targets)
    if shard:
        costs = {source: source_cost(plan.catalog, source, of_shards=False) for source in files}
        seconds = {source: costs[source].seconds * len(targets[source]) for source in files}
        files = deal(seconds, shard.count)[shard.number - 1]
    return {source: tuple(targets[source]) for source in sorted(files)}


def other_sources(plan: Plan, selected: Sources) -> list[str]:
    return sorted({instance.source for instance in plan.catalog.instances} - selected.keys())


def require_files(plan: Plan, selected: Sources) -> None:
    root = plan.catalog.root
    if missing := [source for source in selected if not (root / source).is_file()]:
        raise InputError(
            f"the catalog lists files that are not in {printable(str(root))}: "
            + enumerate_names(missing, 3),
            hint=MOVED_HINT,
        )


def sources_cmake(plan: Plan, selected: Sources) -> str:
    """What Buildcfg.cmake reads. Unlike the other generated files, it holds local paths."""
    inputs: list[Path] = [*plan.catalog.files, *filter(None, [plan.config.path])]
    lists: dict[str, Iterable[str]] = {
        "FORMAT": [str(formats.FILE_LISTS)],
        "ROOT": [str(plan.catalog.root.resolve())],
        "INPUT_FILES": (str(path.absolute()) for path in inputs),
        "SOURCES": selected,
        "SOURCE_TARGETS": (",".join(targets) for targets in selected.values()),
        "LEFT_OUT_SOURCES": other_sources(plan, selected),
        "MACROS": sorted({name for pack in plan.packs for name in defined_macros(pack)}),
        "DTYPES": plan.dtypes,
        "OPS": plan.ops,
        "TARGETS": (target.name for target in plan.targets),
        "DIGEST": [plan.digest],
    }
    lines = [f"# {NOTICE}"]
    for name, values in lists.items():
        items = "\n  ".join(map(cmake_string, list(values) or [""]))
        lines.append(f"set(BUILDCFG_{name}\n  {items})")
    return "\n".join([*lines, ""])

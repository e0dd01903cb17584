"""The generated tree, as paths and their text."""

from __future__ import annotations

from buildcfg.outputs.emit import cmake, headers
from buildcfg.outputs.emit.manifest import manifest
from buildcfg.outputs.emit.reasons import reasons_json
from buildcfg.outputs.emit.units import unit_source
from buildcfg.selection.plan import Pack, Plan


def pack_files(plan: Plan, pack: Pack) -> dict[str, str]:
    """What a pack's folder holds beside its units and their index."""
    return {
        "manifest.json": manifest(plan, pack),
        "reasons.json": reasons_json(plan, pack),
        "config.h": headers.pack_config_h(pack),
        "config.cmake": cmake.pack_config_cmake(pack),
    }


def generated_files(plan: Plan, commit: str) -> dict[str, str]:
    prefix = plan.catalog.macro_prefix
    include = f"include/{prefix.lower()}"
    files = {
        f"{include}/config.h": headers.config_h(plan),
        f"{include}/config.hpp": headers.config_hpp(prefix),
        "manifest.json": manifest(plan),
    }
    if plan.catalog.external:  # another project has its own version and sources
        files["instances.cmake"] = cmake.instances_cmake(plan, cmake.source_lists(plan))
    else:
        files["instances.cmake"] = cmake.instances_cmake(plan, cmake.unit_lists(plan))
        files[f"{include}/version.h"] = headers.version_h(plan.catalog, commit)
        files |= {unit.source: unit_source(unit) for unit in plan.units}
        for pack in plan.packs:
            files |= {f"{pack.folder}/{n}": text for n, text in pack_files(plan, pack).items()}
    return files

"""manifest.json: what is built. It holds no origins, local paths or estimates."""

from __future__ import annotations

from buildcfg.base import formats
from buildcfg.base.version import VERSION
from buildcfg.inputs.catalog import Instance
from buildcfg.inputs.catalog.axes import axis_value, grouped
from buildcfg.inputs.config.settings import Package
from buildcfg.outputs.emit.quoting import json_records
from buildcfg.outputs.emit.user_ops import kind_file, kinds_of
from buildcfg.selection.plan import Pack, Plan, Unit


def _instance(instance: Instance, target: str, unit: str) -> dict[str, object]:
    record: dict[str, object] = {
        "id": instance.id,
        "op": instance.op,
        "dtypes": instance.inputs,
        "output": instance.output,
        "layout": instance.layout,
        "family": instance.family,
        "tile": instance.tile,
        "epilogue": "",
        **dict(instance.variant),
        "target": target,
        "symbol": instance.symbol,
        "unit": unit,
    }
    if instance.source:
        record["source"] = instance.source
        record["axes"] = grouped(instance.axes)
    return record


def _file(unit: Unit, in_pack: bool) -> str:
    if unit.instances[0].source:
        return unit.source
    return unit.file_name if in_pack else unit.file


def _package(package: Package) -> dict[str, str]:
    licence = {"license": package.licence} if package.licence else {}
    return {"name": package.name, "version": package.version, **licence}


def manifest_fields(plan: Plan, pack: Pack | None = None) -> dict[str, object]:
    packs = (pack,) if pack else plan.packs
    units = [(unit, unit.target.name, unit.id) for each in packs for unit in each.units]
    kinds = [
        {"name": kind.name, "file": ("" if pack else f"{each.folder}/") + kind_file(kind)}
        for each in packs
        for kind in kinds_of(each)
    ]
    package = plan.config.package
    return {
        "format": formats.MANIFEST,
        "version": VERSION,
        **({"package": _package(package)} if package else {}),
        "abi": plan.catalog.abi,
        "digest": (pack or plan).digest,
        "dtypes": (pack or plan).dtypes,
        "gpu_targets": [each.target.name for each in packs],
        "ops": (pack or plan).ops,
        "axes": {name: list(map(axis_value, v)) for name, v in (pack or plan).axes.items()},
        "packs": [
            {
                "target": each.target.name,
                "folder": "." if pack else each.folder,
                "digest": each.digest,
                "platform": each.target.platform,
                "runs_on": each.target.runs_on,
                "fp8": each.target.fp8,
            }
            for each in packs
        ],
        "composed": [
            {"op": c.op, "dtype": c.dtype, "target": each.target.name, "needs": c.needs}
            for each in packs
            for c in each.compositions
            if c.built
        ],
        "instances": [
            _instance(instance, target, name)
            for unit, target, name in units
            for instance in unit.instances
        ],
        "units": [
            {"id": name, "target": target, "file": _file(unit, pack is not None)}
            for unit, target, name in units
        ],
        **({"kinds": kinds} if kinds else {}),
    }


def manifest(plan: Plan, pack: Pack | None = None) -> str:
    """Of the whole plan, or of one of its packs."""
    return json_records(manifest_fields(plan, pack))

"""index.txt: a pack's units and instances, as the C++ runtime reads them."""

from __future__ import annotations

from collections.abc import Mapping

from buildcfg.base import formats
from buildcfg.base.version import VERSION
from buildcfg.inputs.speeds import speeds_on, tile_key
from buildcfg.outputs.emit.op_records import declaration_records, record
from buildcfg.outputs.emit.user_ops import declarations_of
from buildcfg.selection.plan import Pack, Plan


def index(plan: Plan, pack: Pack, files: Mapping[str, tuple[int, int]]) -> str:
    """`files` gives the size and CRC-32 of each compiled unit, by the unit's id."""
    target = pack.target
    versions = {"format": formats.PACK_INDEX, "version": VERSION, "abi": plan.catalog.abi}
    capabilities = {
        "name": target.name,
        "platform": target.platform,
        "runs_on": ",".join(target.runs_on),
        "generic": int(target.generic),
        "xnack": target.xnack,
        "sramecc": target.sramecc,
        "fp8": target.fp8,
        "wave": target.wave,
    }
    if target.is_ptx:  # as the driver states its version
        capabilities["ptx_driver"] = 1000 * target.oldest_cuda[0] + 10 * target.oldest_cuda[1]
    # The count lets a reader see that an index was cut at the end of a line.
    contents = {"digest": pack.digest, "instances": len(pack.instances)}
    lines = [record("pack", **versions, **contents), record("target", **capabilities)]
    families = sorted({instance.family for instance in pack.instances})
    lines += declaration_records(
        declarations_of(pack), (plan.catalog.families[name] for name in families), in_pack=True
    )
    for unit in pack.units:
        size, crc = files[unit.id]
        file = {"id": unit.id, "file": unit.file_name, "bytes": size, "crc32": f"{crc:08x}"}
        lines.append(record("unit", **file))
    speeds = speeds_on(target.processor, plan.config.speeds)
    for unit in pack.units:
        for instance in unit.instances:
            fields = {
                "id": instance.id,
                "op": instance.op,
                "unit": unit.id,
                "symbol": instance.symbol,
                "kernel": instance.kernel,
                "inputs": ",".join(instance.inputs),
                "output": instance.output,
                "layout": instance.layout,
                "family": instance.family,
                "tile": instance.tile,
            }
            key = tile_key(
                instance.kernel, instance.inputs[0], instance.layout, instance.family, instance.tile
            )
            figures = {f"ns_{name}": n for name, n in speeds.get(key, {}).items() if n}
            lines.append(record("instance", **fields, **dict(instance.parameters), **figures))
    return "\n".join(lines) + "\n"

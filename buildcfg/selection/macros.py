"""The macros that follow from a plan, and the left-out files that they fail to hide."""

from __future__ import annotations

from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.selection.plan import Pack, Plan


def defined_macros(pack: Pack) -> list[str]:
    catalog, prefix = pack.catalog, pack.catalog.macro_prefix
    names = [f"{prefix}_ENABLE_{dtype.upper()}" for dtype in pack.dtypes]
    names += [f"{prefix}_USE_{family.upper()}" for family in pack.families]
    names += [f"{prefix}_ENABLE_OP_{op.upper()}" for op in pack.ops]
    names += [m.name for m in catalog.macros if m.instances is None or m.instances & pack.built]
    return names


def unguarded(plan: Plan) -> Mask:
    """The instances that no target builds, though every macro that covers them is defined."""
    catalog = plan.catalog
    tables = {"dtype": catalog.by_dtype, "family": catalog.by_family, "op": catalog.by_op}
    covered = [mask for guard in catalog.guards for name, mask in tables[guard].items() if name]
    covered += [macro.instances for macro in catalog.macros if macro.instances]
    hidden = union(mask for mask in covered if not mask & plan.built)
    return catalog.everything & ~plan.built & ~hidden

"""What a target can run, before anything is asked for."""

from __future__ import annotations

from collections.abc import Iterator

from buildcfg.base.errors import enumerate_names
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, mask_of, masks_by, positions_of, union, union_of
from buildcfg.inputs.targets import Target
from buildcfg.selection.plan import Reason


def obstacles(catalog: Catalog, target: Target) -> Iterator[tuple[Reason, Mask]]:
    """Why `target` cannot run some instances. The first reason that covers one is the best."""
    # A source file without a family uses no special instruction, and a family that lists its data
    # types knows best.
    exempt = [name for name, f in catalog.families.items() if not name or f.dtypes is not None]
    bound = ~union_of(catalog.by_family, exempt)
    for dtype, mask in catalog.by_dtype.items():
        if not catalog.has_dtype(target, dtype):
            reason = Reason("target", f"{target} cannot run {dtype} kernels", subject=dtype)
            yield reason, mask & bound
    for name, members in catalog.by_family.items():
        family = catalog.families[name]
        if not family.runs_on(target):
            kind = f"{name} kernels" if name else "this catalog's kernels without a family"
            yield Reason("target", f"{target} cannot run {kind}"), members
            continue
        # A mixed signature is converted to the type of its first input.
        for dtype in catalog.by_dtype:
            if not family.serves(target, dtype):
                first = union(m for inputs, m in catalog.by_inputs.items() if dtype in inputs[:1])
                text = f"{target} has no {name} instructions for {dtype}"
                yield Reason("target", text), members & first
    for patterns, members in catalog.by_targets.items():
        if patterns and not any(pattern.matches(target) for pattern in patterns):
            names = enumerate_names(pattern.name for pattern in patterns)
            yield Reason("target", f"the catalog lists it only for {names}"), members


def possible_on(catalog: Catalog, target: Target) -> Mask:
    return catalog.everything & ~union(mask for _, mask in obstacles(catalog, target))


class Twins:
    """Finds the instances that a better family makes redundant."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._groups = masks_by((i.family, i.twin_of) for i in catalog.instances)
        self._found: dict[tuple[Mask, Mask], Mask] = {}  # many targets share their capabilities

    def among(self, possible: Mask) -> Iterator[tuple[str, Reason, Mask]]:
        catalog = self._catalog
        for (name, of_tile), members in self._groups.items():
            betters = catalog.families[name].twins_of(of_tile)
            serving = possible & union_of(catalog.by_family, betters)
            if not serving or not members & possible:
                continue
            if (members, serving) not in self._found:
                served = set(positions_of(serving))
                kinds = (kind for kind in catalog.kinds.values() if not served.isdisjoint(kind))
                self._found[members, serving] = members & mask_of(p for kind in kinds for p in kind)
            present = " or ".join(b for b in betters if serving & catalog.by_family.get(b, 0))
            reason = Reason(
                "twin", f"{present} serves the same call, so its {name} twin is left out"
            )
            yield name, reason, self._found[members, serving] & possible

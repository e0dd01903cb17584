"""reasons.json: why a pack lacks each kind of kernel, and the flags that would add it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from buildcfg.base import formats
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Kind
from buildcfg.inputs.catalog.masks import Mask, mask_of
from buildcfg.inputs.targets import TARGETS
from buildcfg.outputs.emit.quoting import json_records
from buildcfg.selection.capability import possible_on
from buildcfg.selection.flags import Request, request_of
from buildcfg.selection.plan import Pack, Plan, Reason


def _text(reasons: Sequence[Reason]) -> str:
    return ", and ".join(reason.text for reason in reasons)


def why_not_op(pack: Pack, op: str) -> str:
    if composed := [c.reasons for c in pack.compositions if c.op == op]:
        return _text(min(composed, key=Reason.distance))
    return _text(pack.obstacles(pack.catalog.by_op.get(op, 0))) or "the op has no instances"


@lru_cache(maxsize=1)
def _kinds(catalog: Catalog) -> dict[Kind, list[int]]:
    """By all that a call selects, also where a row of op.toml fixes it, as the runtime names it."""
    axes = {
        form: {
            name
            for name, parameter in declaration.parameters.items()
            if parameter.selects and f"{{{name}}}" not in (declaration.file.forms or "")
        }
        for declaration in catalog.declarations.values()
        for form in declaration.forms
    }
    kinds = defaultdict(list)
    for kind, positions in catalog.kinds.items():
        for position in positions:
            values = (*kind.variant, *catalog.instances[position].parameters)
            selected = tuple(sorted({pair for pair in values if pair[0] in axes.get(kind.op, ())}))
            kinds[kind._replace(variant=selected) if kind.op in axes else kind].append(position)
    return dict(kinds)


def _epilogue(kind: Kind) -> str:
    return str(dict(kind.variant).get("epilogue", ""))


def _other_axes(kind: Kind) -> list[str]:
    return sorted(f"{name}={value}" for name, value in kind.variant if name != "epilogue")


def _absent(pack: Pack) -> Iterator[tuple[Kind, Sequence[Reason]]]:
    for kind, positions in _kinds(pack.catalog).items():
        mask = mask_of(positions)
        if not mask & pack.built:
            yield kind, pack.obstacles(mask)
    for composition in pack.compositions:
        if not composition.built:
            dtype = composition.dtype
            yield Kind(composition.op, (dtype,), dtype, "", ()), composition.reasons


@lru_cache(maxsize=1)
def _possible(catalog: Catalog) -> dict[str, Mask]:
    return {name: possible_on(catalog, target) for name, target in TARGETS.items()}


def _able_targets(catalog: Catalog, kind: Kind) -> list[str]:
    if needs := catalog.ops[kind.op].needs:
        parts = [catalog.by_op[part] & catalog.only_dtype(kind.output) for part in needs]
    else:
        parts = [mask_of(_kinds(catalog)[kind])]
    return [name for name, mask in _possible(catalog).items() if all(mask & p for p in parts)]


@lru_cache(maxsize=1)
def _possibilities(catalog: Catalog) -> list[dict[str, object]]:
    """Every kind of kernel and every instance, built or not, by the targets that can have it."""
    kinds: dict[tuple[str, ...], list[str]] = defaultdict(list)
    ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for kind, positions in _kinds(catalog).items():
        words = (kind.op, ",".join(kind.inputs), kind.output, kind.layout, _epilogue(kind))
        kinds[tuple(_able_targets(catalog, kind))].append(
            " ".join(["/".join(words), *_other_axes(kind)])
        )
        for position in positions:
            able = (name for name, mask in _possible(catalog).items() if mask >> position & 1)
            ids[tuple(able)].append(catalog.instances[position].id)
    return [
        {"targets": targets, "kinds": sorted(kinds[targets]), "ids": sorted(ids[targets])}
        for targets in sorted({*kinds, *ids})
    ]


def _without_excludes_of(kind: Kind, request: Request, plan: Plan) -> Request:
    """A pack blames no rule for what its target cannot run, but another target would."""
    mask = mask_of(_kinds(plan.catalog).get(kind, ()))
    against = {rule.text for rule in plan.config.exclude if rule.instances & mask}
    return replace(request, exclude=tuple(rule for rule in request.exclude if rule not in against))


def reasons_json(plan: Plan, pack: Pack) -> str:
    request = request_of(plan)
    records: dict[str, tuple[int, dict[str, object]]] = {}
    absent = []
    for kind, reasons in sorted(_absent(pack), key=lambda item: item[0][:4]):
        base = (
            _without_excludes_of(kind, request, plan) if reasons[0].cause == "target" else request
        )
        record: dict[str, object] = {
            "kind": "left_out",
            "setting": reasons[0].cause,
            "text": _text(reasons),
            "arguments": base.widened(kind.op, kind.inputs, kind.layout, reasons).flags(),
        }
        if reasons[0].cause == "target":
            able = _able_targets(plan.catalog, kind)
            record |= {"kind": "impossible", "possible_on": able}
            record |= {} if able else {"arguments": None}
        index, _ = records.setdefault(repr(record), (len(records), record))
        absent.append(
            {
                "op": kind.op,
                "inputs": ",".join(kind.inputs),
                "output": kind.output,
                "layout": kind.layout,
                "epilogue": _epilogue(kind),
                **({"axes": " ".join(_other_axes(kind))} if _other_axes(kind) else {}),
                "reason": index,
            }
        )
    return json_records(
        {
            "format": formats.REASONS,
            "target": pack.target.name,
            "gpu_targets": [target.name for target in plan.targets],
            "arguments": request.flags(),
            "reasons": [record for _, record in records.values()],
            "absent": absent,
            "possible": _possibilities(plan.catalog),
        }
    )

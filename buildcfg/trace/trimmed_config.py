"""The ck.toml for a workload."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import count, printable
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.trace.keeping import NewRule, plan_of, rules_for
from buildcfg.trace.own_ops import own_ops
from buildcfg.trace.request import Advice, Request
from buildcfg.trace.slow_tiles import slow_tile_warnings
from buildcfg.trace.workload import Workload

_WIDTH = 100


def _list(key: str, names: Sequence[str]) -> str:
    quoted = [toml_string(name) for name in names]
    line = f"{key} = [{', '.join(quoted)}]"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {name}," for name in quoted), "]"])


def rule_lines(rule: NewRule) -> Iterator[str]:
    yield ""
    yield from (f"# {printable(comment)}" for comment in rule.comments)
    yield f"[[{rule.kind}]]"
    for key, names in rule.values.items():
        if names:
            yield f"{key} = {toml_string(names[0])}" if len(names) == 1 else _list(key, names)


def trimmed_config(request: Request, out: Path) -> tuple[str, Advice]:
    """Without targets, it is for those that were traced."""
    catalog, own_lines = own_ops(out)
    found = request.read(catalog)
    workload = Workload(catalog, found.calls, request.only_chosen)
    named = [text for text in request.targets if text.strip()]  # an empty flag counts as unset
    traced = sorted({call.target for call in workload.calls} - {""})
    full = plan_of(named or traced or ["cpu"], catalog=catalog)
    if not named and not traced:
        found.remark("the files name no target, so this is for the CPU; see --gpu-targets")
    distinct = len(set(workload.calls))
    if others := list(workload.with_other_inputs()):
        workload = Workload(catalog, [*found.calls, *others], request.only_chosen)
    rules, notes = rules_for(workload, full)
    retyped = f", as {' and '.join(request.dtypes)}" if request.dtypes else ""
    lines = [
        f"# Keeps only the kernels for the {count(distinct, 'call')} in "
        f"{request.subject}{retyped}.",
        "# Other sizes still run. Another op, data type or layout raises NotBuiltError.",
        f"format = {formats.CONFIG}",
        *own_lines,
        _list("gpu_targets", [target.name for target in full.targets]),
        "ops = []  # only what the rules below include",
        *(line for rule in rules for line in rule_lines(rule)),
    ]
    trimmed = plan_of([target.name for target in full.targets], rules, catalog)
    warnings = list(slow_tile_warnings(workload, trimmed))
    return "\n".join([*lines, ""]), Advice([*found.notes(), *workload.notes, *notes], warnings)

"""The ck.toml for a workload."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import count, enumerate_names, printable
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.trace.keeping import NewRule, plan_of, rules_for
from buildcfg.trace.own_ops import own_ops
from buildcfg.trace.records import read_calls
from buildcfg.trace.workload import Workload

_WIDTH = 100


def _list(key: str, names: Sequence[str]) -> str:
    quoted = [toml_string(name) for name in names]
    line = f"{key} = [{', '.join(quoted)}]"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {name}," for name in quoted), "]"])


def _rule(rule: NewRule) -> Iterator[str]:
    yield ""
    yield from (f"# {printable(comment)}" for comment in rule.comments)
    yield f"[[{rule.kind}]]"
    for key, names in rule.values.items():
        if names:
            yield f"{key} = {toml_string(names[0])}" if len(names) == 1 else _list(key, names)


def trimmed_config(
    paths: Sequence[Path], targets: Sequence[str], out: Path
) -> tuple[str, list[str]]:
    """The text, and notes for the user. Without `targets`, it is for those that were traced."""
    catalog, own_lines = own_ops(out)
    workload = Workload(catalog, read_calls(paths))
    named = [text for text in targets if text.strip()]  # an empty flag counts as unset
    full = plan_of(named or sorted({call.target for call in workload.calls}), catalog=catalog)
    rules, notes = rules_for(workload, full)
    files = printable(enumerate_names((path.name for path in paths), 3))
    lines = [
        f"# Keeps only the kernels for the {count(len(set(workload.calls)), 'call')} in {files}.",
        "# Other sizes still run. Another op, data type or layout raises NotBuiltError.",
        f"format = {formats.CONFIG}",
        *own_lines,
        _list("gpu_targets", [target.name for target in full.targets]),
        "ops = []  # only what the rules below include",
        *(line for rule in rules for line in _rule(rule)),
    ]
    return "\n".join([*lines, ""]), [*workload.notes, *notes]

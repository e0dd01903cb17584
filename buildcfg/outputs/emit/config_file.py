"""A commented ck.toml to start from: the shipped one, with a selection written into it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from buildcfg.base.version import source_root
from buildcfg.inputs.config import Rule
from buildcfg.inputs.config.model import LISTS
from buildcfg.outputs.emit.quoting import toml_string, toml_value
from buildcfg.selection.plan import Plan

_SCHEMA_HINT = """\
# For completion in an editor, run `buildcfg schema > ck.schema.json`, and put the comment
# "#:schema ./ck.schema.json" on the first line.
"""


def _array(names: Iterable[str]) -> str:
    return "[" + ", ".join(map(toml_value, names)) + "]"


def _rule(kind: str, rule: Rule) -> str:
    lines = [f"[[{kind}]]"]
    for part in rule.text.split(","):
        key, _, values = part.partition("=")
        lines.append(
            f"{key} = {_array(values.split('|')) if '|' in values else toml_value(values)}"
        )
    return "\n".join(lines) + "\n\n"


def config_file(plan: Plan, catalog: str | None = None) -> str:
    """`catalog` is the path to write for another project's catalog."""
    config = plan.config
    shipped = (source_root() / "ck.toml").read_text(encoding="utf-8")
    # The lists; the axes, rules and budget in comments, and the presets.
    lists, examples, presets = re.split(r"(?m)^(?=# Further axes|# A preset )", shipped)
    lists = re.sub(r"#:schema.*\n", "", lists).replace("\n\n", f"\n{_SCHEMA_HINT}\n", 1)
    for name in LISTS:
        setting = config.settings[name]
        # In one file with the lists that overrode it, a name that builds nothing is an error.
        built = {"dtypes": plan.dtypes, "ops": plan.ops}.get(name, setting.spelling)
        names = (word for word in setting.spelling if word in built or word not in setting.named)
        line = f"{name} = {_array(names)}"
        if name == "gpu_targets" and not setting.origin.place and setting.spelling != ("cpu",):
            line = f"# {line}"  # only a sample
        if typed := re.search(rf"(?m)^{name} = .*$", lists):
            lists = lists[: typed.start()] + line + lists[typed.end() :]
        elif setting.origin.place:
            lists += f"{line}\n\n"
    if catalog:
        lists += f"catalog = {toml_string(catalog)}\n\n"
        presets = ""  # they name this library's ops
    axes = [f"{name} = {_array(axis.spelling)}\n" for name, axis in config.axes.items()]
    if axes:
        examples = re.sub(r"#\n# \[axes\]\n.*\n", "".join(["[axes]\n", *axes]), examples)
    rules = [_rule("exclude", rule) for rule in config.exclude]
    rules += [_rule("include", rule) for rule in config.include]
    return "".join([lists, examples, *rules, presets]).rstrip() + "\n"

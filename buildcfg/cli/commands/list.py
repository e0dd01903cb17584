"""`buildcfg list`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator

from buildcfg.base.errors import (
    InputError,
    Problems,
    enumerate_names,
    printable,
    quote,
    suggest_or_list,
)
from buildcfg.cli.options import (
    add_selection,
    has_selection,
    load_config,
    print_notes,
    resolve_plan,
)
from buildcfg.inputs.config import Config, load
from buildcfg.inputs.config.file import FILE_NAME, with_shipped_presets
from buildcfg.inputs.config.merging import catalog_of
from buildcfg.inputs.config.values import ValueReader
from buildcfg.inputs.dtypes import DESCRIPTIONS, SPELLINGS
from buildcfg.inputs.targets import ALIASES
from buildcfg.inputs.targets.products import FOREIGN_PRODUCTS, PRODUCTS
from buildcfg.inputs.targets.table import FAMILIES
from buildcfg.selection import resolve
from buildcfg.selection.macros import unguarded

Rows = Iterator[tuple[str, ...]]


def _ops(config: Config) -> Rows:
    for op in config.catalog.ops.values():
        yield op.name, op.summary + (f" (needs {', '.join(op.needs)})" if op.needs else "")
    for name, members in config.catalog.groups.items():
        yield name, f"group: {enumerate_names(members, 2)}"


def _groups(config: Config) -> Rows:
    for name, members in config.catalog.groups.items():
        yield name, " ".join(members)


def _dtypes(config: Config) -> Rows:
    for name in config.catalog.dtypes:
        others = ", ".join(SPELLINGS.get(name, ())[:4])
        yield name, DESCRIPTIONS.get(name, ""), others and f"also {others}"


def _targets(config: Config) -> Rows:
    for name, target in config.catalog.targets.items():
        yield (
            name,
            ",".join(target.families),
            f"fp8 {target.fp8}" if "fp8" in target.dtypes else "",
            "".join(f":{feature}" for feature in target.features),
            " ".join(target.runs_on) if target.generic else "",
        )
    for name, members in ALIASES.items():
        yield name, f"= {' '.join(members)}"
    yield "native", "= the GPUs of this machine"


def _products(config: Config) -> Rows:
    for target, products in (*PRODUCTS.items(), *FOREIGN_PRODUCTS.items()):
        if target in config.catalog.targets:
            yield from ((product, target) for product in products)


def _layouts(config: Config) -> Rows:
    catalog = config.catalog
    for name in sorted(filter(None, catalog.by_layout)):
        ops = sorted(op for op, mask in catalog.by_op.items() if mask & catalog.by_layout[name])
        yield name, enumerate_names(ops, 3)


def _families(config: Config) -> Rows:
    for name, family in config.catalog.families.items():
        patterns = " ".join(pattern.name for pattern in family.targets or ())
        if name:
            yield name, f"runs on {patterns}" if patterns else FAMILIES.get(name, "")


def _axes(config: Config) -> Rows:
    return ((name, " ".join(values)) for name, values in config.catalog.by_axis.items())


def _presets(config: Config) -> Rows:
    shipped = with_shipped_presets({}, config.path, ValueReader(config.catalog, Problems()))
    return ((name,) for name in dict.fromkeys((*config.presets, *shipped)))


def _instances(config: Config) -> Rows:
    return ((instance.id,) for instance in config.catalog.instances)


def _unguarded(config: Config) -> Rows:
    files = config.catalog.select(unguarded(resolve(config)))
    return ((instance.source,) for instance in files if instance.source)


_TOPICS: dict[str, Callable[[Config], Rows]] = {
    "ops": _ops,
    "dtypes": _dtypes,
    "targets": _targets,
    "products": _products,
    "groups": _groups,
    "layouts": _layouts,
    "families": _families,
    "axes": _axes,
    "presets": _presets,
    "instances": _instances,
    "unguarded": _unguarded,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topic", metavar="TOPIC", help=f"one of {', '.join(_TOPICS)}")
    add_selection(parser)


def _rows(arguments: argparse.Namespace, topic: str) -> Rows:
    if topic in ("presets", "unguarded"):
        return _TOPICS[topic](load_config(arguments))
    if topic == "instances" and has_selection(arguments):
        plan = resolve_plan(arguments, budget=False, report=True)
        return ((instance.id,) for instance in plan.catalog.select(plan.built))
    if has_selection(arguments):
        print_notes([f"these are all {topic}; `buildcfg plan` shows what the selection builds"])
    elif topic == "instances" and os.path.lexists(FILE_NAME):
        print_notes([f"this is the whole catalog; --config {FILE_NAME} lists what that selects"])
    # People ask for the names in order to mend a configuration, so only its catalog is read.
    catalog = catalog_of(arguments.config, arguments.catalog)
    return _TOPICS[topic](load(os.devnull, catalog=catalog, environ={}))


def run(arguments: argparse.Namespace) -> int:
    topic = arguments.topic.lower().replace("-", "_").removeprefix("gpu_")
    if topic not in _TOPICS:
        raise InputError(f"cannot list {quote(topic)}", hint=suggest_or_list(topic, _TOPICS))
    rows = [tuple(map(printable, row)) for row in _rows(arguments, topic)]
    widths: dict[int, int] = {}
    for row in rows:
        for column, text in enumerate(row[:-1]):  # the last may run on
            widths[column] = max(widths.get(column, 0), len(text))
    for row in rows:
        padded = (text.ljust(widths.get(column, 0)) for column, text in enumerate(row))
        print("  ".join(padded).rstrip())
    return 0

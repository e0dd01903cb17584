"""`buildcfg list`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator

from buildcfg.base.errors import InputError, enumerate_names, printable, quote, suggest_or_list
from buildcfg.cli.options import add_selection, load_config
from buildcfg.inputs.config import Config, load
from buildcfg.inputs.config.merging import catalog_of
from buildcfg.inputs.dtypes import DESCRIPTIONS, SPELLINGS
from buildcfg.inputs.targets import ALIASES, TARGETS
from buildcfg.inputs.targets.products import PRODUCTS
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


def _targets(_: Config) -> Rows:
    for name, target in TARGETS.items():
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


def _products(_: Config) -> Rows:
    return ((product, target) for target, products in PRODUCTS.items() for product in products)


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
    return ((name,) for name in config.presets)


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


def _config(arguments: argparse.Namespace, topic: str) -> Config:
    if topic in ("presets", "unguarded"):
        return load_config(arguments)
    # People ask for the names in order to mend a configuration, so only its catalog is read.
    catalog = arguments.catalog or catalog_of(arguments.config)
    return load(os.devnull, catalog=catalog, environ={})


def run(arguments: argparse.Namespace) -> int:
    topic = arguments.topic.lower().replace("-", "_").removeprefix("gpu_")
    if topic not in _TOPICS:
        raise InputError(f"cannot list {quote(topic)}", hint=suggest_or_list(topic, _TOPICS))
    rows = [tuple(map(printable, row)) for row in _TOPICS[topic](_config(arguments, topic))]
    widths: dict[int, int] = {}
    for row in rows:
        for column, text in enumerate(row[:-1]):  # the last may run on
            widths[column] = max(widths.get(column, 0), len(text))
    for row in rows:
        padded = (text.ljust(widths.get(column, 0)) for column, text in enumerate(row))
        print("  ".join(padded).rstrip())
    return 0

"""`buildcfg explain`."""

from __future__ import annotations

import argparse
from contextlib import suppress
from itertools import takewhile

from buildcfg.base.errors import InputError, Place, Problems, quote, suggest
from buildcfg.cli.options import add_selection, load_config, print_notes
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import RULE_KEYS
from buildcfg.inputs.catalog.vocabulary import own_name
from buildcfg.inputs.config import Rule
from buildcfg.inputs.config.settings import Origin
from buildcfg.inputs.config.values import ValueReader
from buildcfg.inputs.targets import split_targets
from buildcfg.outputs.report.explanation import explanation
from buildcfg.selection import resolve
from buildcfg.selection.untargeted import on_sample_targets

_PLACE = Place("explain")
_EXAMPLE = 'a rule is like "op=gemm,dtype=fp32"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule", metavar="RULE", nargs="+", help="op=gemm,dtype=fp32; or just the names: gemm fp32"
    )
    parser.add_argument("--all", action="store_true", help="list every instance")
    add_selection(parser)


def _parse(catalog: Catalog, text: str, noting: bool = False) -> list[Rule]:
    problems = Problems()
    reader = ValueReader(catalog, problems)
    rules = reader.rules(text, Origin(_PLACE))
    problems.raise_any()
    print_notes(reader.vocabulary.notes() if noting else ())
    return rules


def _key_of(catalog: Catalog, word: str) -> str:
    for key in (*RULE_KEYS, *catalog.by_axis):
        with suppress(InputError):
            if _parse(catalog, f"{key}={word}"):
                return key
    hint = own_name(catalog, word) or suggest(
        word, [*catalog.ops, *catalog.groups, *catalog.dtypes, *catalog.families]
    )
    message = (
        f"{quote(word)} is no op, data type, target, layout, family, instance or value of an axis"
    )
    raise InputError(message, _PLACE, hint or _EXAMPLE)


def _queries(catalog: Catalog, typed: list[str]) -> list[Rule]:
    """Bare names, and after them what is written as a rule."""
    names = list(takewhile(lambda text: "=" not in text, typed))
    values: dict[str, list[str]] = {}
    for word, _ in (found for text in names for found in split_targets(text)):
        values.setdefault(_key_of(catalog, word), []).append(word)
    parts = [f"{key}={'|'.join(words)}" for key, words in values.items()]
    if queries := _parse(catalog, ",".join([*parts, *typed[len(names) :]]), noting=True):
        return queries
    raise InputError("the rule is empty", _PLACE, _EXAMPLE)


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments)
    queries = _queries(config.catalog, arguments.rule)
    plan = resolve(on_sample_targets(config))
    print("\n\n".join(explanation(plan, query, arguments.all) for query in queries))
    return 0

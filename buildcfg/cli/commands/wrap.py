"""`buildcfg wrap`."""

from __future__ import annotations

import argparse

from buildcfg.base.errors import count
from buildcfg.build.shards import Shard
from buildcfg.cli.options import (
    add_command,
    add_selection,
    load_config,
    print_notes,
    require_command,
)
from buildcfg.foreign.file_lists import require_foreign
from buildcfg.foreign.wrap.ledger import Ledger
from buildcfg.foreign.wrap.places import Places
from buildcfg.foreign.wrap.running import run_wrapped
from buildcfg.foreign.wrap.tally import say
from buildcfg.foreign.wrap.verdicts import Verdicts, as_budgeted, plan_for
from buildcfg.outputs.lock import require_within
from buildcfg.selection.budget import check_budget


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_command(parser, "the library's own build")
    parser.add_argument("--shard", metavar="I/N", help="compile only the files of part I of N")
    parser.add_argument("--locked", action="store_true", help="refuse to go beyond ck.lock")
    parser.add_argument(
        "--compiler",
        action="append",
        default=[],
        metavar="NAME",
        help="a further program that takes the flags of gcc or clang",
    )
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    command = require_command(arguments, "buildcfg wrap -- cmake --build build")
    shard = Shard.parse(arguments.shard) if arguments.shard else None
    config = load_config(arguments)
    require_foreign(config.catalog)
    plan = plan_for(config)
    print_notes(plan.notes)
    check_budget(as_budgeted(plan))
    if arguments.locked:
        require_within(plan)
    places = Places(plan.catalog, Ledger(plan.catalog.path, command))
    verdicts = Verdicts(plan, shard, places, lambda other: load_config(arguments, catalog=other))
    files = count(len({instance.source for instance in plan.catalog.instances}), "file")
    say(f"{len(verdicts.own):,} of the catalog's {files} are selected")
    return run_wrapped(verdicts, command, arguments.compiler)

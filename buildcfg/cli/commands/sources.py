"""`buildcfg sources`."""

from __future__ import annotations

import argparse
from pathlib import Path

from buildcfg.base.files import write_tree
from buildcfg.base.version import commit
from buildcfg.build.shards import Shard
from buildcfg.cli.options import add_selection, resolve_plan
from buildcfg.foreign.file_lists import (
    other_sources,
    require_files,
    require_foreign,
    selected_sources,
    sources_cmake,
)
from buildcfg.outputs.emit.tree import generated_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--left-out", action="store_true", help="print the other files instead")
    output.add_argument(
        "--cmake",
        metavar="DIR",
        type=Path,
        help="print nothing, and write the generated tree with the lists that Buildcfg.cmake reads",
    )
    parser.add_argument("--shard", metavar="I/N", help="only the files of part I of N")
    parser.add_argument("--locked", action="store_true", help="refuse to go beyond ck.lock")
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    shard = Shard.parse(arguments.shard) if arguments.shard else None
    plan = resolve_plan(arguments)
    require_foreign(plan.catalog)
    selected = selected_sources(plan, shard)
    if arguments.cmake:
        require_files(plan, selected)
        lists = {"sources.cmake": sources_cmake(plan, selected)}
        write_tree(arguments.cmake, generated_files(plan, commit()) | lists)
    elif arguments.left_out:
        print(*(f"{source}\n" for source in other_sources(plan, selected)), sep="", end="")
    else:
        print(*(f"{s}\t{','.join(targets)}\n" for s, targets in selected.items()), sep="", end="")
    return 0

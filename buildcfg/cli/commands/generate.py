"""`buildcfg generate`."""

from __future__ import annotations

import argparse
import sys

from buildcfg.base.errors import count, printable
from buildcfg.base.files import write_tree
from buildcfg.base.version import commit
from buildcfg.cli.options import add_selection, output_folder, resolve_plan
from buildcfg.outputs.emit.tree import generated_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=output_folder, required=True, help="where to write"
    )
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    plan = resolve_plan(arguments)
    files = generated_files(plan, commit())
    changes = write_tree(arguments.out, files)
    print(
        f"{printable(str(arguments.out))}: {count(len(files), 'file')}, "
        f"{len(changes.written)} written, {len(changes.removed)} removed",
        file=sys.stderr,
    )
    return 0

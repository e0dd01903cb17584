"""`buildcfg lock`."""

from __future__ import annotations

import argparse
import sys

from buildcfg.base.errors import count, printable
from buildcfg.base.files import write_file
from buildcfg.cli.options import add_selection, resolve_plan
from buildcfg.outputs.lock import lock_path, lock_text, require_equal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if ck.lock is out of date"
    )
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    plan = resolve_plan(arguments)
    path = lock_path(plan)
    if arguments.check:
        require_equal(plan)
    changed = not arguments.check and write_file(path, lock_text(plan))
    state = "written" if changed else "up to date"
    instances = count(plan.instance_count, "instance")
    print(f"{printable(str(path))} is {state}: {instances}", file=sys.stderr)
    return 0

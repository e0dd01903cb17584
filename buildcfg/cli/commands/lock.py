"""`buildcfg lock`."""

from __future__ import annotations

import argparse
import sys

from buildcfg.base.errors import count, printable
from buildcfg.base.files import require_ours, write_file
from buildcfg.cli.options import add_selection, resolve_plan
from buildcfg.outputs.lock import lock_path, lock_text, own_lock_path, require_equal

# Other tools write *.lock too. Ours may have a merge conflict, or have lost its comment.
_MARK = rb".*(`buildcfg lock`|\[instances\])"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if ck.lock is out of date"
    )
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    plan = resolve_plan(arguments)
    path = lock_path(plan) if arguments.check else own_lock_path(plan.config)
    if arguments.check:
        require_equal(plan)
    else:
        require_ours(path, _MARK, "buildcfg lock")
    changed = not arguments.check and write_file(path, lock_text(plan))
    state = "written" if changed else "up to date"
    instances = count(plan.instance_count, "instance")
    print(f"{printable(str(path))} is {state}: {instances}", file=sys.stderr)
    return 0

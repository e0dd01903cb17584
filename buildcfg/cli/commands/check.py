"""`buildcfg check`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from buildcfg.base.errors import InputError, count, printable
from buildcfg.cli.options import add_selection, load_config, print_notes, resolve_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trace",
        metavar="FILE",
        type=Path,
        nargs="+",
        action="extend",
        help="also list all that the selection lacks for these traces, logs or models",
    )
    parser.add_argument(
        "--retype",
        action="append",
        metavar="LIST",
        help="check the calls in these data types, as `init --dtypes` keeps them",
    )
    add_selection(parser)


def _against_workload(arguments: argparse.Namespace) -> int:
    from buildcfg.trace.coverage import gaps
    from buildcfg.trace.request import Request
    from buildcfg.trace.retyping import dtypes_in
    from buildcfg.trace.slow_tiles import slow_tile_warnings
    from buildcfg.trace.workload import Workload

    dtypes = dtypes_in(arguments.retype, "--retype")
    # In a trimmed file only the rules select, so --dtypes can only mean what it meant to `init`.
    if arguments.dtypes and not dtypes and load_config(arguments).ops.names == ():
        dtypes, arguments.dtypes = dtypes_in(arguments.dtypes, "--dtypes"), None
    plan, request = resolve_plan(arguments), Request(arguments.trace, dtypes=dtypes)
    found = request.read(plan.catalog)
    workload = Workload(plan.catalog, found.calls)
    print_notes(found.notes())
    print_notes(slow_tile_warnings(workload, plan), "warning")
    subject = printable(str(plan.config.path or "the selection"))
    if not (lacking := list(gaps(workload, plan))):
        targets = ", ".join(target.name for target in plan.targets)
        print(f"{subject} serves every call in {request.subject} on {targets}")
        return 0
    kinds = count(len({gap.demand for gap in lacking}), "kind")
    print(f"{subject} lacks {kinds} of call in {request.subject}:")
    for gap in lacking:
        print(f"    {printable(str(gap))}")
    traced = {dtype for gap in lacking for dtype in gap.demand.inputs}
    if not dtypes and (others := [name for name in plan.dtypes if name not in traced]):
        print(f"If the model is to run in {others[0]}, check with --retype {others[0]}.")
    if any(gap.possible for gap in lacking) and plan.config.path:
        words = ["buildcfg", "add", *map(str, arguments.trace)]
        words += ["--dtypes", ",".join(dtypes)] if dtypes else []
        words += ["--config", arguments.config] if arguments.config else []
        print(f"To add them, run\n    {printable(shlex.join(words))}")
    return 1


def run(arguments: argparse.Namespace) -> int:
    if arguments.trace:
        return _against_workload(arguments)
    if arguments.retype:
        raise InputError("--retype goes only with --trace")
    plan = resolve_plan(arguments, report=True)
    subject = printable(str(plan.config.path or "the selection"))
    targets = ", ".join(target.name for target in plan.targets)
    print(f"{subject} is valid: {count(plan.instance_count, 'instance')} for {targets}")
    return 0

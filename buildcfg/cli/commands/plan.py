"""`buildcfg plan`."""

from __future__ import annotations

import argparse
from pathlib import Path

from buildcfg.base.errors import InputError, Place
from buildcfg.base.files import require_ours, write_file
from buildcfg.cli.mending import add_mending, mend
from buildcfg.cli.options import add_selection, output_file, resolve_plan
from buildcfg.selection.budget import check_budget
from buildcfg.selection.plan import Plan

_PAGE = rb"<!doctype html>.*<title>Build plan: "
_PICTURE = rb'<svg class="rich-terminal".*\.plan-matrix'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the manifest, not the grid")
    parser.add_argument(
        "--html", metavar="FILE", type=output_file, help="also write the grid as a page"
    )
    parser.add_argument(
        "--svg", metavar="FILE", type=output_file, help="also write it as a picture"
    )
    add_selection(parser)
    add_mending(parser)


def _spare_inputs(plan: Plan, output: Path) -> None:
    """`--html ck.toml` is an easy slip for `--html FILE --config ck.toml`."""
    inputs = filter(None, (plan.config.path, *plan.catalog.files))
    if output.is_file() and any(path.is_file() and output.samefile(path) for path in inputs):
        hint = "name the file to write, such as plan.html"
        raise InputError("the plan is made from this file", Place(str(output)), hint)


def run(arguments: argparse.Namespace) -> int:
    mend(arguments)
    # Each view is imported only when it is asked for: rich alone takes a tenth of a second.
    plan = resolve_plan(arguments, budget=False, report=True)
    for output in filter(None, (arguments.html, arguments.svg)):
        _spare_inputs(plan, output)
    for flag, output, mark in (("html", arguments.html, _PAGE), ("svg", arguments.svg, _PICTURE)):
        if output:
            require_ours(output, mark, f"buildcfg plan --{flag}")
    if arguments.html and arguments.svg and arguments.html.resolve() == arguments.svg.resolve():
        raise InputError("--html and --svg must name two files", Place(str(arguments.svg)))
    if arguments.html:
        from buildcfg.outputs.report.page import plan_page

        write_file(arguments.html, plan_page(plan))
    if arguments.svg:
        from buildcfg.outputs.report.terminal import plan_svg

        write_file(arguments.svg, plan_svg(plan))
    if arguments.json:
        from buildcfg.outputs.emit.manifest import manifest

        print(manifest(plan), end="")
    else:
        from buildcfg.outputs.report.terminal import print_plan

        print_plan(plan)
    check_budget(plan)  # last, because the grid is what shows where to cut
    return 0

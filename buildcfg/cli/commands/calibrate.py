"""`buildcfg calibrate`."""

from __future__ import annotations

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from buildcfg.base.files import require_ours, write_file
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.options import add_selection, output_file, resolve_plan
from buildcfg.selection.cost import figures

_FIGURES = rb'\{\s*"format": \d+,\s*"measured'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=float, default=220, metavar="N", help="how long to measure (default: 220)"
    )
    parser.add_argument(
        "--out",
        type=output_file,
        default=figures.PATH,
        metavar="FILE",
        help="default: the figures that this buildcfg uses",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing: build the selection cold, and compare that with its estimate",
    )
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.calibration.bench import Bench
        from buildcfg.build.calibration.measuring import check_figures, measure_figures

    if not arguments.check:
        require_ours(arguments.out, _FIGURES, "buildcfg calibrate")
    with TemporaryDirectory(prefix="buildcfg-") as folder:
        bench = Bench(Path(folder))
        if arguments.check:
            for line in check_figures(bench, resolve_plan(arguments, budget=False)):
                print(line)
        else:
            write_file(arguments.out, measure_figures(bench, arguments.seconds))
            print(arguments.out)
    return 0

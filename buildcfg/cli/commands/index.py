"""Add wheels to a static package index."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from buildcfg.base.errors import count, printable
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.options import output_folder, print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "wheels", nargs="+", type=Path, metavar="WHEEL_OR_DIR", help="ours, or of any other project"
    )
    parser.add_argument(
        "--out",
        type=output_folder,
        default=Path("site"),
        metavar="DIR",
        help="the index to start or add to; pip reads DIR/simple/ (default: site)",
    )


def write_index(wheels: Sequence[Path], out: Path) -> Path:
    with needing_build_extra():
        from buildcfg.build.shipping.package_index import PAGES, add_wheels

    outcome = add_wheels(wheels, out)
    print_notes(outcome.notes)
    done = f"added {count(outcome.added, 'wheel')} to {out}, which now has {outcome.total}"
    print(printable(done), file=sys.stderr)
    return out / PAGES


def run(arguments: argparse.Namespace) -> int:
    print(write_index(arguments.wheels, arguments.out).absolute().as_uri())
    return 0

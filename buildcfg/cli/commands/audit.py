"""Prove from the binaries that they hold the plan, no more and no less."""

import argparse
from pathlib import Path

from buildcfg.base.errors import BuildcfgError, BuildError, InputError, Problem
from buildcfg.build.audit.contents import folder_contents, wheel_contents
from buildcfg.build.toolchain.project import needing_build_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "places",
        nargs="+",
        type=Path,
        metavar="WHEEL_OR_DIR",
        help="a wheel, a folder of wheels, an install or a pack",
    )


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.audit.comparison import audit

    paths: list[Path] = []
    for place in arguments.places:
        if not place.exists():
            raise InputError(f"{place} does not exist")
        paths += sorted(place.glob("*.whl")) or [place]
    failures: list[Problem] = []
    for path in paths:
        try:
            if path.is_dir():
                summary = audit(folder_contents(path))
            else:
                summary = audit(wheel_contents(str(path), path.read_bytes()))
            print(f"{path}: ok, {summary}")
        except BuildError as error:
            failures += error.problems
    if failures:
        raise BuildcfgError(*failures)
    return 0

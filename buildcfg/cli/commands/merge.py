"""Write the wheels of a build from the parts of all its shards."""

import argparse
from pathlib import Path

from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.build_options import add_packaging


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", type=Path, metavar="DIR", help="a folder with parts")
    add_packaging(parser)


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.pipeline import merge

    forms = (arguments.split, arguments.release, arguments.runtime_only)
    for path in merge(arguments.parts, arguments.dist_dir, *forms):
        print(path.absolute())
    return 0

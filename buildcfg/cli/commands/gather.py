"""Make a set of wheels, and an index, of what CI jobs left."""

import argparse
from pathlib import Path

from buildcfg.build.shipping.matrix import DEFAULT_GROUP
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.commands.index import write_index
from buildcfg.cli.options import output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("places", nargs="+", type=Path, metavar="DIR", help="holds GROUP/FILE")
    parser.add_argument(
        "--dist-dir",
        type=output_folder,
        default=Path("dist"),
        metavar="DIR",
        help="gets a folder for each group (default: dist)",
    )
    parser.add_argument(
        "--index",
        type=output_folder,
        metavar="DIR",
        help="also add the wheels to this index; those of a preset, to DIR/PRESET",
    )


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.shipping.job_outputs import gather

    for group, wheels in gather(arguments.places, arguments.dist_dir).items():
        print(*wheels, sep="\n")
        if arguments.index:  # the packs of two presets have the same names
            write_index(wheels, arguments.index / ("" if group == DEFAULT_GROUP else group))
    return 0

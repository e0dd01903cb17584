"""Set up the compilers that a distcc server needs for the selection's targets."""

import argparse
import os

from buildcfg.base.files import write_file
from buildcfg.build.toolchain.gpu import find_toolchain
from buildcfg.build.toolchain.programs import find_program
from buildcfg.build.toolchain.scripts import write_gpu_compilers, write_manylinux_compiler
from buildcfg.cli.build_options import add_gpu_compiler
from buildcfg.cli.options import add_selection, output_folder, resolve_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add_gpu_compiler(parser)
    parser.add_argument("--out", type=output_folder, required=True, metavar="DIR")
    parser.add_argument("--manylinux", action="store_true", help="serve such builds too")


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.out.absolute()
    toolchain = find_toolchain(resolve_plan(arguments).targets, arguments.gpu_compiler)
    compilers = write_gpu_compilers(folder, toolchain)
    if arguments.manylinux:
        compilers.append(write_manylinux_compiler(folder))
    # On Debian, distcc asks for c++ by its long name.
    hosts = [os.environ.get("CXX") or "c++", "g++", f"{os.uname().machine}-linux-gnu-g++"]
    compilers += filter(None, map(find_program, hosts))
    write_file(folder / "commands.txt", "".join(f"{path}\n" for path in dict.fromkeys(compilers)))
    print(folder / "commands.txt")
    return 0

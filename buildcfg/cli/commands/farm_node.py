"""Set up the compilers that a distcc server needs for the selection's targets."""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from buildcfg.base.files import require_ours, require_unedited, write_with_copy
from buildcfg.build.toolchain.gpu import GpuToolchain, find_toolchain
from buildcfg.build.toolchain.programs import find_program
from buildcfg.build.toolchain.scripts import write_gpu_compilers, write_manylinux_compiler
from buildcfg.cli.build_options import add_gpu_compiler
from buildcfg.cli.options import add_selection, output_folder, resolve_plan

_WRITER = "buildcfg farm-node"
_SCRIPT = rb'#!/bin/sh\n#[^\n]*\n\. "\$0\.programs"|run_clang\(\) |zig='


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add_gpu_compiler(parser)
    parser.add_argument("--out", type=output_folder, required=True, metavar="DIR")
    parser.add_argument("--manylinux", action="store_true", help="serve such builds too")


def _write_compilers(folder: Path, toolchain: GpuToolchain, manylinux: bool) -> list[Path]:
    compilers = write_gpu_compilers(folder, toolchain)
    return [*compilers, write_manylinux_compiler(folder)] if manylinux else compilers


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.out.absolute()
    toolchain = find_toolchain(resolve_plan(arguments).targets, arguments.gpu_compiler)
    # A rehearsal tells the names, so that a refusal leaves the folder as it was.
    with TemporaryDirectory() as scratch:
        scripts = _write_compilers(Path(scratch), toolchain, arguments.manylinux)
        for file in Path(scratch).iterdir():
            require_ours(folder / file.name, _SCRIPT, _WRITER)
    # On Debian, distcc asks for c++ by its long name.
    hosts = [os.environ.get("CXX") or "c++", "g++", f"{os.uname().machine}-linux-gnu-g++"]
    compilers = [*(folder / s.name for s in scripts), *filter(None, map(find_program, hosts))]
    commands, text = folder / "commands.txt", "".join(f"{c}\n" for c in dict.fromkeys(compilers))
    require_unedited(commands, text, _WRITER)
    _write_compilers(folder, toolchain, arguments.manylinux)
    write_with_copy(commands, text)
    print(commands)
    return 0

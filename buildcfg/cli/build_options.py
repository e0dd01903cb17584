"""What the commands that build have in common."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from buildcfg.base.errors import BuildcfgError
from buildcfg.build.prepare import Tools, find_tools
from buildcfg.cli.options import add_selection, output_folder, resolve_plan
from buildcfg.selection.plan import Plan


def add_compilation(parser: argparse.ArgumentParser) -> None:
    """The flags that all three doors have."""
    add_selection(parser)
    parser.add_argument("--locked", action="store_true", help="build no more than ck.lock lists")
    group = parser.add_argument_group("toolchain")
    add_gpu_compiler(group)
    group.add_argument(
        "--compiler-cache",
        default="",
        metavar="PROGRAM",
        help="ccache, sccache or none (CK_COMPILER_CACHE; default: whichever is installed)",
    )
    group.add_argument(
        "--distcc-hosts",
        default="",
        metavar="HOSTS",
        help="compile on this distcc farm (CK_DISTCC_HOSTS)",
    )


def add_gpu_compiler(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--gpu-compiler",
        default="",
        metavar="CLANG",
        help="a clang in place of the pinned one (CK_GPU_COMPILER)",
    )


def add_packaging(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dist-dir", type=output_folder, default=Path("dist"), metavar="DIR", help="default: dist"
    )
    parser.add_argument(
        "--split", action="store_true", help="write a core wheel, and a pack wheel for each target"
    )
    parser.add_argument(
        "--release",
        action="store_true",
        help="give the plain version and a manylinux tag, as public indexes demand",
    )
    parser.add_argument(
        "--runtime-only",
        action="store_true",
        help="leave out the tool, the sources and the profiler, and require only NumPy",
    )


def resolve_for_build(arguments: argparse.Namespace) -> tuple[Plan, Tools]:
    """Every refusal that needs no compile happens here."""
    plan = resolve_plan(arguments)
    tools = (arguments.gpu_compiler, arguments.compiler_cache, arguments.distcc_hosts)
    return plan, find_tools(plan, *tools)


@contextmanager
def exiting_on_error() -> Iterator[None]:
    """For the entry points of pip and CMake, which would show a traceback."""
    try:
        yield
    except BuildcfgError as error:
        print(error, file=sys.stderr)
        raise SystemExit(error.exit_status) from None

"""`buildcfg fit`."""

from __future__ import annotations

import argparse
import re
from importlib.util import find_spec

from buildcfg.base.errors import BuildError, printable
from buildcfg.base.files import require_ours, write_file
from buildcfg.build.toolchain.jobs import parse_jobs
from buildcfg.cli.options import output_file
from buildcfg.inputs.speeds import TITLE

_NEEDS = {
    "ck_kernels": "install a wheel of `buildcfg build` for this GPU",
    "torch": "install the PyTorch for this GPU, whose graphs and events take the times",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", default="300", metavar="N", help="how long to measure (default: %(default)s)"
    )
    parser.add_argument(
        "--out",
        type=output_file,
        default="speeds.toml",
        metavar="FILE",
        help="the file to name under `speeds` in ck.toml (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    seconds = parse_jobs(arguments.seconds, "--seconds")
    require_ours(arguments.out, re.escape(TITLE).encode(), "buildcfg fit")
    for module, hint in _NEEDS.items():
        if not find_spec(module):
            raise BuildError(f"fit needs the package {module}, which is not installed", hint)
    from buildcfg.speeds import trying, writing

    device, dtypes = trying.find_gpu()
    calls = list(trying.measured(dtypes, seconds))
    if len(calls) < writing.LEAST_CALLS:
        message = f"only {len(calls)} problems left dispatch a choice, which is too few to fit"
        raise BuildError(message, "give more --seconds, or install more than one tile of an op")
    write_file(arguments.out, writing.speeds_text(device.targets[0], device.name, calls))
    print(f"{writing.verdict(calls)}\nfigures: {printable(str(arguments.out))}")
    return 0

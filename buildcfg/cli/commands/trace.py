"""`buildcfg trace`."""

from __future__ import annotations

import argparse
import shlex
import sys
from pathlib import Path

from buildcfg.base.errors import BuildError, count, printable
from buildcfg.base.files import require_ours, write_file
from buildcfg.cli.options import add_command, output_file, print_notes, require_command
from buildcfg.inputs.config.merging import catalog_of
from buildcfg.trace.readers.gathering import Gathering
from buildcfg.trace.recording import record, trace_text
from buildcfg.trace.retyping import dtypes_in, retype


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_command(parser, "a program that runs PyTorch models")
    parser.add_argument(
        "--out",
        metavar="FILE",
        type=output_file,
        default=Path("model.trace"),
        help="the trace to write (default: model.trace)",
    )
    parser.add_argument("--dtypes", action="append", metavar="LIST", help="retypes the calls")


def run(arguments: argparse.Namespace) -> int:
    command = require_command(arguments, "buildcfg trace -- python my_model.py")
    dtypes, path = dtypes_in(arguments.dtypes, "--dtypes"), arguments.out
    require_ours(path, rb"trace format=", "buildcfg trace")
    path.parent.mkdir(parents=True, exist_ok=True)  # to fail now, and not after a long run
    found = Gathering(catalog_of(None))
    status = record(command, found)
    retype(found, dtypes)
    print_notes(found.notes())
    if not found.calls:
        if status:
            print_notes([f"the command failed before any call, with status {status}"], "error")
            return status
        hint = (
            "it must run a PyTorch model, in a Python that obeys PYTHONPATH: not with -I or -E, "
            "and not in a container of its own"
        )
        raise BuildError("the command made no call that a kernel would serve", hint)
    write_file(path, trace_text(found))
    if status:
        print_notes([f"the command ended with status {status}, so calls may be missing"], "warning")
    calls, name = count(len(set(found.calls)), "call"), printable(shlex.quote(str(path)))
    print(f"wrote {calls} to {name}; `buildcfg init --from-trace {name}` is next", file=sys.stderr)
    return status

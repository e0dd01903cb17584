"""`buildcfg add`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from buildcfg.base.errors import InputError, Place, printable
from buildcfg.base.files import write_file
from buildcfg.build.installed import installed_root
from buildcfg.cli.options import print_notes
from buildcfg.trace.extending import extended_config
from buildcfg.trace.on_demand import trace_of
from buildcfg.trace.request import Request
from buildcfg.trace.retyping import dtypes_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        type=Path,
        nargs="*",
        help="traces, logs or models (default: what was built on demand)",
    )
    parser.add_argument(
        "--config", metavar="FILE", type=Path, default=Path("ck.toml"), help="default: ./ck.toml"
    )
    parser.add_argument("--dtypes", action="append", metavar="LIST", help="retypes the calls")


def _built_on_demand() -> Path:
    root = installed_root()
    if root is None or not trace_of(root).exists():
        hint = "name traces, logs or models, or run a program with CK_BUILD_ON_DEMAND=1"
        raise InputError("nothing was built on demand for this Python's ck_kernels", hint=hint)
    return trace_of(root)


def run(arguments: argparse.Namespace) -> int:
    path: Path = arguments.config
    files = arguments.files or [_built_on_demand()]
    if not path.is_file():
        hint = f"`buildcfg init --from-trace {printable(str(files[0]))}` writes a new one"
        raise InputError("there is no such file", Place(str(path)), hint)
    request = Request(files, dtypes=dtypes_in(arguments.dtypes, "--dtypes"))
    data, closed, advice = extended_config(request, path)
    print_notes(advice.notes)
    print_notes(advice.warnings, "warning")
    write_file(path, data)
    for demand in dict.fromkeys(gap.demand for gap in closed):
        print(f"added {printable(str(demand))}")
    outcome = "`buildcfg build` builds it" if closed else "it lacked nothing"
    print(f"{'wrote' if closed else 'kept'} {printable(str(path))}; {outcome}", file=sys.stderr)
    return 0

"""`buildcfg verify`."""

from __future__ import annotations

import argparse
import signal
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from buildcfg.base.errors import BuildError, printable
from buildcfg.base.files import require_ours, write_file
from buildcfg.build.toolchain.jobs import parse_jobs, probe_machine
from buildcfg.cli.options import output_file, print_notes

_LISTS = {
    "ops": "ops, the library's groups, or globs, such as gemm,conv*",
    "dtypes": "data types, of which an instance's inputs must have one",
    "instances": "ids or globs",
    "devices": "such as cpu, hip or cuda:1",
}
# Each process has a driver's context, and its references, in memory.
_JOB_BYTES, _MOST_JOBS = 2**30, 8
_SHOWN_FAILURES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, summary in _LISTS.items():
        parser.add_argument(f"--{name}", action="append", default=[], metavar="LIST", help=summary)
    parser.add_argument("--quick", action="store_true", help="a few small problems for each")
    parser.add_argument(
        "--out",
        type=output_file,
        default="ck-verify.txt",
        metavar="FILE",
        help="the report (default: %(default)s)",
    )
    parser.add_argument(
        "-j", "--jobs", metavar="N", help=f"processes (default: one a core, up to {_MOST_JOBS})"
    )
    parser.add_argument(
        "--timeout",
        default="60",
        metavar="SECONDS",
        help="after which a problem counts as hung (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    for module in ("ck_kernels", "ml_dtypes"):
        if not find_spec(module):
            hint = "install a wheel of `buildcfg build`, with its dependencies"
            raise BuildError(f"verify needs the package {module}, which is not installed", hint)
    from buildcfg.verify.evidence import TITLE, Evidence
    from buildcfg.verify.scope import find_scope
    from buildcfg.verify.workers import run_tasks

    out: Path = arguments.out
    require_ours(out, TITLE.encode(), "buildcfg verify")
    seconds = parse_jobs(arguments.timeout, "--timeout")
    jobs = parse_jobs(arguments.jobs, "--jobs") if arguments.jobs else 0
    scope = find_scope(**{name: getattr(arguments, name) for name in _LISTS})
    gpus = [each.memory_bytes // (2 * _JOB_BYTES) or 1 for each in scope.devices[1:]]
    jobs = jobs or min(probe_machine().default_jobs(_JOB_BYTES), _MOST_JOBS, *gpus)
    evidence = Evidence(scope, ["buildcfg", "verify", *["--quick"] * arguments.quick])

    def save() -> None:
        """A GPU that hangs can take the whole machine with it, so a file is kept current."""
        if out.is_file() or not out.exists():
            write_file(out, evidence.report().encode(errors="replace"))

    save()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True, emoji=False)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    try:
        with (
            Progress(*columns, console=console, disable=not console.is_terminal) as progress,
            closing(run_tasks(scope.tasks, jobs, seconds, arguments.quick)) as outcomes,
        ):
            for task, outcome in progress.track(
                outcomes, len(scope.tasks), description="verifying"
            ):
                evidence.outcomes[task] = outcome
                done = len(evidence.outcomes)
                if outcome.fault and len(evidence.failed) <= _SHOWN_FAILURES:
                    console.print(evidence.failure(task))
                if done % 100 == 0 and not console.is_terminal:
                    console.print(f"verified {done:,} of {len(scope.tasks):,}")
                if outcome.fault or done % 20 == 0:
                    save()
    finally:
        write_file(out, evidence.report().encode(errors="replace"))
        print_notes(scope.notes)
        print_notes(evidence.gaps, "not verified")
        print(f"{evidence.verdict()}\nreport: {printable(str(out))}")
    return int(not evidence.passed)

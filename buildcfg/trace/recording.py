"""Runs a command, and gathers the calls that its PyTorch models would make."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from buildcfg.base.errors import Place, Problems, printable
from buildcfg.base.version import loader_folder
from buildcfg.trace import startup
from buildcfg.trace.readers.findings import read_findings
from buildcfg.trace.readers.gathering import Gathering
from buildcfg.trace.readers.records import HEADER, record_of
from buildcfg.trace.readers.workload_files import read_text_file


def _run(command: Sequence[str], environment: dict[str, str]) -> int:
    """A server is stopped by a signal, and what it did until then still counts."""
    with subprocess.Popen(command, env=os.environ | environment) as process:
        before = {
            signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None),  # it gets that itself
            signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
        }
        try:
            status = process.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def record(command: Sequence[str], found: Gathering) -> int:
    """Returns the command's exit status."""
    with tempfile.TemporaryDirectory(prefix="buildcfg-trace-") as name:
        folder = Path(name)
        findings, direct = folder / "findings", folder / "direct.trace"
        findings.touch()
        shutil.copy(startup.__file__, folder / "sitecustomize.py")
        # The loader alone: the other packages around it are not the command's.
        loader = folder / "loader"
        loader.mkdir()
        (loader / "ck_kernels").symlink_to(loader_folder() / "ck_kernels")
        environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, [name, os.environ.get("PYTHONPATH")])),
            "CK_RECORD": str(findings),
            "CK_RECORD_LOADER": str(loader),
            "CK_TRACE": str(direct),  # for the calls that it makes to an installed ck_kernels
            "TORCHDYNAMO_DISABLE": "1",  # compiled code would hide its ops
        }
        status = _run(command, environment)
        # A process that was killed may have left a part of a line.
        lines = findings.read_text(encoding="utf-8").split("\n")[:-1]
        read_findings(lines, Place(command[0]), found)
        if direct.exists():
            problems = Problems()
            read_text_file(direct, found, problems)
            problems.raise_any()
    return status


def trace_text(found: Gathering) -> str:
    comments = (f"# {printable(note)}" for note in found.notes())
    return "\n".join([HEADER, *comments, *dict.fromkeys(map(record_of, found.calls)), ""])

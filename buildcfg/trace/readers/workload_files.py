"""Gives each file to its reader."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from buildcfg.base.errors import InputError, Place, Problems
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.reading.text import read_as_typed
from buildcfg.trace.readers.bench_commands import UnreadableError, commands_in
from buildcfg.trace.readers.blas import read_blas
from buildcfg.trace.readers.exported_programs import read_exported
from buildcfg.trace.readers.gathering import Gathering
from buildcfg.trace.readers.miopen import read_miopen
from buildcfg.trace.readers.records import WRITERS, recorded_calls

MOST_BYTES = 128 << 20  # of one text file; about 500,000 distinct calls
_HEADER = re.compile(r"(?im)^\W*(?:trace|tuning)\s+format\b")


def read_text_file(path: Path, found: Gathering, problems: Problems) -> None:
    text = read_as_typed(path, MOST_BYTES)
    commands = [] if _HEADER.search(text) else list(commands_in(path, text))
    first: dict[str, Place] = {}  # by what is wrong
    for command in commands:
        try:
            (read_miopen if command.program == "miopendriver" else read_blas)(command, found)
        except UnreadableError as error:
            found.leave(f"the command at {first.setdefault(str(error), command.place)}", str(error))
    if not commands:
        found.calls += recorded_calls(path, text, found.catalog, problems)


def _read_model(path: Path, found: Gathering) -> None:
    try:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot read the file: {reason}", Place(str(path))) from None
    if is_archive:
        read_exported(path, found)
    else:
        from buildcfg.trace.readers.onnx_graphs import read_onnx

        read_onnx(path, found)


def read_workload(catalog: Catalog, traces: Iterable[Path], models: Iterable[Path]) -> Gathering:
    """In the order of the files and their lines, for a later winner replaces an earlier one."""
    problems, found, models = Problems(), Gathering(catalog), list(models)
    for path in [*traces, *models]:
        with problems.caught():
            if path in models or path.suffix.lower() in (".onnx", ".pt2"):
                _read_model(path, found)
            else:
                read_text_file(path, found, problems)
    problems.raise_any()
    if not found.calls:
        raise InputError("the files hold no call", hint="\n".join(found.notes()) or WRITERS)
    return found

"""Turns what the shim saw of a compile into the costs of its files."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from buildcfg.foreign.symbols.invocation import Invocation
from buildcfg.selection.cost.measured import Measurement

_ELSEWHERE = {"sccache", "distcc", "icecc"}  # they compile in a process that is not their child


class Outcome(NamedTuple):
    status: int
    seconds: float
    elapsed: float
    memory: int
    obstacle: str  # why the stubs could not be made, so that the command ran as it was


class Meter:
    def __init__(self, call: Invocation, folder: Path) -> None:
        program = Path(shutil.which(call.words[0]) or call.words[0]).resolve().name
        self.remote = not _ELSEWHERE.isdisjoint([program, *(Path(n).name for n in call.launchers)])
        self._log = Path(mkdtemp(dir=folder), "ccache.log")

    @property
    def environment(self) -> dict[bytes, bytes]:
        return {} if "CCACHE_STATSLOG" in os.environ else {b"CCACHE_STATSLOG": bytes(self._log)}

    def share(self, outcome: Outcome, size: int, files: int, targets: int) -> Measurement:
        """Of one of the files of a command. Work elsewhere shows only as waiting."""
        seconds = outcome.elapsed if self.remote else outcome.seconds
        return Measurement(seconds / files, size // files, outcome.memory, targets)

    def to_record(self, new: Measurement, old: Measurement | None) -> Measurement | None:
        """A cache hit is no measure of the compile, and sccache does not say when it had one."""
        if self._log.exists() and b"cache_hit" in self._log.read_bytes():
            return None
        if self.remote and old:
            return new._replace(memory=old.memory) if new.seconds > old.seconds else None
        return new

"""Which outputs were made under which verdicts, and how old that makes them and their sources look.

An output that differs from the plain build's is dated far back, so any plain build makes it again.
A wrapped build is told its true time for as long as its verdicts hold. In turn a source looks new
until the build has an output made under its verdict. Losing the ledger only costs compiles.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from buildcfg.base import formats
from buildcfg.base.files import write_file

AGE_SECONDS = 20 * 365 * 86400
_SECOND = 10**9


class Entry(NamedTuple):
    output: str
    stamp: list[int]
    true_time: int  # 0 for an output that is the plain build's
    verdicts: Mapping[str, str]  # by source
    generated: list[str]  # those of the sources that the build generated
    build: str  # the folder and the command that wrap was given


def _stamp(path: str) -> list[int]:
    try:
        status = Path(path).stat()
    except OSError:
        return []
    return [status.st_mtime_ns, status.st_size]


def _path(catalog: Path) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser())
    name = hashlib.sha256(os.fsencode(catalog.resolve())).hexdigest()[:16]
    return cache / "buildcfg" / f"wrap-{formats.WRAP_LEDGER}-{name}.jsonl"


class Ledger:
    def __init__(self, catalog: Path, command: Iterable[str]) -> None:
        self.started = time.time_ns()
        self.build = json.dumps([str(Path.cwd()), *command])
        self.path = _path(catalog)
        self.entries: dict[str, Entry] = {}
        lines = []
        with suppress(OSError):
            lines = self.path.read_bytes().splitlines()
        for line in lines:
            with suppress(ValueError, TypeError):  # cut short by a crash
                entry = Entry(*json.loads(line))
                self.entries[entry.output] = entry
        self.generated = {source for entry in self.entries.values() for source in entry.generated}
        self._earlier: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries.values():
            for source in entry.verdicts:
                self._earlier[source].append(entry)
        if len(lines) > 2 * len(self.entries):
            kept = (e for e in self.entries.values() if e.generated or _stamp(e.output))
            with suppress(OSError):
                write_file(self.path, "".join(json.dumps(entry) + "\n" for entry in kept))

    def intact(self, output: str) -> Entry | None:
        entry = self.entries.get(output)
        return entry if entry and entry.stamp == _stamp(output) else None

    def record(self, output: str, verdicts: Mapping[str, str], altered: bool) -> None:
        if not Path(output).is_file():  # /dev/null
            return
        earlier = self.intact(output)  # if the step that should have made it again has failed
        true_time = (earlier and earlier.true_time) or Path(output).stat().st_mtime_ns
        true_time = true_time if altered else 0
        if altered:
            sources = (stamp[0] - 2 * _SECOND for stamp in map(_stamp, verdicts) if stamp)
            aged = max(0, min([true_time - AGE_SECONDS * _SECOND, *sources]))
            # A compiler cache may have linked the file to its own copy, which stays as it is.
            if Path(output).stat().st_nlink > 1:
                Path(shutil.copy(output, f"{output}.partial")).replace(output)
            os.utime(output, ns=(aged, aged))
        generated = sorted(self.generated.intersection(verdicts))
        entry = Entry(output, _stamp(output), true_time, verdicts, generated, self.build)
        self.entries[output] = entry
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab", buffering=0) as file:
                file.write(json.dumps(entry).encode() + b"\n")

    def true_time(self, output: str, verdict_of: Callable[[str], str]) -> int:
        """0 unless the output was dated back, and would be made the same way again."""
        entry = self.intact(output)
        holds = entry and all(verdict_of(s) == verdict for s, verdict in entry.verdicts.items())
        return entry.true_time if entry and holds else 0

    def is_current(self, source: str, verdict: str, folder: Path) -> bool:
        """Whether an earlier run left the build in `folder` with outputs under this verdict."""
        configured = (folder / "build.ninja").exists() or (folder / "CMakeCache.txt").exists()
        entries = [
            entry
            for entry in self._earlier.get(source, ())
            if entry.build == self.build or (configured and entry.output.startswith(f"{folder}/"))
        ]
        stamps = [(entry, stamp) for entry in entries if (stamp := _stamp(entry.output))]
        return bool(stamps) and all(
            entry.stamp == stamp and entry.verdicts[source] == verdict for entry, stamp in stamps
        )

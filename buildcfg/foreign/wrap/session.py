"""Answers the hook and the shims of one wrapped build."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from fnmatch import fnmatchcase
from io import BufferedIOBase
from pathlib import Path
from tempfile import mkdtemp

from buildcfg.base.errors import BuildcfgError, InputError, printable
from buildcfg.foreign.symbols.invocation import SOURCE_SUFFIXES, Invocation
from buildcfg.foreign.wrap.admission import Admission
from buildcfg.foreign.wrap.bypasses import ARCHIVERS, Bypasses
from buildcfg.foreign.wrap.metering import Meter, Outcome
from buildcfg.foreign.wrap.orders import Order, Planner, plain_object, real
from buildcfg.foreign.wrap.retargeting import chips_of, unserved
from buildcfg.foreign.wrap.tally import Tally, say
from buildcfg.foreign.wrap.verdicts import Verdicts
from buildcfg.selection.cost.measured import Measurement, measurements


def escaped(source: Path) -> InputError:
    return InputError(
        f"{printable(str(source))} goes to a compiler that is not intercepted",
        hint="name that program with --compiler; one in a container or on another machine "
        "needs `buildcfg wrap` to run there",
    )


class Session:
    def __init__(self, verdicts: Verdicts, folder: Path, memory: int) -> None:
        self.verdicts, self.folder = verdicts, folder
        self.ledger = verdicts.places.ledger
        self.bypasses = Bypasses(self.ledger)
        self.tally = Tally(verdicts)
        self.errors: list[BuildcfgError] = []
        self.suspects: set[Path] = set()  # sources that went to a program which may be a compiler
        self.intercepted: set[Path] = set()
        self.measured: dict[str, Measurement] = {}
        self._earlier = measurements(verdicts.plan.catalog)
        self._admission = Admission(memory)
        self._spares: list[str] = []

    def answer(self, reader: BufferedIOBase, writer: BufferedIOBase) -> None:
        letter = reader.read(1)
        if letter == b"C":
            folder, words = marshal.load(reader)
            try:
                self._compile(Invocation(words, Path(folder)), reader, writer)
            except BuildcfgError as error:
                self.errors.append(error)
                writer.write(marshal.dumps({"error": str(error)}))
        elif letter:
            folder, name = map(os.fsdecode, reader.read1().split(b"\0")[:2])
            path, number = Path(folder, name).resolve(), 0
            with suppress(BuildcfgError):  # the compile will meet it again
                number = (
                    self._time(path, Path(folder))
                    if letter == b"T"
                    else self._escapes(path, letter)
                )
            writer.write(number.to_bytes(8, sys.byteorder))

    def _time(self, path: Path, folder: Path) -> int:
        """The time that the build tool in `folder` is to see; 0 for the file's own."""
        if path.suffix not in SOURCE_SUFFIXES:
            self.bypasses.watched.add(str(path))
            return self.ledger.true_time(str(path), self.verdicts.signature)
        signature = self.verdicts.signature(str(path))
        if self.ledger.is_current(str(path), signature, folder):
            found = [self.verdicts.of(path), *self.verdicts.members(path).values()]
            self.tally.current.update(filter(None, found))
            return 0
        return max(self.ledger.started, path.stat().st_mtime_ns) if signature else 0

    def _escapes(self, source: Path, letter: bytes) -> bool:
        """U: an unknown program may compile the source. R: one will, unless it is refused."""
        if not self.verdicts.signature(str(source)):
            return False
        self.suspects.add(source)
        if letter == b"R":
            self.errors.append(escaped(source))
        return letter == b"R"

    def _order(self, call: Invocation) -> Order:
        order = Planner(call, self.verdicts, self.folder).plan()
        self.intercepted.update(real(call, source) for source in call.sources)
        if not call.links:
            return order
        files = [str(real(call, name)) for name in call.values("")]
        if not order.altered:
            self.bypasses.add(str(real(call, call.output())), files)
        if self._spares and files and not call.has("-r", "-dlink", "--device-link", "-lib"):
            archive = str(Path(mkdtemp(dir=self.folder), "spares.a"))
            order.commands[-1] = [*order.commands[-1], *plain_object(call, archive).words]
            order.commands.insert(0, ["ar", "qcs", archive, *self._spares])
        return order

    def _compile(self, call: Invocation, reader: BufferedIOBase, writer: BufferedIOBase) -> None:
        order = Order()
        if any(fnmatchcase(Path(call.words[0]).name, glob) for glob in ARCHIVERS):
            files = [str(real(call, word)) for word in call.words[1:]]
            for archive in [name for name in files if name.endswith(".a")][:1]:
                self.bypasses.add(archive, files)
        elif call.makes_code:
            order = self._order(call)
        if not order.outputs and len(order.commands) < 2:
            writer.write(marshal.dumps(None))
            return
        meter = Meter(call, self.folder)
        earlier = filter(None, (self._earlier.get(verdict.name) for verdict in order.kept))
        memory = 0 if meter.remote else max((cost.memory for cost in earlier), default=0)
        work = {
            "error": "",
            "stubs": list(map(tuple, order.stand_ins)),
            "commands": order.commands,
            "environment": meter.environment,
        }
        with self._admission.of(memory):
            writer.write(marshal.dumps(work))
            if order.stand_ins and marshal.load(reader):  # a long wait may follow
                say(f"no stubs can be made for {order.stand_ins[0].source}, so it is compiled")
            outcome = Outcome(*marshal.load(reader))
        if outcome.status == 0:
            for output, sources in order.outputs.items():
                signatures = {source: self.verdicts.signature(source) for source in sources}
                if outcome.obstacle:  # so that the next run tries again, and warns again
                    signatures = dict.fromkeys(sources, "")
                self.ledger.record(output, signatures, output in order.altered)
            self._spares += [] if outcome.obstacle else order.spares
            self._count(call, order, outcome, meter)
        writer.write(b"\0")

    def _count(self, call: Invocation, order: Order, outcome: Outcome, meter: Meter) -> None:
        for verdict in (verdict for verdict in order.verdicts if verdict.fate != "kept"):
            if outcome.obstacle:
                self.tally.obstacles[verdict] = outcome.obstacle
            else:
                seconds = 0 if order.kept else outcome.seconds / len(order.verdicts)
                self.tally.add_skipped(verdict, seconds)
        size = sum(path.stat().st_size for path in map(Path, order.outputs) if path.is_file())
        for verdict in order.kept:
            done = Invocation(next(c for c in order.commands if c[0] == call.words[0]), call.folder)
            named = verdict.targets if self.verdicts.names_targets else ()
            cost = meter.share(outcome, size, len(order.kept), len(chips_of(done) or named) or 1)
            self.tally.add_compiled(verdict, cost, named, unserved(done, named))
            if recorded := meter.to_record(cost, self._earlier.get(verdict.name)):
                self.measured[verdict.name] = recorded

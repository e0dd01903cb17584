"""Progress, and the account of what was compiled and skipped."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from threading import Lock

from buildcfg.base.errors import count, enumerate_names, printable
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.foreign.wrap.verdicts import Verdict, Verdicts
from buildcfg.inputs.targets import Target
from buildcfg.selection.cost import Cost, total
from buildcfg.selection.cost.measured import Measurement

_SKIPS_A_LINE = 50


def say(text: str) -> None:
    sys.stderr.write(f"wrap: {printable(text)}\n")
    sys.stderr.flush()


class Tally:
    def __init__(self, verdicts: Verdicts) -> None:
        self.verdicts = verdicts
        self.compiled: dict[Verdict, Cost] = {}
        self.skipped: dict[Verdict, float] = {}  # the CPU seconds of its stubs
        self.current: set[Verdict] = set()  # as an earlier run left them
        self.obstacles: dict[Verdict, str] = {}  # why it was compiled though it is left out
        self.unserved: set[str] = set()
        self.served: set[str] = set()
        self._lock = Lock()

    @property
    def met(self) -> set[Verdict]:
        return {*self.compiled, *self.skipped, *self.obstacles, *self.current}

    def add_compiled(
        self,
        verdict: Verdict,
        cost: Measurement,
        named: Sequence[Target],
        unserved: Sequence[Target],
    ) -> None:
        with self._lock:
            self.compiled[verdict] = Cost(cost.seconds, cost.bytes, cost.memory)
            self.unserved.update(target.name for target in unserved)
            self.served.update(target.name for target in named if target not in unserved)
            expected = len(self.verdicts.own) + sum(v.generated for v in self.compiled)
            say(
                f"[{len(self.compiled)}/{expected}] compiled {verdict.name}: "
                f"{format_duration(cost.seconds)}, {format_size(cost.memory)} of memory"
            )

    def add_skipped(self, verdict: Verdict, seconds: float) -> None:
        with self._lock:
            self.skipped[verdict] = seconds
            if len(self.skipped) % _SKIPS_A_LINE == 0:
                say(f"skipped {count(len(self.skipped), 'file')} so far")

    def summary(self, finished: bool) -> Iterator[str]:
        cost = total(self.compiled.values())
        yield (
            f"compiled {count(len(self.compiled), 'file')}: {format_duration(cost.seconds)} of CPU "
            f"time, {format_size(cost.memory)} of memory at most, "
            f"{format_size(cost.bytes)} of objects"
        )
        elsewhere = sum(verdict.fate == "elsewhere" for verdict in self.skipped)
        yield (
            f"skipped {count(len(self.skipped), 'file')}"
            + (f" ({elsewhere:,} of other shards)" if elsewhere else "")
            + f": {format_duration(sum(self.skipped.values()))} of CPU time for their stubs"
        )
        made = {*self.compiled, *self.skipped, *self.obstacles}
        if current := {v.name for v in self.current} - {v.name for v in made}:
            yield f"up to date: {count(len(current), 'file')}"
        if generated := [verdict for verdict in made if verdict.generated]:
            kept = sum(verdict.fate == "kept" for verdict in generated)
            yield f"of {count(len(generated), 'generated file')} beyond the catalog, {kept:,} kept"
        if others := sum(bool(verdict.targets) for verdict in self.skipped):
            yield (
                f"note: skipped {count(others, 'file')} that the build compiles only for targets "
                "that are not selected"
            )
        if finished:
            yield from self._gaps()
        for verdict, obstacle in sorted(self.obstacles.items(), key=lambda item: item[0].name):
            yield f"warning: {verdict.name} is left out, but was compiled, because {obstacle}"

    def _gaps(self) -> Iterator[str]:
        if unseen := sorted(self.verdicts.own.keys() - {verdict.name for verdict in self.met}):
            yield (
                f"note: the command did not compile {count(len(unseen), 'selected file')}: "
                + enumerate_names(unseen, 3)
            )
        listed = {instance.source for instance in self.verdicts.plan.catalog.instances}
        if dropped := listed - self.verdicts.own.keys() - {verdict.name for verdict in self.met}:
            yield (
                f"note: {count(len(dropped), 'left-out file')} got no stubs, as the command did "
                "not compile them; if the library's own switches drop what it calls, widen those"
            )
        if unserved := sorted(self.unserved - self.served):
            yield (
                f"warning: nothing was compiled for {enumerate_names(unserved)}, "
                "which the build does not ask for; add it to the build's own targets"
            )

"""Cold builds through the real toolchain, with every compile timed."""

from __future__ import annotations

import os
import shlex
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from buildcfg.base.files import write_file
from buildcfg.build.folder import locked_folder
from buildcfg.build.pipeline import BuildOptions, build
from buildcfg.build.prepare import Tools, find_tools, prepare
from buildcfg.build.toolchain.launcher import Launcher
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.manifest import manifest
from buildcfg.selection.cost import Cost
from buildcfg.selection.plan import Plan, Unit


def zipped_size(name: str, data: bytes) -> int:
    """With the member's two headers, each holding its name, and its line in RECORD."""
    return len(zlib.compress(data)) + 2 * len(f"ck_kernels/{name}") + 76 + 48


def _listing_bytes(plan: Plan) -> float:
    """What one instance adds to the manifests and the index."""
    texts = [manifest(plan)]
    for pack in plan.packs:
        sizes = {unit.id: (len(unit.id), zlib.crc32(unit.id.encode())) for unit in pack.units}
        texts += [manifest(plan, pack), index(plan, pack, sizes)]
    return sum(len(zlib.compress(text.encode())) for text in texts) / plan.instance_count


@dataclass(frozen=True)
class _Compile:
    seconds: float
    overhead: float  # the stopwatch's own time
    memory: int
    source: str


class Bench:
    """Works in `folder`, which must be empty."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Few, because compiles that share a core or its caches take more CPU time each.
        self.jobs = min(4, len(os.sched_getaffinity(0)))
        self.log = folder / "compiles.log"
        self.script = folder / "stopwatch"
        stopwatch = str(Path(__file__).with_name("stopwatch.py"))
        command = shlex.join([sys.executable, "-IS", stopwatch, str(self.log)])
        write_file(self.script, f'#!/bin/sh\nexec {command} "$@"\n')
        self.script.chmod(0o755)

    def tools(self, plan: Plan) -> Tools:
        """The stopwatch takes the place of the compiler cache."""
        return replace(find_tools(plan, cache="none"), launcher=Launcher(self.script))

    def _finish(self, started: float) -> tuple[list[_Compile], float]:
        """The compiles since `started`, and the CPU time of all else, which is mostly links."""
        rows = [line.split(" ", 3) for line in self.log.read_text().splitlines()]
        self.log.unlink()
        compiles = [_Compile(float(a), float(b), int(c), source) for a, b, c, source in rows]
        return compiles, _child_seconds() - started - sum(c.seconds + c.overhead for c in compiles)

    def wheel(self, plan: Plan) -> Cost:
        """Of a whole build."""
        options = BuildOptions(self.folder / "whole", self.folder / "dist", jobs=self.jobs)
        tools, started = self.tools(plan), _child_seconds()
        (wheel,) = build(plan, tools, options)
        compiles, rest = self._finish(started)
        seconds = sum(c.seconds for c in compiles) + rest
        return Cost(seconds, wheel.stat().st_size, max(c.memory for c in compiles))

    def units(self, plan: Plan, units: Sequence[Unit]) -> dict[Unit, Cost]:
        """Of each of `units`, none of which may have been measured before."""
        with locked_folder(self.folder / "units") as folder:
            prepared = prepare(folder.path, plan, self.tools(plan), units, core=False)
            folder.configure(manylinux=False)
            started = _child_seconds()
            folder.compile(self.jobs, prepared.recipes)
            compiles, rest = self._finish(started)
            files = {unit: folder.read_generated(unit.file) for unit in units}
        listing, costs = _listing_bytes(plan), {}
        for unit, data in files.items():
            (timed,) = (c for c in compiles if c.source.endswith(unit.source))
            size = zipped_size(unit.file, data) + round(listing * len(unit.instances))
            costs[unit] = Cost(timed.seconds + max(rest, 0) / len(units), size, timed.memory)
        return costs


def _child_seconds() -> float:
    return sum(os.times()[2:4])

"""Measures builds, in a copy of the checkout and with a compiler cache that starts empty.

usage: build.py [ROW...] [--repeats N]. The rows are cold, incremental, warm, size, packs and
presets; `full` builds the full preset whole, where `presets` builds a sample of it.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.build.checkout import Build, Checkout, write_script

HEADLINE = ("--dtypes=fp16,bf16", "--ops=all", "--gpu-targets=gfx11")
PRESETS = ["navi3", "mi300", "inference", "cpu", "full"]
SAMPLE = 32  # the full preset is sampled by one of so many shards
QUICK_REPEATS = 5
CORES = len(os.sched_getaffinity(0))

# Stands where the compiler cache does, and records what each compile costs.
METER = """
import os, sys
log, *command = sys.argv[1:]
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
kind = "gpu" if any(word.startswith("--target=") for word in command) else "host"
with open(log, "a") as file:
    file.write(f"{kind} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}\\n")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    build: Build
    wall: float
    jobs: list[tuple[str, float, int]]  # kind, CPU seconds, peak bytes
    misses: int

    def cpu(self, kind: str = "") -> float:
        return sum(seconds for name, seconds, _ in self.jobs if kind in ("", name))

    @property
    def bytes(self) -> int:
        return self.build.paths[0].stat().st_size


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder = folder
        self.repeats = repeats
        self.checkout = Checkout(folder / "checkout")
        self.checkout.commit()
        self.ccache = shutil.which("ccache") or ""
        (folder / "meter.py").write_text(METER)
        meter = f"exec '{sys.executable}' -IS '{folder}/meter.py' '{folder}/jobs' {self.ccache}"
        self.meter = write_script(folder / "meter", f'{meter} "$@"')
        self.checkout.buildcfg("doctor")  # compiles the tool's bytecode, as an install does

    def build(self, name: str, *flags: str, cache: str = "") -> Run:
        """`name` picks the build folder and, unless `cache` does, the cache."""
        jobs, results = self.folder / "jobs", self.folder / "results"
        jobs.write_text("")
        results.write_text("")
        cache_folder = self.folder / f"cache-{cache or name}"
        environment = {"CCACHE_DIR": cache_folder, "CCACHE_STATSLOG": results}
        flags += (f"--build-dir={self.folder / name}", f"--compiler-cache={self.meter}")
        print(f"{name}: {' '.join(flags[:-2])}", file=sys.stderr)
        start = time.perf_counter()
        build = self.checkout.build(*flags, env=environment)
        wall = time.perf_counter() - start
        lines = map(str.split, jobs.read_text().splitlines())
        measured = [(kind, float(seconds), int(peak)) for kind, seconds, peak in lines]
        return Run(build, wall, measured, results.read_text().splitlines().count("cache_miss"))

    def cold_build(self, name: str, *flags: str) -> Run:
        """The run with the median time. The first one's folder and cache are called NAME-0."""
        runs = [self.build(f"{name}-{number}", *flags) for number in range(self.repeats)]
        return sorted(runs, key=lambda run: run.wall)[len(runs) // 2]

    def kernels(self, *flags: str) -> int:
        return len(json.loads(self.checkout.buildcfg("plan", "--json", *flags).stdout)["instances"])

    @cached_property
    def headline(self) -> Run:
        return self.cold_build("headline", *HEADLINE)

    def cold(self) -> list[list[str]]:
        run, kernels = self.headline, self.kernels(*HEADLINE)
        peak = max(peak for _, _, peak in run.jobs)
        return [
            [f"fp16 + bf16, all ops, gfx11: {kernels} kernels", f"{run.wall:.1f} s", "", "120 s"],
            ["wall time", f"{run.wall:.1f} s", f"{run.cpu():.0f} s of compiler CPU", bound(run)],
            ["compile time of a GPU kernel", f"{run.cpu('gpu') / kernels:.2f} s", "", "0.45 s"],
            ["largest job", f"{peak / 1e6:.0f} MB", "", "400 MB"],
        ]

    def incremental(self) -> list[list[str]]:
        cold = f"{self.headline.wall:.1f} s cold"
        unchanged = [self.build("headline-0", *HEADLINE) for _ in range(QUICK_REPEATS)]
        committed = []
        for _ in range(QUICK_REPEATS):
            self.checkout.commit()
            committed.append(self.build("headline-0", *HEADLINE))
        more = self.build("headline-0", *HEADLINE, "--dtypes=fp64")
        others = [name for name in more.build.compiled if "fp64" not in name]
        added = f"{more.wall:.1f} s, {len(more.jobs)} units, {len(others)} of other dtypes"
        return [
            ["no change, to the audited wheel", summary(unchanged), cold, "3 s"],
            ["a new commit", summary(committed), cold, "one file"],
            ["one more dtype (fp64)", added, cold, "only its units"],
        ]

    def warm(self) -> list[list[str]]:
        name = "warm compiler cache, new folder"
        cold = self.headline.wall
        if not self.ccache:
            return [[name, "not measured: ccache is missing", "", ""]]
        self.build("warm", *HEADLINE, cache="headline-0")  # the commit may be a new one
        runs = [self.build(f"warm-{n}", *HEADLINE, cache="headline-0") for n in range(3)]
        result = f"{median_wall(runs):.1f} s, {max(run.misses for run in runs)} compiles"
        return [[name, result, f"{cold:.1f} s cold", f"{max(8, cold / 10):.0f} s, no compile"]]

    def size(self) -> list[list[str]]:
        core = self.build("size", "--ops=softmax", "--dtypes=fp16", "--split", cache="headline-0")
        return [["fixed part of the wheel", f"{core.bytes / 1e6:.2f} MB", "", "1.5 MB"]]

    def packs(self) -> list[list[str]]:
        """A user's ops alone, with no compiler cache. The CPU time includes the tool's own."""
        config = f"--config={self.folder / 'project/ck.toml'}"
        (self.folder / "project").mkdir()
        for name in ("a", "b", "c"):
            self.checkout.buildcfg("new-op", f"op_{name}", config)
        self.checkout.buildcfg("new-op", "op_d", "--new-kind", config)
        rows = []
        for target in ("gfx1100", "sm_90a"):
            flags = (config, "--ops=op_*", f"--gpu-targets={target}")
            before, start = children_cpu(), time.perf_counter()
            folder = f"--build-dir={self.folder / target}"
            self.checkout.build(*flags, folder, "--packs-only", "--compiler-cache=none")
            took = f"{time.perf_counter() - start:.1f} s, {children_cpu() - before:.1f} s of CPU"
            rows.append(
                [f"--packs-only, {self.kernels(*flags)} kernels, {target}", took, "", "10 s"]
            )
        return rows

    def presets(self, whole: bool) -> list[list[str]]:
        rows = []
        for preset in PRESETS:
            flag = f"--preset={preset}"
            if preset == "full" and not whole:
                run = self.build(preset, flag, f"--shard={SAMPLE // 2}/{SAMPLE}")
                note, scale = f" (units only: one shard of {SAMPLE}, scaled)", SAMPLE
            else:
                # navi3 is the headline selection.
                run = self.headline if preset == "navi3" else self.cold_build(preset, flag)
                note, scale = "", 1
            limit = bound(run) if scale == 1 else ""
            figures = (self.kernels(flag), run.cpu() * scale, run.bytes * scale / 1e6)
            rows.append((preset + note, f"{run.wall * scale:.0f} s", limit, figures))
        return [
            [name, wall, limit, *map(share, figures, rows[-1][3], [".0f", ".0f", ".2f"])]
            for name, wall, limit, figures in rows
        ]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def share(value: float, whole: float, style: str) -> str:
    return f"{value:{style}} ({value / whole:.1%})"


def bound(run: Run) -> str:
    return f"{1.2 * run.cpu() / CORES + 5:.1f} s"


def median_wall(runs: list[Run]) -> float:
    return statistics.median(run.wall for run in runs)


def summary(runs: list[Run]) -> str:
    return f"{median_wall(runs):.2f} s, {max(len(run.jobs) for run in runs)} compiled"


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    names = ["cold", "incremental", "warm", "size", "packs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*names, "presets"], metavar="ROW")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each cold build")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - {*names, "presets", "full"}:
        parser.error(f"unknown row {', '.join(sorted(unknown))}")
    print(f"{CORES} cores. Medians of {arguments.repeats} cold, 3 warm and 5 incremental builds.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        if rows := [row for n in names if n in arguments.rows for row in getattr(bench, n)()]:
            print_table(["What", "Measured", "Baseline", "Target (at most)"], rows)
        if {"presets", "full"} & set(arguments.rows):
            heading = ["Preset", "Wall time", "Its bound", "Kernels", "Compiler CPU s", "Wheel MB"]
            print_table(heading, bench.presets(whole="full" in arguments.rows))


if __name__ == "__main__":
    main()

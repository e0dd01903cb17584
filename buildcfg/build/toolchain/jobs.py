"""How many compiles run at once."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from buildcfg.base.errors import InputError
from buildcfg.build.toolchain.launcher import Launcher

JOB_VARIABLES = ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL")
HOST_JOB_BYTES = 400_000_000  # the largest compile of the runtime, with room to spare


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int  # bytes that a build may use

    def jobs_in_memory(self, job_bytes: float) -> int:
        return max(1, int(self.memory // max(job_bytes, HOST_JOB_BYTES)))

    def default_jobs(self, job_bytes: float) -> int:
        return min(self.cores, self.jobs_in_memory(job_bytes))


def parse_jobs(text: str, setting: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text.strip()) or int(text) < 1:
        raise InputError(f'{setting} is "{text}", but must be a whole number from 1')
    return int(text)


def requested_jobs(flag: str = "") -> int | None:
    """The count from -j, or else from the environment."""
    if flag:
        return parse_jobs(flag, "-j")
    for name in JOB_VARIABLES:
        if text := os.environ.get(name, "").strip():
            return parse_jobs(text, name)
    return None


def default_jobs(launcher: Launcher, job_bytes: float) -> int:
    return launcher.farm_slots or probe_machine().default_jobs(job_bytes)


def probe_machine(root: Path = Path("/")) -> Machine:
    """The cores and free memory of this process, within the limits of each cgroup above it."""
    cores = len(os.sched_getaffinity(0))
    available = re.search(r"MemAvailable:\s*(\d+) kB", _read(root / "proc/meminfo"))
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    memory = int(available[1]) * 1024 if available else total
    for group in _cgroups(root):
        # "max", -1 and a missing file all mean no limit.
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(ValueError):
                memory = min(memory, int(_read(group / name)))
        version_1 = f"{_read(group / 'cpu.cfs_quota_us')} {_read(group / 'cpu.cfs_period_us')}"
        with suppress(ValueError):
            quota, period = map(int, (_read(group / "cpu.max") or version_1).split())
            if quota > 0 and period > 0:
                cores = min(cores, math.ceil(quota / period))
    return Machine(cores, memory)


def _cgroups(root: Path) -> Iterator[Path]:
    """Version 2 has one tree and an empty list of controllers; version 1 a tree for each list."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            yield root / "sys/fs/cgroup" / controllers / folder


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""

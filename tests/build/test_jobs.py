"""How many compiles run at once, and which start first."""

import os
import re

import pytest

import buildcfg as api
from buildcfg.base.errors import InputError
from buildcfg.build.toolchain.jobs import JOB_VARIABLES, probe_machine, requested_jobs
from buildcfg.selection.cost import unit_cost
from tests.build.checkout import SMALL, write_script

GB = 10**9


@pytest.fixture(autouse=True)
def no_job_variables(monkeypatch):
    for name in JOB_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("membership", "files", "jobs"),
    [
        ("", {}, 64),
        ("0::/a/b", {"a/b/memory.max": "max", "a/b/cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/memory.max": 2 * GB}, 4),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.high": GB}, 2),
        ("0::/", {"memory.max": 1000}, 1),
        ("0::/a", {"a/cpu.max": "250000 100000"}, 3),
        ("4:memory:/outside/the/container", {"memory/memory.limit_in_bytes": 3 * GB}, 6),
        (
            "2:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": 500, "cpu,cpuacct/cpu.cfs_period_us": 100},
            5,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
    ],
)
def test_the_default_fits_cores_and_memory(tmp_path, monkeypatch, membership, files, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    files |= {"proc/self/cgroup": membership, "proc/meminfo": "MemAvailable: 100000000 kB"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert probe_machine(tmp_path).default_jobs(GB // 2) == jobs


def test_the_flag_wins_over_the_variables(monkeypatch):
    monkeypatch.setenv("MAX_JOBS", "")
    assert requested_jobs() is None
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", "5")
    assert requested_jobs() == 5
    monkeypatch.setenv("MAX_JOBS", " 3 ")
    assert (requested_jobs(), requested_jobs("7")) == (3, 7)


@pytest.mark.parametrize("text", ["0", "-2", "many", "2.5"])
def test_a_bad_count_names_its_source(monkeypatch, text):
    monkeypatch.setenv("MAX_JOBS", text)
    with pytest.raises(InputError, match="MAX_JOBS"):
        requested_jobs()


def test_the_count_reaches_ninja(workshop, tmp_path):
    # A launcher's parent is a shell of Ninja's, or Ninja itself.
    spy = write_script(
        tmp_path / "spy",
        f"""parent=$PPID
while ! grep -q ninja /proc/$parent/comm; do
  parent=$(awk '/^PPid/ {{print $2}}' /proc/$parent/status)
done
tr '\\0' ' ' < /proc/$parent/cmdline > '{tmp_path}/ninja.txt'
exec "$@"
""",
    )
    flags = ["--gpu-targets=cpu", "--dtypes=bf16", "--shard=2/2", "--build-dir", tmp_path / "b"]
    workshop.build(*SMALL, *flags, "--compiler-cache", spy, env={"MAX_JOBS": 3})
    assert "-j3" in (tmp_path / "ninja.txt").read_text().split()


def test_the_longest_units_start_first(workshop):
    selection = {
        "ops": "softmax,normalize,layernorm",
        "dtypes": "fp32",
        "gpu_targets": "gfx1030,sm_86",
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in selection.items()]
    started = re.findall(r"Compiling unit (\S+)", workshop.build(*flags, "-j1").log)
    units = api.resolve(api.load(**selection, environ={})).units
    seconds = {unit.id: unit_cost(unit).seconds for unit in units}
    assert [seconds[name] for name in started] == sorted(seconds.values(), reverse=True)

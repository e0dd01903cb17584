"""A missing kernel is built when that is asked for, and otherwise one short command adds it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.config.support import ROOT
from tests.loader.installs import SOURCE, install
from tests.trim.traces import kinds

SOFTMAX = "print(ck.softmax(np.zeros(4, 'f4')))"
RIGHT = "[0.25 0.25 0.25 0.25]\n"


@pytest.fixture
def site(run, tmp_path, cpu_root, monkeypatch):
    """An install with one kernel for the CPU and a GPU, and an empty cache."""
    Path("ck.toml").write_text('ops = "reduce"\ndtypes = "fp16"\ngpu_targets = "cpu,gfx942"\n')
    install(tmp_path, cpu_root)
    monkeypatch.setenv("CK_KERNELS_ROOT", str(tmp_path / "ck_kernels"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", f"{SOURCE}:{ROOT}")
    monkeypatch.setenv("CK_BUILD_ON_DEMAND", "1")
    return tmp_path


def start(code, **variables):
    command = [sys.executable, "-c", f"import numpy as np, ck_kernels as ck\n{code}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | variables, start_new_session=True, **pipes)


def test_once_for_all_processes_after_one_was_killed(run, site):
    slow = site / "slow"
    hang = 'case "$*" in *softmax*) touch "$GO"; sleep 99;; esac'  # the first time only
    slow.write_text(f'#!/bin/sh\n[ -e "$GO" ] || {hang}\nexec c++ "$@"\n')
    slow.chmod(0o755)
    compiler = {"CXX": str(slow), "GO": str(site / "go"), "CK_COMPILER_CACHE": "none"}
    first = start(SOFTMAX, **compiler)
    while not (site / "go").exists():
        assert first.poll() is None, first.communicate()[1]
        time.sleep(0.05)
    others = [start(SOFTMAX, **compiler) for _ in range(2)]
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()
    outputs, errors = zip(*(each.communicate() for each in others), strict=True)
    assert outputs == (RIGHT, RIGHT), errors
    assert "".join(errors).count("ck_kernels: built") == 1

    (unit,) = site.glob("cache/ck-kernels/on-demand/softmax*/*.so")
    unit.write_bytes(unit.read_bytes()[:100])
    assert start(SOFTMAX, **compiler).communicate()[0] == RIGHT

    assert run("add").out == "added softmax (fp32)\n"
    assert kinds("gfx942") == {"reduce_fp16_*", "softmax_fp32_*"}


@pytest.mark.sweep
def test_a_composed_op_and_one_that_brings_its_kind(run, site):
    code = """
x = np.ones((1, 4, 4), 'f4')
print(ck.gemm_add_add_layernorm(*[x[0]] * 4).sum(), ck.attention(x, x, x, is_causal=True).sum())
"""
    output, errors = start(code).communicate()
    assert output == "0.0 16.0\n", errors
    assert "mask causal" in run("add").out
    assert "gemm_add_add_layernorm" in run("plan").out


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"CK_BUILD_ON_DEMAND": "maybe"}, "CK_BUILD_ON_DEMAND is 'maybe'; it must be 1 or 0"),
        ({"XDG_CACHE_HOME": os.devnull}, "cannot be built on demand: [Errno 20]"),
    ],
)
def test_where_it_cannot_build(site, variables, message):
    assert message in start(SOFTMAX, **variables).communicate()[1]


def test_a_runtime_without_the_tool_refuses(site):
    errors = start(f"import sys; sys.modules['buildcfg'] = None; {SOFTMAX}").communicate()[1]
    assert "cannot be built on demand: this ck-kernels came without its tool" in errors


def test_it_is_off_by_default_and_one_command_mends_every_pack(run, site, monkeypatch):
    monkeypatch.delenv("CK_BUILD_ON_DEMAND")
    code = """
from ck_kernels._mending import one_command
x, errors = np.ones((4, 4), 'f4'), []
for call in (lambda: ck.softmax(x), lambda: ck.gemm_multi_d(x, x.T, x[0], epilogue='bias_relu')):
    try:
        call()
    except ck.NotBuiltError as error:
        errors.append(error)
print(one_command(errors))
"""
    command = start(code).communicate()[0]
    assert command.replace(str(site), "SITE") == (
        "buildcfg build --mend op=softmax,dtype=fp32 --mend op=gemm_multi_d,dtype=fp32,"
        "layout=mk_nk,epilogue=bias_relu --installed SITE/ck_kernels\n"
    )
    assert not (site / "cache").exists()
    assert "nothing was built on demand" in run("add", status=2).err
    Path("ck.toml").unlink()
    planned = json.loads(run("plan", "--json", *shlex.split(command)[2:]).out)["instances"]
    ops = ("reduce", "softmax", "gemm_multi_d")
    expected = {(op, target) for op in ops for target in ("cpu", "gfx942")}
    assert {(each["op"], each["target"]) for each in planned} == expected


def test_packs_of_different_builds_lose_nothing(run, site, cpu_root):
    other = install(site, cpu_root, gpu_targets="sm_80", ops="softmax", dtypes="bf16")
    planned = json.loads(run("plan", "--json", "--mend", "op=layernorm,dtype=fp16").out)
    ids = {each["id"] for each in planned["instances"] if each["target"] == "sm_80"}
    assert ids >= {"layernorm_fp16_dl_any", *(each.id for each in other.packs[0].instances)}
    assert "does not go with" in run("plan", "--mend", "op=gemm", "--ops", "all", status=2).err
    assert "finds no" in run("plan", "--mend", "op=gemm", "--installed", "cache", status=2).err

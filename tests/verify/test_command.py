"""`buildcfg verify` as users run it."""

import os
import re
import shlex
import shutil

import pytest

from tests.simulator import packs
from tests.simulator.architectures import find, plan_of, plan_of_instances

SOFTMAX = ("--ops", "softmax", "--devices", "cpu", "-j1")


@pytest.fixture
def root(cpu_root, tmp_path):
    """An install that a test may change."""
    return shutil.copytree(cpu_root, tmp_path / "private" / "ck_kernels")


def test_a_right_install_passes(verify, cpu_root):
    done = verify(
        "--ops", "Softmax, gemm_add*,quantization", "--dtypes", "half", "--devices", "cpu", "-j1"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == "passed: 3 of 3 instances right on cpu\nreport: ck-verify.txt\n"
    assert re.search(r"gemm_add_add_layernorm +2 of 2 +right", done.report)
    assert "ck-kernels 0.1.0, commit" in done.report
    assert str(cpu_root.parent) not in done.report


def test_a_failure_comes_with_a_command_that_repeats_it(verify, root):
    (root / "packs/cpu/softmax_fp16.so").write_bytes(b"damaged")
    done = verify(*SOFTMAX, CK_KERNELS_ROOT=root)
    assert (done.returncode, done.stdout[:14]) == (1, "FAILED: 3 of 4")
    assert "softmax_fp16.so" in done.report
    assert "private" not in done.report
    failure = done.report.partition("Failures")[2]
    again = verify(*shlex.split(failure.partition("repeat: ")[2])[2:], CK_KERNELS_ROOT=root)
    assert again.stdout.startswith("FAILED: 0 of 1")
    assert again.report.endswith(failure)


def test_a_refused_pack_is_no_success(verify, root):
    index = shutil.copytree(root / "packs/cpu", root / "packs/old") / "index.txt"
    index.write_text(re.sub(r"format=\d+", "format=99", index.read_text(), count=1))
    done = verify(*SOFTMAX, "--dtypes=fp32", CK_KERNELS_ROOT=root)
    assert (done.returncode, done.stdout[:18]) == (1, "INCOMPLETE: 1 of 1")
    assert "old is refused" in done.report


@pytest.mark.parametrize("flags", [[], ["--devices=cpu,hip:0"]])
def test_a_gpu_without_its_driver_is_no_success(verify, tmp_path, flags):
    (tmp_path / "rocminfo").write_text("#!/bin/sh\necho 'Name: gfx1100'")
    (tmp_path / "rocminfo").chmod(0o755)
    drivers = dict.fromkeys(("CK_HIP_LIBRARY", "CK_CUDA_LIBRARY"), os.devnull)
    path = f"{tmp_path}:{os.environ['PATH']}"
    done = verify("--instances=softmax_fp32*", *flags, PATH=path, **drivers)
    assert (done.returncode, done.stdout[:18]) == (1, "INCOMPLETE: 1 of 1")
    assert re.search(r'(gfx1100 cannot be used|no device "hip:0"): .*CK_HIP_LIBRARY', done.report)


def test_nothing_to_run_is_no_success(verify):
    done = verify(*SOFTMAX, "--dtypes=int8")
    assert done.returncode == 1
    assert "nothing was run" in done.report


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--ops=softmx", 'did you mean "softmax"?'),
        ("--instances=", "--instances: error: the list is empty"),
        ("--devices=cpu:7", '"cpu:7" matches no device'),
    ],
)
def test_bad_flags_write_nothing(verify, flag, message):
    done = verify(flag)
    assert (done.returncode, done.report) == (2, None)
    assert message in done.stderr


def test_it_keeps_a_file_of_the_user(verify, tmp_path):
    (tmp_path / "ck-verify.txt").write_text("my notes")
    done = verify(*SOFTMAX)
    assert (done.returncode, done.report) == (2, "my notes")


def test_on_gpus_it_outlives_kernels_that_crash_and_hang(verify, simulate, tmp_path):
    for folder in ("include", "library/kinds", "library/ops"):
        shutil.copytree(packs.ROOT / folder, tmp_path / "source" / folder)
    header, start = tmp_path / "source/library/ops/softmax/gpu.hpp", "tile::RowTeam<P> team("
    faults = """if (sizeof(typename P::input0) == 8) __builtin_trap();
        for (volatile bool stuck = sizeof(typename P::input0) == 4; stuck;) {}"""
    header.write_text(header.read_text().replace(start, faults + start))
    dtypes = ("fp64", "fp32", "fp16")
    instances = [find("gfx908", op="softmax", inputs=(each,), tile="any") for each in dtypes]
    plan = plan_of_instances("gfx908", instances)
    machine = simulate(plan, ["gfx908", "gfx1100"], source=tmp_path / "source")
    done = verify("--quick", "--devices=hip", "--timeout=5", "-j2", **machine.environment)
    assert done.returncode == 1
    assert done.stdout.startswith("FAILED: 1 of 3 instances right on hip:0\n")
    assert re.search(r"fp64\S+ on hip:0\s+its process ended: .*\s+in softmax\(x=", done.report)
    assert re.search(r"fp32\S+ on hip:0\s+it gave no answer in 5 s", done.report)
    assert "no installed pack runs on hip:1 (gfx1100)" in done.report


@pytest.mark.sweep
def test_a_whole_gpu_pack_passes(verify, simulate):
    plan = plan_of("gfx942")
    done = verify("--quick", "--devices=hip", **simulate(plan).environment)
    assert done.returncode == 0, done.report
    right = int(re.match(r"passed: (\d+)", done.stdout)[1])
    assert right > len(plan.packs[0].instances)  # with the composed ops

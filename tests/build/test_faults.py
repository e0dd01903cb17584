"""A build that is killed, runs out of space or fails loses nothing."""

import fcntl
import os
import resource
import shlex
import signal
import subprocess
import sys

import pytest

from tests.build.checkout import SMALL, TARGETS, damage, run


def start(checkout, *flags):
    command = [sys.executable, "-m", "buildcfg", "build", *SMALL, *TARGETS, *map(str, flags)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=checkout.root, text=True, start_new_session=True, **pipes)


def wait_for(process, text):
    assert any(text in line for line in process.stderr), f"the build never said {text!r}"


def file_size_limit(size):
    """Writes beyond it fail, as on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_killed_at_each_stage_then_the_clean_bytes(checkout, wheel):
    for stage in ("Configuring", "Building ", "[2/", "Compiling unit"):
        with start(checkout) as process:
            wait_for(process, stage)
            os.killpg(process.pid, signal.SIGKILL)
        assert not list(checkout.root.glob("dist/*"))
    assert checkout.build(*SMALL, *TARGETS).wheel.read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize("share", [0.001, 0.03, 0.99])
def test_a_full_disk_keeps_the_last_wheel(workshop, wheel, tmp_path, share):
    last = tmp_path / wheel.name
    last.write_bytes(b"the last good wheel")
    workshop.build(*SMALL)  # so that GPU units are left to do
    limit = file_size_limit(int(wheel.stat().st_size * share))
    failed = workshop.build(*SMALL, *TARGETS, "--dist-dir", tmp_path, preexec_fn=limit, status=1)
    assert "Traceback" not in failed.log
    assert list(tmp_path.iterdir()) == [last]
    assert last.read_bytes() == b"the last good wheel"
    workshop.build(*SMALL, *TARGETS, "--dist-dir", tmp_path)
    assert last.read_bytes() == wheel.read_bytes()


def test_a_second_build_in_one_folder_waits(workshop, wheel, tmp_path):
    with (workshop.root / "build/wheel/buildcfg.lock").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start(workshop, "--dist-dir", tmp_path)
        wait_for(process, "waiting for another build")
        assert not list(tmp_path.iterdir())
    process.communicate()
    assert (tmp_path / wheel.name).read_bytes() == wheel.read_bytes()


def test_a_damaged_unit_in_the_build_folder_is_compiled_again(workshop, wheel):
    workshop.build(*SMALL, *TARGETS)
    for unit in workshop.root.glob("build/wheel/generated/packs/*/softmax_fp16.*"):
        unit.write_bytes(unit.read_bytes()[:100])
    assert workshop.build(*SMALL, *TARGETS).wheel.read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(
    "change", [lambda data: b"", lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:]]
)
def test_damage_that_keeps_the_date_is_mended(workshop, wheel, change):
    workshop.build(*SMALL, *TARGETS)
    folder = workshop.root / "build/wheel"
    globs = ["generated/packs/*/softmax_fp16.*", "objects/softmax_fp16.cpu.o", "**/location.cpp.o"]
    for glob in (*globs, "runtime/libck_kernels.so.1", "profiler/ck-profiler"):
        paths = list(folder.glob(glob))
        assert paths
        for path in paths:
            damage(path, change(path.read_bytes()))
    assert workshop.build(*SMALL, *TARGETS).wheel.read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(("target", "header"), [("gfx1100", "gpu"), ("cpu", "cpu")])
def test_a_compile_error_names_the_unit_and_how_to_repeat_it(checkout, target, header):
    (checkout.root / f"library/ops/softmax/{header}.hpp").write_text("#error planted\n")
    # The second shard has a unit and no runtime to compile.
    flags = ["--ops=softmax", "--dtypes=fp16,bf16", f"--gpu-targets={target}", "--shard=2/2"]
    *_, error, hint = checkout.build(*flags, status=1).log.splitlines()
    assert error.startswith("error: unit softmax_")
    assert error.endswith(f".{target} failed to compile")
    repeat = shlex.split(hint.partition("repeat it with: ")[2])
    assert "planted" in run(*repeat, status=1).stdout


@pytest.mark.parametrize(("folder", "cause"), [(".", "holds sources"), ("a;b", "holds ';'")])
def test_an_unusable_build_folder_is_refused(workshop, folder, cause):
    assert cause in workshop.build(*SMALL, "--build-dir", folder, status=2).log


@pytest.mark.parametrize("flag", ["--build-dir", "--dist-dir", "--stage"])
def test_an_empty_folder_name_is_refused(workshop, flag):
    assert flag in workshop.build(*SMALL, flag, "", status=2).log

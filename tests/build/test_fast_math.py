"""A user's fast-math flags change neither the kernels' results nor the caller's arithmetic."""

import re
import shlex
import sys

import pytest

from tests.build.checkout import run, write_script

FLAGS = "-Ofast -ffast-math -funsafe-math-optimizations -ffinite-math-only"
CHECK = """
import numpy as np, ck_kernels as ck
assert np.isnan(ck.reduce(np.array([1, np.nan, 3], "f4"), "max"))
assert ck.reduce(np.array([1, np.inf, 3], "f4"), "sum") == np.inf
assert (np.array([1], "u4").view("f4") * np.float32(2)).view("u4") == 2
"""


@pytest.mark.parametrize("door", ["CXXFLAGS", "LDFLAGS", "CXX", "CMAKE_CXX_FLAGS"])
def test_no_compile_or_link_is_left_with_fast_math(workshop, tmp_path, door):
    """Asks the compiler what each command line means, and so needs no build."""
    settings = ["-DOPS=reduce", "-DDTYPES=fp32", f"-DPython_EXECUTABLE={sys.executable}"]
    environment = {door: f"c++ {FLAGS}" if door == "CXX" else FLAGS}
    settings += [f"-D{door}={FLAGS}"] if door.startswith("CMAKE") else []
    run("cmake", "-GNinja", "-S", workshop.root, "-B", tmp_path, *settings, env=environment)
    commands = run("ninja", "-C", tmp_path, "-t", "commands").stdout.splitlines()
    commands = [part for line in commands for part in line.split("&&") if "-Ofast" in part]
    assert len(commands) >= 3
    for line in commands:
        flags = [word for word in shlex.split(line) if re.match("-[Of]", word)]
        if " -c " in line:
            macros = run("c++", *flags, "-dM", "-E", "-xc++", "/dev/null").stdout
            assert not re.search("(FAST_MATH|FINITE_MATH_ONLY|ASSOCIATIVE_MATH)__ 1", macros), line
        else:
            link = run("c++", *flags, "-shared", "-###", "-xc++", "/dev/null").stderr
            assert "crtfastmath" not in link, line


@pytest.mark.sweep
def test_such_a_build_computes_rightly(checkout, tmp_path):
    flags = ["--ops=reduce", "--dtypes=fp32", "--gpu-targets=cpu", "--stage", tmp_path / "stage"]
    checkout.build(*flags, env={"CXXFLAGS": FLAGS, "LDFLAGS": FLAGS})
    run(sys.executable, "-c", CHECK, cwd=tmp_path, env={"PYTHONPATH": tmp_path / "stage"})


@pytest.mark.sweep
def test_a_compiler_that_has_the_last_word_is_refused(checkout, tmp_path):
    compiler = write_script(tmp_path / "c++", 'exec c++ "$@" -ffast-math')
    log = checkout.build("--ops=reduce", "--dtypes=fp32", env={"CXX": compiler}, status=1).log
    assert "the compiler forces fast math" in log

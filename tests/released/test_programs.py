"""Programs that were written for release 0.1.0 run on today's library, with its tuning file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
TUNING = "traced/model.tuning"


def run(*command, **environ):
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environ)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["client.c", "client.cpp"])
def test_compiled(cpu_root, source):
    # The C program stands for binaries, so it has that release's header. C++ is header-only.
    compiler = {
        "client.c": ["cc", "-std=c11", f"-I{PROGRAMS / 'include'}"],
        "client.cpp": ["c++", "-std=c++17", f"-I{cpu_root / 'include'}"],
    }[source]
    library = [cpu_root / "lib/libck_kernels.so.1", f"-Wl,-rpath,{cpu_root / 'lib'}", "-lm"]
    run(*compiler, PROGRAMS / source, *library, "-o", "client")
    assert run("./client", TUNING) == "ok\n"


@pytest.mark.parametrize("tile", ["flat", "retired"])
def test_python(cpu_root, tile):
    Path(TUNING).write_text(Path(TUNING).read_text().replace("flat", tile))
    program = [sys.executable, PROGRAMS / "client.py", TUNING]
    assert run(*program, PYTHONPATH=str(cpu_root.parent)) == "ok\n"

"""docs/your-ops.md, followed word for word from an installed wheel, outside the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.build.checkout import ROOT, TOOLS, files_of, run
from tests.build.environments import Environment
from tests.runtime.programs import client_flags, compile_cpp

PAGE = (ROOT / "docs/your-ops.md").read_text()
BLOCKS = re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", PAGE)
PRELUDE = "import numpy as np, ck_kernels as ck; x = np.float32([[1, -2]])\n"


class Project:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment
        path = [environment.root / "bin", TOOLS, os.environ["PATH"]]
        self.variables = {"PATH": os.pathsep.join(map(str, path)), "PIP_NO_INDEX": "1"}

    def shell(self, script, status=0, **variables):
        variables = self.variables | variables
        return run("/bin/sh", "-ec", script, cwd=self.folder, env=variables, status=status)

    def python(self, program, status=0, **variables):
        return self.shell('python -c "$PROGRAM"', status, PROGRAM=PRELUDE + program, **variables)


@pytest.fixture(scope="module")
def project(split_wheels, tmp_path_factory):
    """After the page. The install has the library's own softmax for fp16."""
    folder = tmp_path_factory.mktemp("your ops")
    environment = Environment(tmp_path_factory.mktemp("venv"))
    environment.install(*split_wheels[:2])
    script = []
    for number, (text, language, block) in enumerate(BLOCKS):
        if language == "sh":
            script.append(block)
            continue
        named = re.findall(r"`(ops/\w+/[\w.]+|ck\.toml)`", text.strip().rpartition("\n\n")[2])
        name = named[-1] if named else f"client.{'py' if language == 'python' else language}"
        (folder / f"block{number}").write_text(block)
        script.append(f"mkdir -p {Path(name).parent}; cat block{number} >> {name}")
    project = Project(folder, environment)
    project.output = project.shell("\n".join(script)).stdout
    return project


def test_every_op_of_the_page_is_verified_and_profiled(project):
    counts = re.findall(r"passed: (\d+) of", project.output)
    assert counts == ["3", "3", "1", "1", "1"]
    assert "1* my_op_fp32_simd_any" in project.output
    assert "BUILT: 3 instances" in project.output


def test_the_calls_from_python_and_cpp(project):
    assert project.shell("python client.py").stdout == "[3. 6.]\n"
    flags = client_flags(project.environment.site / "ck_kernels")
    compile_cpp(project.folder / "client.cpp", *flags, "-o", project.folder / "client")
    assert project.shell("./client").stdout == "3 6\n"


def test_packs_of_three_names_serve_side_by_side_and_trim_together(project):
    project.shell("python -m pip install dist/acme_kernels_cpu-1.2.0-*.whl")
    program = """
assert ck.ops.flip(x).tolist() == [[1], [-2]]
assert ck.ops.my_op(*[x.astype("f2")] * 2).tolist() == [[2, -4]]
assert ck.softmax(x[:, :1].astype("f2")).tolist() == [[1]]
"""
    project.python(program, CK_TRACE="calls.trace")
    project.shell("buildcfg audit dist && buildcfg init --from-trace calls.trace --out t/ck.toml")
    assert project.shell("buildcfg list instances --config t/ck.toml").stdout.split() == [
        "flip_fp32_simd_any",
        "my_op_fp16_simd_any",
        "softmax_fp16_simd_any",
    ]
    assert 'package.name = "acme-kernels"' in (project.folder / "t/ck.toml").read_text()
    error = project.python("ck.ops.my_op(*[x.astype('f8')] * 2)", 1).stderr
    assert "its op.toml has no such kernel" in error


def test_a_call_gets_its_value_of_an_axis_or_the_command_that_builds_it(project):
    project.shell("buildcfg build --ops gate --axis activation=silu --dtypes fp32 --packs-only")
    project.shell("python -m pip install --target gate --no-deps dist/acme_kernels_cpu-1.2.0+*")
    call = "print(ck.ops.gate(x, x, activation='relu'), ck.ops.gate(x, x).round(2))"
    error = project.python(call, 1, CK_PACK_PATH="gate").stderr
    command = re.search(r"(?m)^ +(buildcfg build .*)", error)[1]
    project.shell(f"{command} --stage both")
    assert project.python(call, CK_PACK_PATH="both").stdout == "[[ 1. -0.]] [[0.73 0.48]]\n"


def test_a_copy_of_the_same_name_takes_the_place_of_the_librarys_op(project, tmp_path):
    shutil.copytree(ROOT / "library/ops/softmax", tmp_path / "softmax")
    (tmp_path / "ck.toml").write_text('op_folders = ["softmax"]\npackage.name = "mine"')
    kernel = tmp_path / "softmax/cpu.hpp"
    planted = re.sub(r"(static void run\(.*\{)", r"\1 __builtin_trap();", kernel.read_text())
    kernel.write_text(planted)
    mine = Project(tmp_path, project.environment)
    mine.shell("buildcfg build --ops softmax --dtypes fp16 --packs-only --stage stage")
    call = "ck.softmax(x.astype('f2'))"
    mine.python(call)
    result = mine.shell("buildcfg verify --ops softmax --quick", 1, CK_PACK_PATH="stage")
    assert "FAILED" in result.stdout


def test_packs_need_no_host_compiler_and_no_cmake(project, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("awk", "mv", "ninja", "rm", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name, path=project.variables["PATH"]))
    path = os.pathsep.join(map(str, [project.environment.root / "bin", tmp_path / "bin"]))
    flags = f"--dtypes fp32 --gpu-targets cpu,gfx11 --build-dir {tmp_path}/b --dist-dir {tmp_path}"
    built = project.shell(f"buildcfg build --ops flip --packs-only {flags}", PATH=path, CXX="")
    cpu, gpu = map(files_of, built.stdout.splitlines())
    assert {Path(name).name for name in gpu} >= {"flip.kind.so", "flip_fp32.hsaco"}
    for name, data in cpu.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_bytes(data)
    # The error of a kind passes through code that no C++ library was linked to.
    program = """
print(ck.ops.flip(x).shape)
ck.ops.flip(np.broadcast_to(x[:, :1], (1 << 16, 1 << 15)))
"""
    result = project.python(program, 1, CK_PACK_PATH=tmp_path / "site")
    assert result.stdout == "(2, 1)\n"
    assert "ArgumentError" in result.stderr and "the number of elements" in result.stderr


@pytest.mark.sweep
def test_every_op_of_the_library_works_as_a_renamed_copy(project, tmp_path):
    for folder in (project.environment.site / "buildcfg/source/library/ops").iterdir():
        declaration = shutil.copytree(folder, tmp_path / "ops" / folder.name) / "op.toml"
        declaration.write_text(
            re.sub(r'(?m)^op = "', 'op = "my_', declaration.read_text(), count=1)
        )
    (tmp_path / "ck.toml").write_text('op_folders = ["ops"]')
    copies = Project(tmp_path, project.environment)
    selection = "--ops 'my_*' --dtypes fp16,int8 --gpu-targets cpu,gfx11"
    copies.shell(f"buildcfg build {selection} --packs-only --stage stage")
    copies.shell("buildcfg verify --quick --ops 'my_*'", CK_PACK_PATH="stage")

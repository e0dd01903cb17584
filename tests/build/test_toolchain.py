"""Which compilers a build uses, and what it refuses before it compiles."""

import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from buildcfg.base.errors import BuildError, InputError
from buildcfg.base.version import VERSION
from buildcfg.build.toolchain.gpu import find_toolchain, needed_packages, system_ptxas
from buildcfg.build.toolchain.packages import ZIG
from buildcfg.build.toolchain.project import pinned_version, pyproject
from buildcfg.inputs.targets import parse_targets
from tests.build.checkout import SMALL, buildcfg, files_of, run, write_script


@pytest.fixture
def no_zig(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("CK_GPU_COMPILER", raising=False)


def test_one_version():
    assert pyproject()["project"]["version"] == VERSION


def test_only_gpu_targets_need_a_package(no_zig, monkeypatch):
    monkeypatch.setenv("CK_NO_DOWNLOAD", "1")
    assert find_toolchain(parse_targets("cpu")).clang is None
    assert needed_packages(parse_targets("cpu")) == []
    assert needed_packages(parse_targets("cpu,gfx11")) == [ZIG]
    assert needed_packages(parse_targets("gfx11"), "clang++") == []
    with pytest.raises(BuildError, match=r"pip install ziglang==.*CK_GPU_COMPILER"):
        find_toolchain(parse_targets("gfx11"))


def test_the_pinned_compiler_is_fetched_once(no_zig, tmp_path, monkeypatch):
    stem = f"ziglang-{pinned_version('ziglang')}"
    wheel = tmp_path / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("ziglang/zig", "a stand-in")
        metadata = f"Metadata-Version: 2.1\nName: ziglang\nVersion: {pinned_version('ziglang')}\n"
        archive.writestr(f"{stem}.dist-info/METADATA", metadata)
        archive.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{stem}.dist-info/RECORD", "")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name == "pip")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert ZIG.require().read_text() == "a stand-in"
    wheel.unlink()
    assert ZIG.require() == tmp_path / "cache/ck-kernels" / stem / "ziglang/zig"


@pytest.mark.parametrize(
    ("name", "cause"), [("no-such-clang", "not a program"), ("true", "not a clang")]
)
def test_a_named_compiler_must_be_a_clang(name, cause):
    with pytest.raises(InputError, match=cause):
        find_toolchain(parse_targets("gfx11"), name)


def test_an_old_ptxas_is_passed_over_unless_named(tmp_path, monkeypatch):
    old = write_script(
        tmp_path / "bin/ptxas", "echo 'Cuda compilation tools, release 11.8, V11.8.89'"
    )
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert "11.8" not in str(system_ptxas())
    monkeypatch.setenv("CK_PTXAS", str(old))
    with pytest.raises(InputError, match=r"CUDA 12\.4 or later"):
        system_ptxas()


def test_launch_bounds_reach_ptxas(wheel, tmp_path):
    cubin = tmp_path / "unit.cubin"
    cubin.write_bytes(files_of(wheel)["ck_kernels/packs/sm_80/softmax_fp16.cubin"])
    with cubin.open("rb") as file:
        sections = [s.data() for s in ELFFile(file).iter_sections() if ".nv.info.ck_" in s.name]
    most_threads = b"\x04\x05\x0c\x00"  # EIATTR_MAX_THREADS, with three words
    assert sections
    assert all(most_threads in section for section in sections)


def test_named_targets_probe_no_gpu(workshop, tmp_path):
    for name in ("rocminfo", "amdgpu-arch", "nvidia-smi"):
        write_script(tmp_path / name, f"touch '{tmp_path}/probed'")
    path = run("sh", "-c", "echo $PATH").stdout.strip()
    workshop.build(*SMALL, "--gpu-targets=gfx11", env={"PATH": f"{tmp_path}:{path}"})
    assert not (tmp_path / "probed").exists()


def test_doctor_reports_and_fails_only_on_a_problem():
    report = buildcfg("doctor").stdout
    assert "knows every target" in report
    assert "PROBLEM" not in report
    assert (
        "PROBLEM: no-such-c++ is missing"
        in buildcfg("doctor", env={"CXX": "no-such-c++"}, status=1).stdout
    )


@pytest.mark.system
def test_a_target_that_the_compiler_lacks_fails_before_any_compile(workshop, program, tmp_path):
    flags = ["--gpu-targets=gfx942,gfx950", "--build-dir", tmp_path / "build"]
    log = workshop.build(*flags, env={"CK_GPU_COMPILER": program("clang++-19")}, status=2).log
    assert "does not know gfx950" in log
    assert "clang version 19" in log
    assert not (tmp_path / "build").exists()


@pytest.mark.system
def test_the_distribution_s_clang_builds_wmma_kernels(workshop, program, tmp_path):
    flags = ["--ops=gemm", "--layouts=mk_nk", "--dtypes=fp16", "--gpu-targets=gfx1100"]
    for compiler, version in ((program("clang++-19"), b"version 19"), ("", b"version 22")):
        wheel = workshop.build(*flags, f"--gpu-compiler={compiler}").wheel
        unit = tmp_path / "unit.hsaco"
        unit.write_bytes(files_of(wheel)["ck_kernels/packs/gfx1100/gemm_fp16.hsaco"])
        assert version in unit.read_bytes()
        assert "v_wmma_f32_16x16x16_f16" in run(program("llvm-objdump-22"), "-d", unit).stdout

"""The audit reads the binaries, and names what is wrong."""

import re
import zipfile
import zlib

import pytest

from buildcfg.base.errors import BuildError
from buildcfg.build.audit.binaries import read_unit
from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import Contents, folder_contents
from buildcfg.build.toolchain.gpu import compile_flags, find_toolchain
from buildcfg.build.toolchain.scripts import write_gpu_compilers
from buildcfg.inputs.targets import parse_targets
from tests.build.checkout import SMALL, TARGETS, buildcfg, files_of, run, write_zip

AMD = "ck_kernels/packs/gfx11-generic/softmax_fp16.hsaco"
NVIDIA = "ck_kernels/packs/sm_80/softmax_fp16.cubin"
CPU = "ck_kernels/packs/cpu/softmax_fp16.so"
KERNEL = {
    "amd": 'extern "C" __attribute__((amdgpu_kernel, visibility("protected"))) void',
    "nvidia": 'extern "C" __attribute__((nvptx_kernel)) void',
}


@pytest.fixture
def files(wheel):
    return files_of(wheel)


def problems(files, name="x-1-py3-none-linux_any.whl"):
    with pytest.raises(BuildError) as error:
        audit(Contents(name, frozenset(files), files.__getitem__, is_wheel=True))
    return str(error.value)


def replace_unit(files, name, data):
    """Mends the index too, so that only the binary can give the change away."""
    index = name.rpartition("/")[0] + "/index.txt"
    sums = f"bytes={len(data)} crc32={zlib.crc32(data):08x}".encode()
    files[index] = re.sub(rb"bytes=\d+ crc32=\w+", sums, files[index])
    files[name] = data


def compile_unit(folder, target_name, text):
    (target,) = parse_targets(target_name)
    (compiler,) = write_gpu_compilers(folder, find_toolchain([target]))
    (folder / "unit.cpp").write_text(f"{KERNEL[target.platform]} {text}")
    run(compiler, *compile_flags(target), "-c", "unit.cpp", "-o", "unit", cwd=folder)
    if target.platform == "amd":
        run(compiler, "--link", "unit", "-o", "unit", cwd=folder)
    return (folder / "unit").read_bytes()


def test_wheels_folders_of_wheels_and_installs_pass(wheel, split_wheels, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    places = [wheel, split_wheels[0].parent, tmp_path, tmp_path / "ck_kernels"]
    lines = buildcfg("audit", *places, tmp_path / "ck_kernels/packs/cpu").stdout.splitlines()
    assert len(lines) == len(places) + len(split_wheels)
    assert lines[0].endswith("in 3 units for cpu, gfx11-generic, sm_80")


def test_the_command_fails_and_names_the_unit(files, wheel, tmp_path):
    del files[AMD]
    result = buildcfg("audit", write_zip(tmp_path / wheel.name, files), wheel, status=1)
    assert f"{AMD}: unit softmax_fp16.gfx11-generic is missing" in result.stderr
    assert f"{wheel}: ok" in result.stdout


def test_what_is_no_wheel_is_refused(tmp_path):
    assert "does not exist" in buildcfg("audit", tmp_path / "none.whl", status=2).stderr
    assert "holds no pack" in buildcfg("audit", tmp_path, status=1).stderr
    (tmp_path / "text.whl").write_text("text")
    assert "no zip archive" in buildcfg("audit", tmp_path, status=1).stderr


@pytest.mark.parametrize("name", [AMD, NVIDIA, CPU])
@pytest.mark.parametrize("kept", [0, 10, 200, -1])
def test_a_truncated_unit(files, name, kept):
    replace_unit(files, name, files[name][:kept])
    assert re.search(f"{name}: unit .* is no readable binary", problems(files))


@pytest.mark.parametrize("name", [AMD, NVIDIA, CPU])
def test_one_changed_byte(files, name):
    files[name] = files[name][:-1] + bytes([files[name][-1] ^ 1])
    assert re.search(f"{name}: .* checksum", problems(files))


@pytest.mark.parametrize(("name", "other"), [(AMD, NVIDIA), (NVIDIA, CPU), (CPU, AMD)])
def test_a_unit_of_another_target(files, name, other):
    replace_unit(files, name, files[other])
    assert f"{name}: it is for {other.split('/')[2]}, but the plan says" in problems(files)


@pytest.mark.parametrize(
    "name", ["ck_kernels/packs/cpu/more.so", "ck_kernels/more.hsaco", "buildcfg/notes.txt"]
)
def test_a_unit_that_is_not_in_the_plan(files, name):
    files[name] = files[AMD]
    assert f"{name}: this binary is not in the plan" in problems(files)


def test_a_whole_pack_that_is_gone(files):
    assert AMD in problems({n: data for n, data in files.items() if "gfx11-generic" not in n})


@pytest.mark.parametrize(
    "record", ["manifest.json", "packs/cpu/manifest.json", "packs/cpu/index.txt"]
)
def test_a_missing_damaged_or_newer_record(files, record):
    name = f"ck_kernels/{record}"
    newer = re.sub(rb'(format"?[:=] ?)1', rb"\g<1>2", files.pop(name))
    assert f"{name}: it is missing" in problems(files)
    assert f"{name}: it is damaged" in problems(files | {name: b"[1]"})
    assert f"{name}: it has format 2" in problems(files | {name: newer})


@pytest.fixture
def install(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def folder_problems(folder):
    with pytest.raises(BuildError) as error:
        audit(folder_contents(folder))
    return str(error.value)


@pytest.mark.parametrize(
    "name",
    [
        "lib/libck_kernels.so.1",
        "bin/ck-profiler",
        "_call.py",
        "include/ck/ck.h",
        "packs/cpu/reasons.json",
        "packs/cpu/index.txt",
    ],
)
def test_any_damaged_or_missing_file_of_an_install(install, name):
    path = install / "ck_kernels" / name
    for spoil in (
        lambda: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
        path.unlink,
    ):
        spoil()
        assert f"ck_kernels/{name}: " in folder_problems(install)
        assert f"\n    {name}: " in folder_problems(install / "ck_kernels")


def test_a_stage_has_a_record_too(workshop, tmp_path):
    (root,) = workshop.build(*SMALL, *TARGETS, "--stage", tmp_path).paths
    assert audit(folder_contents(root)).units == audit(folder_contents(tmp_path)).units == 3
    (root / "packs/cpu/config.h").write_text("")
    for folder in (tmp_path, root, root / "packs/cpu"):
        assert "config.h: it is damaged" in folder_problems(folder)


def test_an_install_without_a_record(install):
    next(install.glob("*.dist-info/RECORD")).unlink()
    assert audit(folder_contents(install)).units == 3
    for name in ("packs/cpu/index.txt", "packs/cpu/manifest.json", "manifest.json"):
        path = install / "ck_kernels" / name
        path.write_text(re.sub(r'(abi=|"abi": ")\w+', r"\g<1>0123456789abcdef", path.read_text()))
        assert re.search("cpu/index.txt: .*0123456789abcdef", folder_problems(install))
    assert "is not that of ck_kernels/lib/libck_kernels.so.1" in folder_problems(install)
    runtime = install / "ck_kernels/lib/libck_kernels.so.1"
    runtime.write_bytes(runtime.read_bytes()[:-100])
    assert "libck_kernels.so.1: it is no readable binary" in folder_problems(install)
    runtime.unlink()
    assert "libck_kernels.so.1: the runtime is missing" in folder_problems(install)


def test_a_file_that_was_added_to_a_wheel(files):
    assert re.search("secrets.env: .*RECORD does not list", problems(files | {"secrets.env": b""}))


def test_a_dishonest_platform_tag(files):
    report = problems(files, "x-1-py3-none-manylinux_2_5_ppc64le.whl")
    assert "needs glibc 2." in report
    assert "needs libstdc++.so.6" in report
    assert "needs libck_kernels" not in report
    assert "but the wheel is tagged manylinux_2_5_ppc64le" in report


@pytest.mark.parametrize(("name", "target"), [(AMD, "gfx11-generic"), (NVIDIA, "sm_80")])
def test_other_kernels_and_scratch_memory(files, tmp_path, name, target):
    text = "ck_other(int* p) { volatile int a[4096]; a[p[0]] = 1; p[1] = a[p[2]]; }"
    replace_unit(files, name, compile_unit(tmp_path, target, text))
    report = problems(files)
    assert f"{name}: it lacks ck_softmax_fp16" in report
    assert "ck_other is not in the plan" in report
    assert re.search(r"ck_other needs \d+ bytes of scratch memory", report)


def test_hostcall(tmp_path):
    text = "ck_call(const void** p) { *p = (const void*)__builtin_amdgcn_implicitarg_ptr(); }"
    assert read_unit(compile_unit(tmp_path, "gfx1100", text)).faults == ("ck_call needs hostcall",)


@pytest.mark.parametrize(
    "target",
    ["gfx90a", "gfx90a:xnack+", "gfx942:sramecc-:xnack-", "gfx9-generic", "sm_90", "sm_90a"],
)
def test_a_binary_tells_its_exact_target(tmp_path, target):
    unit = read_unit(compile_unit(tmp_path, target, "ck_one(int* p) { *p = 1; }"))
    assert (unit.target, unit.symbols, unit.faults) == (target, {"ck_one"}, ())


def test_the_oldest_and_newest_nvidia_chips_and_ptx(workshop, tmp_path):
    targets = "--gpu-targets=7.5+PTX;11.0;120f"
    wheels = workshop.build(*SMALL, targets, "--packs-only", "--dist-dir", tmp_path).paths
    assert [w.name.split("-")[0][11:] for w in wheels] == ["ptx_75", "sm_110", "sm_120", "sm_75"]
    files, name = files_of(wheels[0]), "ck_kernels_pack_ptx_75/softmax_fp16.ptx"
    assert b" ptx_driver=12040" in files["ck_kernels_pack_ptx_75/index.txt"]
    text = "ck_other(int* p) { volatile int a[4096]; a[p[0]] = 1; p[1] = a[p[2]]; }"
    replace_unit(files, name, compile_unit(tmp_path, "ptx_80", text))
    report = problems(files)
    assert "it is for ptx_80, but the plan says ptx_75" in report
    assert "ck_other needs 16384 bytes of scratch memory" in report
    assert "cut short" in problems(files | {name: files[name][:-9]})

"""pip and plain CMake reach the same resolver as `buildcfg build`."""

import json
import re
import sys
import tarfile

import pytest

from buildcfg.base.version import VERSION
from tests.build.checkout import SMALL, Build, commit, damage, files_of, run
from tests.build.environments import Environment


def configure(checkout, *definitions, **options):
    folders = ["-S", checkout.root, "-B", checkout.root / "build"]
    return run(
        "cmake",
        "-GNinja",
        *folders,
        f"-DPython_EXECUTABLE={sys.executable}",
        *definitions,
        **options,
    )


def cmake_plan(checkout):
    return json.loads((checkout.root / "build/generated/manifest.json").read_text())


def hook(checkout, name, *arguments, **options):
    script = f"import buildcfg.backend as b, json; print(json.dumps(b.{name}(*{arguments!r})))"
    return run(sys.executable, "-c", script, cwd=checkout.root, **options)


def test_cmake_gives_the_plan_of_the_same_flags(checkout):
    flags = ["--dtypes=fp16,int8", "--gpu-targets=gfx90a:xnack+,gfx11", "--ops=conv,gemm"]
    rules = "op=conv_bwd,dtype=int8|fp16;op=conv1d_fwd"
    expected = json.loads(checkout.buildcfg("plan", "--json", *flags, "--exclude", rules).stdout)
    common = [
        "-DDTYPES=fp16;int8",
        "-DOPS=conv;gemm",
        f"-DCK_EXCLUDE={rules}",
        "-UGPU_*",
        "-UAMDGPU_*",
    ]
    for name in ("GPU_TARGETS", "AMDGPU_TARGETS", "GPU_ARCHS"):
        configure(checkout, *common, f"-D{name}=gfx90a:xnack+;gfx11", env={"CK_DTYPES": "fp64"})
        assert cmake_plan(checkout)["instances"] == expected["instances"]
    assert 'did you mean "fp16"' in configure(checkout, "-DDTYPES=pf16", status=1).stderr


def test_a_distribution_s_flags_reach_host_code_only(checkout):
    flags = {"CXXFLAGS": "-DDISTRIBUTION", "LDFLAGS": "-Wl,-z,now", "MAX_JOBS": 3}
    configure(checkout, "-DOPS=softmax", "-DDTYPES=fp16", "-DGPU_TARGETS=cpu;gfx11", env=flags)
    commands = run("ninja", "-C", checkout.root / "build", "-t", "commands").stdout.splitlines()
    compiles = [line for line in commands if " -c " in line]
    assert {("-DDISTRIBUTION" in line, "amdgcn" in line) for line in compiles} == {
        (True, False),
        (False, True),
    }
    assert sum("-z,now" in line for line in commands) == 3  # runtime, profiler, CPU unit
    assert not any("-Werror" in line or "-march=native" in line for line in commands)
    rules = (checkout.root / "build/CMakeFiles/rules.ninja").read_text()
    assert "pool ck_compile\n  depth = 3" in rules


def test_cmake_follows_ck_toml_and_installs_what_was_built(checkout, tmp_path):
    config, build = checkout.root / "ck.toml", ["cmake", "--build", checkout.root / "build"]
    install = ["cmake", "--install", checkout.root / "build"]
    config.write_text('ops = ["softmax"]\ndtypes = ["fp16"]\ngpu_targets = ["cpu", "gfx11"]\n')
    (checkout.root / "include/ck/api/secrets.env").write_text("KEY=1")
    configure(checkout, "-DCMAKE_INSTALL_PREFIX=/opt/ck", "-DCMAKE_INSTALL_LIBDIR=lib")
    assert "Audited" in run(*build).stdout
    run(*install, env={"DESTDIR": tmp_path})
    assert "no work to do" in run(*build).stdout

    units = sorted(checkout.root.glob("build/generated/packs/*/softmax_fp16.*"))
    sound = [unit.read_bytes() for unit in units]
    for unit in units:
        damage(unit, b"")
    run(*build)
    assert [unit.read_bytes() for unit in units] == sound

    config.write_text('ops = ["softmax"]\ndtypes = ["fp16", "bf16"]\n')
    assert Build([], run(*build).stdout).compiled == {"softmax_bf16.cpu"}
    run(*install, env={"DESTDIR": tmp_path})
    prefix = (tmp_path / "opt/ck").rename(tmp_path / "moved")
    assert checkout.buildcfg("audit", prefix).stdout.endswith("in 2 units for cpu\n")
    assert (prefix / "lib/libck_kernels.so").resolve().name == f"libck_kernels.so.1.{VERSION}"
    assert (prefix / "include/ck_kernels/ck/config.h").exists()
    assert not (prefix / "include/ck").exists()
    profile = run(prefix / "bin/ck-profiler", "softmax", "--dtype", "bf16", "--time-ms", "1")
    assert "softmax_bf16" in profile.stdout
    assert not list(prefix.rglob("secrets*"))

    run(*install, "--prefix", "relative", "--strip", cwd=tmp_path)
    checkout.buildcfg("audit", tmp_path / "relative")

    (prefix / "include/ck_kernels/ck/api/ops.hpp").write_text("")
    (prefix / "bin/ck-profiler").unlink()
    report = checkout.buildcfg("audit", prefix, status=1).stderr
    assert "include/ck_kernels/ck/api/ops.hpp: it is damaged" in report
    assert "bin/ck-profiler: it is missing" in report


def test_pip_settings_add_up_and_ask_for_a_gpu_compiler_only_when_needed(workshop):
    def required(settings):
        return hook(workshop, "get_requires_for_build_wheel", settings).stdout

    assert "ziglang" not in required({"ck.dtypes": "fp16"})
    assert "ziglang==" in required({"ck.gpu_targets": ["gfx11", "cpu"]})
    assert "ziglang" not in required({"ck.gpu-targets": "gfx11", "ck.gpu-compiler": "clang++"})
    error = hook(workshop, "get_requires_for_build_wheel", {"ck.dtype": "fp16"}, status=2).stderr
    assert 'did you mean "ck.dtypes"' in error


def test_an_sdist_inside_another_repository_builds_with_pip(checkout, workshop, tmp_path):
    own_commit = checkout.commit()
    for name in ("secrets.env", "include/ck/api/secrets.hpp", "buildcfg/secrets.py"):
        (checkout.root / name).write_text("")
    name = hook(checkout, "build_sdist", str(tmp_path)).stdout.splitlines()[-1]
    with tarfile.open(tmp_path / json.loads(name)) as archive:
        archive.extractall(tmp_path / "outer", filter="data")
    assert commit(tmp_path / "outer") != own_commit
    assert not list((tmp_path / "outer").rglob("secrets*"))
    for name in ("include/ck/api/secrets.hpp", "buildcfg/secrets.env"):
        (tmp_path / f"outer/ck_kernels-{VERSION}" / name).write_text("")

    environment = Environment(tmp_path / "venv")
    settings = ["ck.ops=softmax", "ck.dtypes=fp16", "ck.gpu-targets=cpu,gfx11"]
    flags = ["--no-build-isolation", "--no-deps", *(f"--config-settings={s}" for s in settings)]
    run(sys.executable, "-m", "pip", "wheel", *flags, f"./outer/ck_kernels-{VERSION}", cwd=tmp_path)
    (wheel,) = tmp_path.glob(f"ck_kernels-{VERSION}-py3-none-linux_*.whl")
    environment.install(wheel)
    assert environment.check_softmax()["commit"] == own_commit

    ours = files_of(workshop.build(*SMALL, "--gpu-targets=cpu,gfx11").wheel)
    theirs = files_of(wheel)
    differing = {n for n in ours.keys() | theirs.keys() if ours.get(n) != theirs.get(n)}
    assert {name for name in differing if ".dist-info/" not in name} == {
        "buildcfg/source/COMMIT",
        "ck_kernels/include/ck/version.h",
        "ck_kernels/lib/libck_kernels.so.1",
    }


def test_pip_gives_edited_sources_another_version(checkout, tmp_path):
    def version(**more):
        settings = {"ck.ops": "softmax", "ck.dtypes": "fp16"} | more
        output = hook(checkout, "prepare_metadata_for_build_wheel", str(tmp_path), settings).stdout
        folder = tmp_path / json.loads(output.splitlines()[-1])
        (found,) = re.findall(r"(?m)^Version: (.*)", (folder / "METADATA").read_text())
        assert folder.name == f"ck_kernels-{found}.dist-info"
        return found

    first = version()
    with (checkout.root / "library/ops/softmax/cpu.hpp").open("a") as header:
        header.write("// edited\n")
    assert first.startswith(f"{VERSION}+cpu.")
    assert version() != first
    assert version(**{"ck.release": "true"}) == VERSION


def test_pip_and_cmake_spare_a_folder_of_others(checkout, tmp_path):
    cache = tmp_path / "theirs/CMakeCache.txt"
    cache.parent.mkdir()
    cache.write_text("CMAKE_PROJECT_NAME:STATIC=theirs\n")
    refused = hook(checkout, "build_wheel", "dist", {"build-dir": str(cache.parent)}, status=2)
    assert "another CMake build" in refused.stderr
    assert list(cache.parent.iterdir()) == [cache]

    theirs = checkout.root / "build/toolchain/build.cmake"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert "in the way: toolchain" in configure(checkout, status=1).stderr
    assert theirs.read_text() == "mine"


@pytest.mark.parametrize("folder", ["plain", "inside a repository"])
def test_sources_without_git_have_no_commit(checkout, tmp_path, folder):
    if folder != "plain":
        commit(tmp_path)
    checkout.buildcfg("generate", *SMALL, "--out", tmp_path / "out")
    assert '"unknown"' in (tmp_path / "out/include/ck/version.h").read_text()

"""pip and plain CMake reach the same resolver as `buildcfg build`."""

import json
import sys
import tarfile

import pytest

from buildcfg.base.version import VERSION
from tests.build.checkout import SMALL, Build, commit, files_of, run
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
    configure(checkout, "-DCMAKE_INSTALL_PREFIX=/opt/ck", "-DCMAKE_INSTALL_LIBDIR=lib")
    assert "Audited" in run(*build).stdout
    run(*install, env={"DESTDIR": tmp_path})
    assert "no work to do" in run(*build).stdout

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
    name = hook(checkout, "build_sdist", str(tmp_path)).stdout.splitlines()[-1]
    with tarfile.open(tmp_path / json.loads(name)) as archive:
        archive.extractall(tmp_path / "outer", filter="data")
    assert commit(tmp_path / "outer") != own_commit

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


@pytest.mark.parametrize("folder", ["plain", "inside a repository"])
def test_sources_without_git_have_no_commit(checkout, tmp_path, folder):
    if folder != "plain":
        commit(tmp_path)
    checkout.buildcfg("generate", *SMALL, "--out", tmp_path / "out")
    assert '"unknown"' in (tmp_path / "out/include/ck/version.h").read_text()

"""Each way to install, as a user would: with build isolation, from the package index."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from buildcfg.base.version import VERSION
from tests.build.checkout import SMALL, TARGETS, files_of, run
from tests.build.environments import Environment

pytestmark = pytest.mark.sweep

SETTINGS = ["--config-settings=ck.ops=softmax", "--config-settings=ck.dtypes=fp16"]


def find_python(version):
    """On PATH, or among pyenv's."""
    candidates = [*Path.home().glob(f".pyenv/versions/{version}.*/bin/python")]
    found = next(iter(candidates), None) or shutil.which(f"python{version}")
    return found or pytest.fail(f"Python {version} is missing")


def test_an_sdist_without_git_on_the_oldest_python(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", tmp_path, cwd=checkout.root)
    environment = Environment(tmp_path / "venv", find_python("3.10"), offline=False)
    sdist = tmp_path / f"ck_kernels-{VERSION}.tar.gz"
    environment.install(sdist, *SETTINGS, "--config-settings=ck.gpu-targets=cpu,gfx11")
    info = environment.check_softmax()
    assert (info["version"], info["commit"]) == (VERSION, "unknown")
    assert list(info["gpu_targets"]) == ["cpu", "gfx11-generic"]


def test_a_git_url_on_the_newest_python(checkout, tmp_path):
    commit = checkout.commit()
    repository = checkout.root.rename(tmp_path / "repository")
    environment = Environment(tmp_path / "venv", find_python("3.13"), offline=False)
    environment.install(f"git+{repository.as_uri()}", *SETTINGS)
    assert environment.check_softmax()["commit"] == commit


def test_uv(checkout, program, tmp_path):
    environment = Environment(tmp_path / "venv", find_python("3.12"), offline=False)
    run(program("uv"), "pip", "install", "--python", environment.python, checkout.root, *SETTINGS)
    assert list(environment.check_softmax()["ops"]) == ["softmax"]


def test_an_editable_install_runs_the_checkout(checkout, tmp_path):
    environment = Environment(tmp_path / "venv", offline=False)
    environment.install("--editable", checkout.root, *SETTINGS)
    assert Path(environment.check_softmax()["file"]).is_relative_to(checkout.root)
    run(environment.root / "bin/buildcfg", "check", cwd=tmp_path)


def test_a_deployed_wheel_is_light_and_its_extra_builds_for_every_platform(wheel, tmp_path):
    environment = Environment(tmp_path / "venv", find_python("3.10"), offline=False)
    environment.install(wheel)
    assert not [*environment.site.glob("cmake*"), *environment.site.glob("ziglang*")]
    buildcfg = environment.root / "bin/buildcfg"
    run(buildcfg, "init", cwd=tmp_path)
    assert "[build]" in run(buildcfg, "build", cwd=tmp_path, status=1).stderr

    environment.install(f"{wheel}[build]")
    cache = {"XDG_CACHE_HOME": tmp_path / "cache", "CCACHE_DIR": ccache_folder()}
    result = run(buildcfg, "build", *SMALL, *TARGETS, cwd=tmp_path, env=cache)
    assert "fetching ziglang" in result.stderr
    assert Path(result.stdout.strip()).read_bytes() == wheel.read_bytes()


def ccache_folder():
    ccache = shutil.which("ccache")
    return run(ccache, "--get-config", "cache_dir").stdout.strip() if ccache else ""


def test_the_ptxas_package_serves_without_a_toolkit(tmp_path, monkeypatch):
    from buildcfg.build.toolchain.packages import NVCC
    from buildcfg.build.toolchain.project import pinned_version

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert pinned_version(NVCC.name) in run(NVCC.require(), "--version").stdout


def test_auditwheel_confirms_the_manylinux_tag(checkout, program, tmp_path):
    wheel = checkout.build(*SMALL, *TARGETS, "--manylinux").wheel
    assert "-manylinux_2_28_" in wheel.name
    report = " ".join(run(program("auditwheel"), "show", wheel).stdout.split())
    glibc = report.partition('following platform tag: "manylinux_2_')[2].partition("_")[0]
    assert int(glibc) <= 28
    environment = Environment(tmp_path / "venv")
    environment.install(wheel)
    environment.check_softmax()
    assert "softmax_fp16" in run(environment.root / "bin/ck-profiler", "softmax").stdout


def test_nox_builds_the_trimmed_gfx11_wheels(checkout, program):
    def built(dtypes):
        flags = [
            "--dtypes",
            dtypes,
            "--gpu-targets",
            "gfx11",
            "--exclude",
            "op=conv_bwd,dtype=int8",
        ]
        wheel = run(program("nox"), "-s", "build", "--", *flags, cwd=checkout.root).stdout.strip()
        instances = json.loads(files_of(wheel)["ck_kernels/manifest.json"])["instances"]
        return {(instance["op"], dtype) for instance in instances for dtype in instance["dtypes"]}

    assert {dtype for _, dtype in built("fp16,bf16")} == {"fp16", "bf16"}
    with_int8 = built("fp16,int8")
    assert {("gemm", "int8"), ("conv2d_bwd_data", "fp16")} <= with_int8
    assert ("conv2d_bwd_data", "int8") not in with_int8

"""Names, metadata and installation of the wheels that `buildcfg build` writes."""

import base64
import csv
import hashlib
import json
import re
import shlex

import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

from buildcfg.base.version import VERSION
from tests.build.checkout import SMALL, TARGETS, files_of, run
from tests.build.environments import Environment


def dist_info(wheel, name):
    return next(data for n, data in files_of(wheel).items() if n.endswith(f".dist-info/{name}"))


def metadata(wheel):
    return Metadata.from_email(dist_info(wheel, "METADATA"), validate=True)


def test_the_version_and_summary_say_what_a_wheel_holds(workshop, wheel):
    plan = json.loads(workshop.buildcfg("plan", "--json", *SMALL, *TARGETS).stdout)
    _, version, _, (tag,) = parse_wheel_filename(wheel.name)
    selection = type(version)(f"{VERSION}+cpu.gfx11.generic.sm.80.{plan['digest'][:8]}")
    assert re.fullmatch(rf"{re.escape(str(selection))}\.[0-9a-f]{{1,8}}", str(version))
    assert (tag.interpreter, tag.abi) == ("py3", "none")
    assert metadata(wheel).summary == "Kernels for fp16 on cpu, gfx11-generic, sm_80: softmax"
    manifest = json.loads(files_of(wheel)["ck_kernels/manifest.json"])
    assert (manifest["digest"], manifest["instances"]) == (plan["digest"], plan["instances"])


def test_a_release_has_the_plain_version(workshop):
    assert str(metadata(workshop.build(*SMALL, "--release").wheel).version) == VERSION


def test_the_record_lists_every_file(wheel):
    expected = {
        name: ["sha256=" + base64.urlsafe_b64encode(digest).decode().rstrip("="), str(len(data))]
        for name, data in files_of(wheel).items()
        for digest in [hashlib.sha256(data).digest()]
    }
    rows = {row[0]: row[1:] for row in csv.reader(dist_info(wheel, "RECORD").decode().splitlines())}
    own = next(name for name in rows if name.endswith("/RECORD"))
    assert rows == expected | {own: ["", ""]}


def test_the_fixed_part_is_small(split_wheels):
    assert split_wheels[0].stat().st_size <= 1_500_000


def test_a_wheel_computes_and_its_error_names_a_command_that_works(workshop, tmp_path):
    wheel = workshop.build("--dtypes=fp16", "--ops=gemm,conv2d_bwd_data").wheel
    environment = Environment(tmp_path / "venv")
    environment.install(wheel)
    script = """
import numpy as np, ck_kernels as ck, sys
dtype = np.dtype(sys.argv[1])
random = np.random.default_rng(0)
a, b = random.integers(-3, 4, (5, 7)), random.integers(-3, 4, (7, 3))
assert np.array_equal(ck.gemm(a.astype(dtype), b.astype(dtype)), a @ b)
dx = ck.conv_bwd_data(np.ones((1, 1, 2, 2), "f2"), np.ones((1, 1, 2, 2), "f2"), (1, 1, 3, 3))
assert np.array_equal(dx[0, 0], [[1, 2, 1], [2, 4, 2], [1, 2, 1]])
assert ck.__file__.startswith(sys.prefix)
"""
    environment.run("-c", script, "float16")
    error = environment.run("-c", script, "float32", status=1).stderr
    assert "NotBuiltError" in error
    assert "dtypes" in error

    buildcfg = environment.root / "bin" / "buildcfg"
    run(buildcfg, "init", cwd=tmp_path)
    flags = shlex.split(re.search(r"buildcfg build ([^\n&]*)", error)[1])
    environment.install(
        "--force-reinstall",
        "--no-deps",
        run(buildcfg, "build", *flags, cwd=tmp_path).stdout.strip(),
    )
    for dtype in ("float16", "float32"):
        environment.run("-c", script, dtype)


def test_an_installed_wheel_builds_itself_again(wheel, tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install(wheel)
    again = environment.run("-m", "buildcfg", "build", *SMALL, *TARGETS).stdout.strip()
    assert files_of(again) == files_of(wheel)
    assert "usage" in run(environment.root / "bin/ck-profiler", "--help").stdout.lower()


def test_without_the_build_extra_the_hint_is_one_line(workshop):
    script = "import sys; sys.modules['msgpack'] = None; import buildcfg.cli as c; exit(c.main())"
    for command in (["build"], ["audit", "."], ["merge", "."]):
        error = run("python", "-c", script, *command, cwd=workshop.root, status=1).stderr
        assert error.count("\n") == 1
        assert "[build]" in error


def test_the_core_does_not_depend_on_the_selection(workshop, split_wheels):
    targets = "--gpu-targets=gfx90a:xnack+,gfx90a:xnack-"
    core, *packs = workshop.build("--ops=softmax", "--dtypes=bf16", targets, "--split").paths
    assert (core.name, core.read_bytes()) == (split_wheels[0].name, split_wheels[0].read_bytes())
    names = {metadata(pack).name for pack in packs}
    assert names == {"ck-kernels-gfx90a-xnack-on", "ck-kernels-gfx90a-xnack-off"}


def test_a_pack_is_the_same_from_a_job_of_its_own(workshop, split_wheels):
    _, pack = workshop.build(*SMALL, "--gpu-targets=gfx11", "--split").paths
    assert pack.name == split_wheels[2].name
    units = [name for name in files_of(pack) if name.endswith((".hsaco", "index.txt"))]
    assert [files_of(pack)[name] for name in units] == [files_of(split_wheels[2])[n] for n in units]


def test_no_file_is_in_two_wheels(split_wheels):
    names = [name for wheel in split_wheels for name in files_of(wheel)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("extra", "packs"),
    [
        ("gfx11", ["gfx11-generic"]),
        ("gfx10", ["gfx10-1-generic", "gfx10-3-generic"]),
        ("gfx94x-dcgpu", ["gfx942"]),
        ("sm-90a", ["sm-90a"]),
        ("gfx90a-xnack-on", ["gfx90a-xnack-on"]),
    ],
)
def test_the_core_has_an_extra_for_each_target_and_family(split_wheels, extra, packs):
    required = metadata(split_wheels[0]).requires_dist
    chosen = [r for r in required if r.marker and r.marker.evaluate({"extra": extra})]
    assert [f"{r.name}{r.specifier}" for r in chosen] == [
        f"ck-kernels-{p}=={VERSION}" for p in packs
    ]


def test_packs_install_by_extras_and_uninstall_cleanly(split_wheels, tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install("--find-links", split_wheels[0].parent, "ck-kernels[gfx11,cpu]")
    assert list(environment.check_softmax()["gpu_targets"]) == ["cpu", "gfx11-generic"]
    environment.run("-m", "pip", "uninstall", "--yes", "ck-kernels-gfx11-generic")
    assert list(environment.check_softmax()["gpu_targets"]) == ["cpu"]
    assert not list(environment.site.glob("*gfx11*"))

    index = environment.site / "ck_kernels_pack_cpu/index.txt"
    index.write_text(index.read_text().replace(f"version={VERSION}", "version=9.9.9"))
    script = "import numpy, ck_kernels; ck_kernels.softmax(numpy.ones(2, 'f2'))"
    assert "9.9.9" in environment.run("-c", script, status=1).stderr


def test_the_real_wheel_is_held_to_the_budget(workshop, wheel, tmp_path, monkeypatch, capsys):
    from buildcfg import cli

    # The estimate would refuse first, if it were as large as the wheel.
    monkeypatch.setattr("buildcfg.cli.options.check_budget", lambda plan: None)
    monkeypatch.setattr("buildcfg.build.pipeline._compile", lambda *a, **k: built_files(wheel))
    (tmp_path / "ck.toml").write_text('[budget]\nwheel_size = "100 kB"\n')
    monkeypatch.chdir(tmp_path)
    assert cli.main(["build", *SMALL, *TARGETS]) == 1
    assert "over the wheel_size budget" in capsys.readouterr().err
    assert not list(tmp_path.glob("dist/*"))


def built_files(wheel):
    return {name: data for name, data in files_of(wheel).items() if name.startswith("ck_kernels/")}


def test_locked_refuses_to_go_beyond_the_lock(workshop, tmp_path):
    config = tmp_path / "ck.toml"
    config.write_text('ops = ["softmax"]\ndtypes = ["fp16"]\n')
    workshop.buildcfg("lock", "--config", config)
    assert workshop.build("--config", config, "--locked").wheel.exists()
    refused = workshop.build("--config", config, "--locked", "--dtypes=fp16,fp32", status=1)
    assert "softmax_fp32" in refused.log
    assert "Building" not in refused.log

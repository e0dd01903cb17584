"""No command replaces a file that it did not write, and none ships one."""

import json
import sys

import pytest

from buildcfg import cli
from buildcfg.build.shipped_files import own_files
from tests.build.checkout import ROOT, SMALL, Checkout, commit, run


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("build --build-dir=out", "out/CMakeCache.txt"),
        ("build --build-dir=out", "out/build.ninja"),
        ("build --build-dir=out", "out/generated/packs/cpu/mine.so"),
        ("build --build-dir=out", "out/source/include"),
        ("build --stage=out", "out/ck_kernels/__init__.py"),
        ("generate --out=out", "out/manifest.json"),
        ("generate --out=out", "out/units"),
        ("calibrate --out=mine.json", "mine.json"),
        ("plan --html=other.toml", "other.toml"),
        ("plan --html=new.html --svg=logo.svg", "logo.svg"),
        ("farm-node --gpu-targets=gfx11 --out=out", "out/commands.txt"),
        ("farm-node --gpu-targets=gfx11 --out=out", "out/ck-amd-clang++"),
    ],
)
def test_a_refusal_touches_nothing(tmp_path, capsys, command, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("/usr/bin/g++\n")
    before = snapshot(tmp_path)
    assert cli.main([*command.split(), *SMALL]) == 2
    assert name.partition("/")[0] in capsys.readouterr().err
    assert snapshot(tmp_path) == before


def test_a_build_folder_that_another_project_has_taken_over(tmp_path, capsys):
    (tmp_path / "buildcfg.lock").touch()
    (tmp_path / "CMakeCache.txt").write_text("CMAKE_HOME_DIRECTORY:INTERNAL=/their/sources\n")
    before = snapshot(tmp_path)
    assert cli.main(["build", *SMALL, "--build-dir=."]) == 2
    assert "another CMake build, of /their/sources" in capsys.readouterr().err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("plan --html=page", "page"),
        ("plan --svg=picture", "picture"),
        ("farm-node --out=.", "commands.txt"),
    ],
)
def test_a_command_replaces_its_own_file(tmp_path, command, name):
    texts = set()
    for target in ("gfx11", "cpu"):
        assert cli.main([*command.split(), *SMALL, f"--gpu-targets={target}"]) == 0
        texts.add((tmp_path / name).read_text())
    assert len(texts) == 2


def test_calibrate_replaces_figures(tmp_path, monkeypatch):
    figures = tmp_path / "figures.json"
    figures.write_bytes((ROOT / "buildcfg/selection/cost/figures.json").read_bytes())
    monkeypatch.setattr("buildcfg.build.calibration.measuring.measure_figures", lambda *_: "new")
    assert cli.main(["calibrate", "--out=figures.json"]) == 0
    assert figures.read_text() == "new"


def test_sources_in_a_folder_that_cmake_cannot_use_are_refused(tmp_path):
    log = Checkout(tmp_path / "a;b").build(*SMALL, "--build-dir", tmp_path / "out", status=2).log
    assert "cannot build sources whose path holds ';'" in log
    assert not (tmp_path / "out").exists()


def shipped(checkout):
    script = "import json, buildcfg.build.shipped_files as s; print(json.dumps([*s.own_files()]))"
    return set(json.loads(run(sys.executable, "-c", script, cwd=checkout.root).stdout))


def plant(checkout, *names):
    for name in names:
        (checkout.root / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout.root / name).write_text("")


def test_only_the_product_s_own_files_ship(checkout):
    clean = shipped(checkout)
    plant(checkout, "include/ck/secrets.env", "library/key.pem", "buildcfg/credentials.json")
    plant(checkout, "library/out/CMakeCache.txt", "library/out/unit.cpp", "include/.hidden/a.h")
    assert shipped(checkout) == clean
    commit(checkout.root)
    plant(checkout, "include/ck/draft.hpp", "buildcfg/scratch.py", "library/private.toml")
    assert shipped(checkout) == clean


def test_a_new_file_ships_once_the_product_uses_it(checkout):
    commit(checkout.root)
    clean = shipped(checkout)
    new = {"library/ops/mine/cpu.hpp", "include/ck/core/deeper.hpp", "buildcfg/base/extra.py"}
    new |= {"library/ops/mine/op.toml"}
    plant(checkout, *new)
    (checkout.root / "library/ops/mine/cpu.hpp").write_text('#include "ck/core/deeper.hpp"')
    with (checkout.root / "buildcfg/base/limits.py").open("a") as module:
        module.write("from buildcfg.base import extra\n")
    assert shipped(checkout) == clean | new


def test_every_committed_file_is_of_a_kind_that_ships():
    """Else add its kind to [tool.buildcfg] in pyproject.toml."""
    if (ROOT / ".git").exists():
        names = run("git", "ls-files", "-z", cwd=ROOT).stdout.split("\0")
    else:
        names = (ROOT / "FILES").read_text().splitlines() if (ROOT / "FILES").exists() else []
    names = {n for n in names if (ROOT / n).is_file() and not n.startswith((".ci/", ".github/"))}
    assert names - own_files(sdist=True).keys() == set()
    product = {n for n in names if n.startswith(("buildcfg/", "cmake/", "include/", "library/"))}
    assert product - own_files().keys() == set()

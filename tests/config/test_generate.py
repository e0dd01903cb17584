"""The generated tree: what it holds, and how it is written."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from buildcfg import InputError
from buildcfg.base.files import LEDGER, write_file, write_tree
from buildcfg.base.version import commit
from buildcfg.outputs.emit import headers
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.tree import generated_files, pack_files
from tests.config.support import KERNELS, ROOT, plan_of


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_a_second_run_writes_nothing_and_a_commit_changes_one_file():
    plan = plan_of(gpu_targets="cpu,gfx11")
    write_tree(Path("out"), generated_files(plan, "aaaaaaa"))
    assert write_tree(Path("out"), generated_files(plan, "aaaaaaa")).written == ()
    changes = write_tree(Path("out"), generated_files(plan, "bbbbbbb"))
    assert changes.written == ("include/ck/version.h",)


def test_a_unit_that_stays_is_not_rewritten():
    write_tree(Path("out"), generated_files(plan_of(dtypes="fp16", ops="gemm"), "c"))
    files = generated_files(plan_of(dtypes="fp16,bf16", ops="gemm", gpu_targets="cpu"), "c")
    written = write_tree(Path("out"), files).written
    assert [name for name in written if name.endswith(".cpp")] == ["units/cpu/gemm_bf16.cpp"]


def test_only_files_that_it_wrote_are_removed(cli, write):
    cli("generate", "--out", "out", "--gpu-targets", "cpu,gfx11,gfx942")
    write("mine", "out/units/gfx942/notes.cpp")
    assert cli("generate", "--out", "out", "--dtypes", "fp16").status == 0
    cli("generate", "--out", "clean", "--dtypes", "fp16")
    assert contents("out") == contents("clean") | {"units/gfx942/notes.cpp": b"mine"}
    assert not Path("out/units/gfx11-generic").exists()


def test_a_file_that_it_did_not_write_is_not_overwritten(cli, write):
    write("mine", "out/include/ck/config.h")
    result = cli("generate", "--out", "out")
    assert result.status == 2
    assert "include/ck/config.h" in result.err
    assert contents("out") == {"include/ck/config.h": b"mine"}


def test_nothing_outside_the_folder_is_touched(write, tmp_path):
    victim = write("mine", "elsewhere/file")
    write(
        json.dumps({"files": ["../elsewhere/file", str(victim.resolve()), "link/file"]}),
        f"out/{LEDGER}",
    )
    Path("out/link").symlink_to(tmp_path / "elsewhere")
    assert write_tree(Path("out"), {"a": ""}).removed == ()
    for name in ("../elsewhere/new", "link/new"):
        with pytest.raises(InputError, match="outside the output folder"):
            write_tree(Path("out"), {name: ""})
    assert contents("elsewhere") == {"file": b"mine"}


def test_a_named_file_keeps_its_link_and_mode(write):
    real = write("old", "shared/ck.lock")
    real.chmod(0o640)
    Path("ck.lock").symlink_to(real)
    write_file(Path("ck.lock"), "new")
    assert Path("ck.lock").is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)


def test_a_link_in_the_tree_is_not_followed(write):
    mine = write("mine", "elsewhere")
    write_tree(Path("out"), {"file": "old"})
    for name in ("file", LEDGER):
        Path("out", name).rename(name)
        Path("out", name).symlink_to(mine.resolve() if name == "file" else Path(name).resolve())
    ledger = Path(LEDGER).read_text()
    write_tree(Path("out"), {"file": "new", "more": ""})
    assert (mine.read_text(), Path(LEDGER).read_text()) == ("mine", ledger)
    assert Path("out/file").read_text() == "new"


def test_a_failed_write_keeps_the_old_file(write, monkeypatch):
    def fill_the_disk(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    path = write("old", "out/file")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="out/file"):
        write_file(path, "newer")
    assert contents("out") == {"file": b"old"}


def test_the_bytes_depend_on_neither_hash_seed_nor_folder_and_need_no_tools():
    for seed in ("1", "2"):
        Path(seed).mkdir()
        flags = ["--gpu-targets=gfx9,sm_90a", "--exclude=op=conv|softmax,dtype=int8|fp16"]
        subprocess.run(
            [
                sys.executable,
                "-m",
                "buildcfg",
                "generate",
                "--out=.",
                f"--catalog={KERNELS}",
                *flags,
            ],
            cwd=seed,
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(ROOT), "PATH": ""},
            check=True,
        )
    assert contents("1") == contents("2")
    assert not any(str(ROOT).encode() in data for data in contents("1").values())


def test_the_commit_is_never_that_of_an_outer_repository(write, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "outer"], check=True)
    assert (
        commit(tmp_path) == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    )
    write("", "sdist/ck.toml")
    assert commit(tmp_path / "sdist") == "unknown"
    write("0123abcd\n", "sdist/COMMIT")
    assert commit(tmp_path / "sdist") == "0123abcd"
    write('"; int x;', "sdist/COMMIT")
    assert commit(tmp_path / "sdist") == "unknown"


def test_fp8_encodings_and_suffixes_are_kept_apart():
    plan = plan_of(gpu_targets="gfx942:xnack+,gfx942:xnack-,gfx950", dtypes="fp8")
    files = generated_files(plan, "c")
    assert {p["folder"]: p["fp8"] for p in json.loads(files["manifest.json"])["packs"]} == {
        "packs/gfx942-xnack-on": "fnuz",
        "packs/gfx942-xnack-off": "fnuz",
        "packs/gfx950": "ocp",
    }
    assert "#define CK_FP8_FNUZ 1" in files["units/gfx942-xnack-on/gemm_fp8.cpp"]
    assert "FNUZ" not in files["units/gfx950/gemm_fp8.cpp"]


def test_index():
    plan = plan_of(gpu_targets="gfx90a:xnack+", ops=[], include="id=gemm_fused_fp16_*xdl*relu")
    (pack,), (unit,) = plan.packs, plan.units
    name = "gemm_fused_fp16_mk_kn_xdl_any_bias_relu"
    assert index(plan, pack, {unit.id: (1234, 0xBEEF)}).splitlines() == [
        f"pack format=1 version=0.1.0 abi={plan.catalog.abi} digest={pack.digest} instances=1",
        "target name=gfx90a:xnack+ platform=amd runs_on=gfx90a generic=0 xnack=on sramecc=any "
        "fp8=none wave=64",
        f"unit id={unit.id} file=gemm_fused_fp16.hsaco bytes=1234 crc32=0000beef",
        f"instance id={name} op=gemm_fused unit={unit.id} symbol=ck_{name} kernel=gemm "
        "inputs=fp16,fp16 output=fp16 layout=mk_kn family=xdl tile=any epilogue=bias_relu "
        "threads=256",
    ]


CLIENT = """
#include <ck/config.hpp>
#include <ck/version.h>
#if !defined(CK_ENABLE_FP16) || defined(CK_ENABLE_FP32) || !CK_USE_WMMA || defined(CK_USE_XDL)
#error wrong switches
#endif
static_assert(CK_ENABLE_OP_GEMM == 1 && CK_VERSION_MAJOR >= 0);
static_assert(ck::config::built("gemm", "fp16", "gfx11-generic") && ck::config::built("softmax"));
static_assert(ck::config::built("softmax", "", "cpu") && !ck::config::built("gemm", "fp32"));
static_assert(!ck::config::built("softmax", "fp16", "gfx11-generic"));
static_assert(std::string_view(CK_CONFIG_DIGEST) == "DIGESTS");
"""


@pytest.mark.parametrize("split", [False, True])
def test_a_strict_client_sees_exactly_the_built_set(split, write):
    plan = plan_of(gpu_targets="cpu,gfx11", dtypes="fp16", exclude="op=softmax,target=gfx11")
    files = generated_files(plan, "c")
    if split:
        files["include/ck/config.h"] = headers.split_config_h()
        # One pack beside the core, and one that is found through the include path.
        for pack, site in zip(plan.packs, ("site", "other"), strict=True):
            write_tree(Path(site, headers.pack_package(pack.target)), pack_files(plan, pack))
    write_tree(Path("site/ck_kernels"), files)
    write(CLIENT.replace("DIGESTS", "".join(f"{p.digest}," for p in plan.packs)), "client.cpp")
    write("#include <ck/config.h>\nconst char* digest = CK_CONFIG_DIGEST;\n", "client.c")
    flags = [
        "-fsyntax-only",
        "-Wall",
        "-Wextra",
        "-Wundef",
        "-Werror",
        "-Isite/ck_kernels/include",
        "-Iother",
    ]
    for language in (["-std=c++17", "client.cpp"], ["-xc", "-std=c99", "client.c"]):
        result = subprocess.run(["c++", *flags, *language], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")

"""Every command that needs no binaries, on a scanned catalog."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

from buildcfg.inputs.targets import TARGETS
from tests.foreign.trees import FILES, scan, scanned_project, selected

NAVI = ["--dtypes", "fp16,bf16", "--gpu-targets", "gfx11"]
TWO_GPUS = ["--gpu-targets", "gfx942,gfx1100"]
NO_INT8_GRADIENTS = ["--exclude", "op=conv_bwd,dtype=int8"]


@pytest.fixture(autouse=True)
def project(run):
    scanned_project(run)


def pairs(run, *flags):
    lines = (line.split("\t") for line in run("sources", *flags).out.splitlines())
    return [(source, target) for source, targets in lines for target in targets.split(",")]


def test_half_precision_on_gfx11(run):
    products = {"gemm_wmma", "gemm_dl", "gemm_dpp", "data_fp16", "weight_bf16"}
    assert selected(run, *NAVI) == {*products, "reduce_bf16", "untyped"}


def test_reports_need_no_target_and_file_lists_do(run):
    run("init", "--catalog", "catalog.toml", "--dtypes", "fp16", "--out", "mine.toml")
    assert "\n# gpu_targets = " in Path("mine.toml").read_text()
    flags = ["--config", "mine.toml"]
    listed = run("list", "instances", *flags)
    assert "no targets are named" in listed.err
    assert listed.out == run("list", "instances", *flags, *TWO_GPUS).out
    for command in (["plan"], ["check"], ["explain", "dtype=int8"]):
        run(*command, *flags)
    assert "pass --gpu-targets" in run("sources", *flags, status=2).err


def test_a_rule_removes_int8_gradients_and_nothing_else(run):
    assert selected(run, *TWO_GPUS) == set(FILES)
    kept = selected(run, *TWO_GPUS, *NO_INT8_GRADIENTS)
    assert set(FILES) - kept == {"data_int8", "weight_int8"}
    left_out = run("sources", "--left-out", *TWO_GPUS, *NO_INT8_GRADIENTS).out
    assert left_out.split() == [FILES["data_int8"], FILES["weight_int8"]]


def test_a_file_without_a_family_runs_on_every_amd_gpu(run):
    amd = [name for name, target in TARGETS.items() if target.platform == "amd"]
    found = set(pairs(run, "--gpu-targets", ",".join(amd)))
    for key in ("pool_fp8", "pool_int8", "reduce_fp32", "untyped"):
        assert {(FILES[key], target) for target in amd} <= found
    assert "ends with no instance" in run("plan", "--gpu-targets", "sm_80", status=2).err


def test_plan(run):
    manifest = json.loads(run("plan", "--json", *TWO_GPUS).out)
    assert {(i["source"], i["target"]) for i in manifest["instances"]} == set(pairs(run, *TWO_GPUS))
    assert "grouped_conv2d_bwd_weight" in run("plan", "--html", "plan.html", *NAVI).out
    assert "grouped_conv2d_bwd_weight" in Path("plan.html").read_text()


def test_plan_warns_of_files_that_the_macros_do_not_hide(run):
    flags = ["--gpu-targets", "gfx11", *NO_INT8_GRADIENTS]
    assert "may still call" not in run("plan", *flags).err  # nothing says what the headers test
    scan(run, rules='guards = ["dtype", "family"]')
    assert "may still call" not in run("plan", *NAVI).err
    (warning,) = [line for line in run("plan", *flags).err.splitlines() if "may still call" in line]
    assert warning.startswith("warning: ")
    assert FILES["weight_int8"] in warning
    # The xdl gradient is left out too, but CK_USE_XDL hides it.
    assert run("list", "unguarded", *flags).out.split() == [FILES["weight_int8"]]

    scan(run, rules='[macros]\nINT8_GRADIENTS = { op = "conv_bwd", dtype = "int8" }')
    assert "may still call" not in run("plan", *flags).err
    for given, defined in ((flags, False), (flags[:2], True)):
        run("generate", "--out", "out", *given)
        assert (
            "#define INT8_GRADIENTS 1" in Path("out/include/ck/config.h").read_text()
        ) == defined


def test_explain(run):
    output = run("explain", "op=conv_bwd,dtype=int8", *TWO_GPUS, *NO_INT8_GRADIENTS).out
    assert "`exclude op=conv_bwd,dtype=int8` removes it" in " ".join(output.split())
    assert "cannot run xdl" in run("explain", "family=xdl", *NAVI).out


def test_a_file_stands_for_its_instance(run):
    file = FILES["gemm_wmma"]
    assert selected(run, *NAVI) - selected(run, *NAVI, "--exclude", f"id={file}") == {"gemm_wmma"}
    assert "family=wmma" in run("explain", file, *NAVI, "--exclude", "family=wmma").out


def test_diff(run):
    for name, dtypes in (("a.toml", "fp16"), ("b.toml", "bf16")):
        Path(name).write_text(
            f'catalog = "catalog.toml"\ndtypes = "{dtypes}"\ngpu_targets = "gfx11"'
        )
    output = run("diff", "a.toml", "b.toml").out
    assert "reduce" in output
    assert "conv1d_bwd_data" in output
    assert "transpose" not in output


def test_lock(run):
    run("lock", *NAVI)
    run("lock", "--check", *NAVI)
    run("sources", "--locked", *NAVI)
    Path("tree/gemm/k_gemm_wmma_bf16_mk_kn.cpp").touch()
    scan(run)
    assert "k_gemm_wmma_bf16_mk_kn" in run("lock", "--check", *NAVI, status=1).err
    assert run("sources", "--locked", *NAVI, status=1).out == ""


def test_headers_and_lists(run):
    scan(run, rules='macro_prefix = "MY"')
    run("generate", "--out", "out", *NAVI)
    header = Path("out/include/my/config.h").read_text()
    for name in ("ENABLE_FP16", "ENABLE_BF16", "USE_WMMA", "USE_DPP", "ENABLE_OP_REDUCE"):
        assert f"#define MY_{name} 1" in header
    for name in ("ENABLE_FP32", "ENABLE_INT8", "USE_XDL", "CK_"):
        assert name not in header
    kept, _, left_out = Path("out/instances.cmake").read_text().partition("CK_LEFT_OUT_SOURCES")
    assert {key for key, source in FILES.items() if source in kept} == selected(run, *NAVI)
    assert FILES["gemm_xdl"] in left_out


def test_lists_of_names(run):
    assert "conv_bwd" in run("list", "groups").out
    assert "mean_pool2d_bwd" in run("list", "ops").out
    assert "dpp" in run("list", "families").out


@pytest.mark.parametrize("shards", [[], ["--shards", "3"]])
@pytest.mark.parametrize("by_flag", [False, True])
def test_the_jobs_of_a_matrix_make_up_the_plan(run, shards, by_flag):
    flags = [*TWO_GPUS, *NO_INT8_GRADIENTS]
    if by_flag:
        Path("ck.toml").unlink()
        flags += ["--catalog", "catalog.toml"]
    jobs = json.loads(run("matrix", *flags, *shards).out)["include"]
    parts = [pairs(run, *shlex.split(job["args"])) for job in jobs]
    assert len(parts) == (3 if shards else 2)
    assert sorted(pair for part in parts for pair in part) == pairs(run, *flags)
    if shards:
        files = [source for part in parts for source in {source for source, _ in part}]
        assert len(files) == len(set(files))
        assert max(map(len, parts)) - min(map(len, parts)) <= 2  # one file's two targets


def test_a_gitlab_pipeline_builds_the_project_with_cmake(run):
    pipeline = yaml.safe_load(run("matrix", "--format", "gitlab", *TWO_GPUS).out)
    script = " ".join(pipeline["build-gfx942"]["script"])
    assert "-DBUILDCFG_ARGS=" in script
    assert "nox" not in script


def test_each_kind_of_catalog_has_its_command(run):
    assert "catalog" in run("build", *NAVI, status=2).err
    Path("ck.toml").unlink()
    assert "no catalog of source files" in run("sources", status=2).err

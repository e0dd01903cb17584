"""A missing kernel gets the right reason, and a command that adds it and keeps the rest."""

import json
import pickle
import shlex

import numpy as np
import pytest

import ck_kernels
from buildcfg import cli
from buildcfg.inputs.targets import TARGETS
from ck_kernels import _not_built
from tests.loader.installs import install, run


def planned(command, capsys):
    """The (id, target) pairs that a fixing command would build."""
    words = shlex.split(command)
    assert words[:2] == ["buildcfg", "build"]
    assert cli.main(["plan", "--json", *(word for word in words[2:] if word != "--split")]) == 0
    return {(row["id"], row["target"]) for row in json.loads(capsys.readouterr().out)["instances"]}


def assert_fixes(error, plan, capsys, prefix, target):
    fixed = planned(error.command, capsys)
    assert {(i.id, pack.target.name) for pack in plan.packs for i in pack.instances} <= fixed
    assert any(name.startswith(prefix) and where == target for name, where in fixed)
    assert error.command in str(error)


def error_of(site, call):
    code = f"""
        import pickle
        half, single, small = (np.ones((4, 4), each) for each in ("f2", "f4", "i1"))
        try:
            {call}
        except ck.NotBuiltError as error:
            print(pickle.dumps(error).hex())
    """
    return pickle.loads(bytes.fromhex(run(site, code)))


@pytest.mark.parametrize(
    ("selection", "call", "named", "prefix"),
    [
        ({"dtypes": "fp16"}, "ck.gemm(single, single)", "fp32 is not in dtypes", "gemm_fp32"),
        ({"ops": "gemm"}, "ck.softmax(half)", "not in ops", "softmax_fp16"),
        ({"ops": "gemm"}, "ck.attention(half, half, half)", "not in ops", "attention_fp16"),
        ({"layouts": "mk_kn"}, "ck.gemm(half, half.T)", "layouts", "gemm_fp16_mk_nk"),
        (
            {"exclude": "op=conv_bwd,dtype=int8"},
            "ck.conv_bwd_data(small[None], small[..., None], (1, 4, 4))",
            "conv_bwd",
            "conv1d_bwd_data_int8",
        ),
        (
            {"ops": "gemm"},
            "ck.gemm_add_add_layernorm(half, half, half, half)",
            "gemm_add_add_layernorm",
            "normalize_fp16",
        ),
    ],
)
def test_left_out(tmp_path, cpu_root, capsys, selection, call, named, prefix):
    plan = install(tmp_path, cpu_root, gpu_targets="cpu,gfx11", **selection)
    error = error_of(tmp_path, call)
    assert error.reason == "left_out"
    assert named in str(error).partition("\n")[0]
    assert "--split" not in error.command
    assert_fixes(error, plan, capsys, prefix, "cpu")


def test_a_pinned_instance_that_was_left_out(ck, tmp_path, cpu_root, capsys):
    *_, name = (i.id for i in ck.instances("gemm") if i.id.startswith("gemm_fp16_mk_kn"))
    plan = install(tmp_path, cpu_root, ops="gemm", exclude=f"id={name}")
    assert_fixes(
        error_of(tmp_path, f"ck.gemm(half, half, instance={name!r})"), plan, capsys, name, "cpu"
    )


@pytest.mark.parametrize("split", [False, True])
def test_no_pack_and_the_kernel_left_out_too(tmp_path, cpu_root, capsys, split):
    plan = install(tmp_path, cpu_root, gpu_targets="gfx11", dtypes="fp16", split=split)
    error = error_of(tmp_path, "ck.gemm(single, single)")
    assert error.reason == "no_pack"
    assert "the pack for cpu is not installed" in str(error)
    assert ("--split" in error.command) == split
    assert_fixes(error, plan, capsys, "gemm_fp32", "cpu")


def test_a_pinned_name_that_is_no_id(ck):
    with pytest.raises(ck.NotBuiltError, match='did you mean "gemm_fp64_mk_kn') as caught:
        ck.gemm(np.ones((2, 2)), np.ones((2, 2)), instance="gem_fp64_mk_kn_simd")
    assert caught.value.command is None


def test_a_kernel_that_the_library_lacks(ck):
    with pytest.raises(ck.NotBuiltError, match="softmax for int8 is not possible") as caught:
        ck.softmax(np.ones(4, np.int8))
    assert (caught.value.reason, caught.value.command) == ("not_possible", None)


@pytest.fixture
def gpu_error(tmp_path, cpu_root, monkeypatch):
    """The error for a gemm on a GPU, from what the runtime would report. Also gives the plan."""

    def make(target, architecture, dtype, *, pack_runs):
        plan = install(tmp_path, cpu_root, gpu_targets=target, dtypes="fp16", ops="gemm")
        monkeypatch.setenv("CK_KERNELS_ROOT", str(tmp_path / "ck_kernels"))
        folder = str(tmp_path / "ck_kernels" / plan.packs[0].folder)
        kernel = ("gemm", f"{dtype},{dtype}", "fp16", "mk_kn", "none", "")
        wanted = _not_built.Wanted("", *kernel, architecture, target, folder)
        error = _not_built.no_kernel(wanted) if pack_runs else _not_built.no_pack(wanted, [folder])
        assert isinstance(error, ck_kernels.NotBuiltError)
        return error, plan

    return make


@pytest.mark.parametrize(
    ("target", "architecture", "dtype", "pack_runs", "wanted"),
    [
        ("gfx942", "gfx1201", "fp16", False, "gfx1201"),
        ("gfx11-generic", "gfx942:sramecc+:xnack-", "fp8", False, "gfx942"),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack-", "fp16", False, "gfx90a:xnack-"),
        ("gfx942", "sm_90", "fp16", False, "sm_90a"),
        ("sm_80", "sm_90", "fp8", True, "sm_90a"),
        ("gfx9-4-generic", "gfx950:sramecc+:xnack-", "fp8", True, "gfx950"),
    ],
)
def test_a_gpu_without_its_pack(gpu_error, capsys, target, architecture, dtype, pack_runs, wanted):
    error, plan = gpu_error(target, architecture, dtype, pack_runs=pack_runs)
    assert error.reason == "no_pack"
    assert_fixes(error, plan, capsys, f"gemm_{dtype}", wanted)


@pytest.mark.parametrize(
    ("target", "architecture", "dtype", "pack_runs"),
    [
        ("gfx11-generic", "gfx1100", "fp8", True),
        ("gfx1030", "gfx1100", "fp8", False),
        ("sm_80", "sm_70", "fp16", False),
        ("sm_80", "sm_88", "fp16", False),
        ("gfx942", "gfx803", "fp16", False),
        ("gfx11-generic", "gfx1170", "fp16", False),
    ],
)
def test_not_possible_on_this_gpu(gpu_error, target, architecture, dtype, pack_runs):
    error, _ = gpu_error(target, architecture, dtype, pack_runs=pack_runs)
    assert (error.reason, error.command) == ("not_possible", None)
    assert f"not possible on this GPU ({architecture})" in str(error)


SELECTIONS = [
    {"gpu_targets": "cpu", "dtypes": "fp16,fp8", "ops": "gemm", "families": "simd"},
    {"gpu_targets": "gfx11", "dtypes": "fp16", "families": "wmma", "layouts": "mk_nk"},
    {"gpu_targets": "gfx11,cpu", "exclude": ["target=gfx942", "op=softmax,target=gfx11"]},
    {"gpu_targets": "sm_80", "dtypes": "fp16", "exclude": ["family=wgmma", "dtype=fp8"]},
    {"gpu_targets": "gfx1100", "ops": "softmax", "include": "op=gemm,target=gfx1100"},
    {"gpu_targets": "gfx1100", "ops": "gemm", "exclude": "op=normalize"},
]
# The fields of Wanted, the composed op, the prefix of the id, and the chips that can have it.
KERNELS = [
    ("gemm fp16,fp16 fp16 mk_kn none ", "", "gemm_fp16_mk_kn", "gfx1100 gfx942 sm_90"),
    ("gemm fp8,fp8 fp16 mk_nk none ", "", "gemm_fp8_", "gfx942 sm_90"),
    ("softmax fp32 fp32   ", "", "softmax_fp32", "gfx1100 gfx942 sm_90"),
    ("softmax int8 int8   ", "", "", ""),
    ("softmax fp32 fp32   softmax_fp32_unheard_of", "", "", ""),
    ("softmax fp32 fp32   softmax_fp32_dl_any", "", "softmax_fp32_dl_any", "gfx1100 gfx942 sm_90"),
    (
        "gemm_bias_add_reduce bf16,bf16 bf16 mk_kn add_add ",
        "gemm_add_add_layernorm",
        "normalize_bf16",
        "gfx1100 gfx942 sm_90",
    ),
]


@pytest.mark.parametrize("selection", [None, *SELECTIONS], ids=str)
def test_every_command_works_and_ends_its_error(tmp_path, cpu_root, capsys, selection):
    plan = install(tmp_path, cpu_root, **selection) if selection else None
    folders = {p: str(tmp_path / "ck_kernels" / p.folder) for p in (plan.packs if plan else ())}
    for chip in ("gfx803", "gfx1100", "gfx942", "sm_90"):
        own = next((pack for pack in folders if chip in pack.target.runs_on), None)
        for fields, composed, prefix, able in KERNELS:
            if own and prefix and any(each.id.startswith(prefix) for each in own.instances):
                continue
            place = (own.target.name, folders[own]) if own else ("", "")
            wanted = _not_built.Wanted("", *fields.split(" "), chip, *place, composed)
            if own:
                error = _not_built.no_kernel(wanted)
            else:
                error = _not_built.no_pack(wanted, list(folders.values()))
            assert (error.reason != "not_possible") == (chip in able.split()), error
            if error.command:
                fixed = planned(error.command, capsys)
                assert {(i.id, p.target.name) for p in folders for i in p.instances} <= fixed
                targets = {target for name, target in fixed if name.startswith(prefix)}
                assert any(chip in TARGETS[target].runs_on for target in targets), error

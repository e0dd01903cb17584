"""Further axes, in a catalog of source files and in one of templates."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import tomli

from buildcfg import InputError
from buildcfg.selection.flags import arguments
from tests.config.support import HERE, built, keywords, pairs, plan_of

ATTENTION = HERE / "catalogs" / "attention.toml"
HEAD = 'gpu_targets = "sm_80"\nops = "flash"\n'


def files(*path, ops="flash", gpu_targets="sm_80", **flags):
    plan = plan_of(*path, catalog=ATTENTION, ops=ops, gpu_targets=gpu_targets, **flags)
    return built(plan, "id")


@pytest.mark.parametrize(
    "axis",
    [
        "hdim=32,128",
        "HDIM = 128 32",
        "hdim=32;128",
        "all;hdim=[32, 128]",
        ["hdim=32", "hdim=128"],
        {"hdim": [32, "128"]},
        "hdim=*2*",
    ],
)
def test_a_list_narrows_only_the_files_that_have_the_axis(axis):
    assert files(axis=axis) == {"fwd_32", "fwd_128", "combine"}


def test_a_list_needs_every_value_of_a_file_and_a_rule_any():
    assert files(ops="vector", axis="type=q4_0") == {"vec_q4_q4"}
    assert len(files(ops="vector", axis="type=q4_0,q8_0")) == 3
    assert files(ops="vector", exclude="type=q4_0") == {"vec_q8_q8"}
    assert files(exclude="tags=bwd|causal;hdim=32") == {"fwd_64", "fwd_128", "combine"}
    assert files(axis="hdim=32", include="hdim=64,tag=bwd") == {"fwd_32", "bwd_64", "combine"}


@pytest.mark.parametrize(("value", "kept"), [("none", "q4_q4"), ("all", "q4_q8"), ("4x4", "q8_q8")])
def test_any_word_may_be_a_value(value, kept):
    assert files(ops="vector", axis=f"mask={value}") == {f"vec_{kept}"}


def test_a_file_is_built_only_for_its_own_targets(cli):
    plan = plan_of(catalog=ATTENTION, gpu_targets="sm_80,sm_90a")
    assert {target for target, name in pairs(plan) if name == "fwd_128_hopper"} == {"sm_90a"}
    out = cli("explain", "fwd_128_hopper", "--gpu-targets=sm_80", catalog=ATTENTION).out
    assert "the catalog lists it only for sm_90a" in out


def test_quantized_types_may_be_data_types():
    assert files(ops="matmul", dtypes="Q4_0,q2_k") == {"mmq_q4_0", "mmq_q2_k"}


def test_a_kept_data_type_needs_no_listing(write):
    flags = {"gpu_targets": "sm_80", "dtypes": "q4_0"}
    catalog = write('kept_dtypes = ["bf16"]\n' + ATTENTION.read_text(), "catalog.toml")
    assert plan_of(catalog=catalog, **flags).dtypes == ("bf16", "q4_0")
    assert plan_of(catalog=catalog, exclude="dtype=bf16", **flags).dtypes == ("q4_0",)


def test_a_later_source_replaces_one_axis_and_keeps_the_others(write):
    path = write(
        HEAD + '[axes]\nHdim = [64, 128]\ntag = "fwd"\n[presets.small]\naxes = { hdim = 32 }\n'
    )
    assert files(path) == {"fwd_64", "fwd_128", "combine"}
    assert files(path, preset="small") == {"fwd_32", "combine"}
    assert files(path, preset="small", axis="hdim=64", no_rules=True) == {"fwd_64", "combine"}
    assert files(path, axis="all") == files()
    assert files(path, axis="hdim=none") == {"combine"}


def test_a_parameter_of_a_whole_row_is_matched_by_rules_and_not_narrowed():
    plan = plan_of(axis="epilogue=bias")
    assert built(plan, "variant", op="gemm_fused") == {(("epilogue", "bias"),)}
    assert plan.ops == plan_of().ops
    assert "gemm" not in plan_of(exclude="epilogue=none").ops


def test_our_own_catalog_has_tiles_and_epilogues():
    flags = {"catalog": None, "gpu_targets": "gfx942", "ops": "gemm_multi_d"}
    plan = plan_of(**flags, axis=["tile=128x128", "epilogue=bias,bilinear"])
    of_attention = {"head_dim": (), "mask": ()}
    assert plan.axes == {"epilogue": ("bias", "bilinear"), "tile": ("128x128",), **of_attention}


@pytest.mark.parametrize("axis", ["hdim=64,128", "hdim=[]", "mask=none", None])
def test_the_flags_of_a_plan_give_it_again_beside_another_file(write, axis):
    plan = plan_of(catalog=ATTENTION, gpu_targets="sm_80", axis=axis, exclude="tag=bwd,hdim=64")
    other = write("[axes]\nhdim = 32\ntype = 'q8_0'\n")
    assert plan_of(other, catalog=ATTENTION, **keywords(arguments(plan))).digest == plan.digest


def test_explain_gives_the_edit_that_brings_a_file_back(cli, write):
    write(HEAD + "[axes]\nhdim = [64]\n")
    out = cli("explain", "flash", "32", catalog=ATTENTION).out
    assert "LEFT OUT: 1 instance for sm_80\n  fwd_32.cu" in out
    assert "because 32 is not in axes.hdim = [64] (ck.toml:4)" in out
    assert "to change that: add 32 to axes.hdim at ck.toml:4" in out
    advice = re.search(r"--exclude (\S+),", cli("explain", "bwd", catalog=ATTENTION).out)
    assert files("ck.toml") - files("ck.toml", exclude=shlex.split(advice[1])) == {"bwd_64"}


def test_the_reports_show_the_axes(cli, write):
    write(HEAD + "[axes]\nhdim = [128, 64]\n")
    write(HEAD + "[axes]\nhdim = [32, 64]\n", "b.toml")
    out = cli("plan", "--html", "plan.html", catalog=ATTENTION).out
    assert re.search(r"axes.hdim +64 128 +from ck.toml:4", out)
    assert "hdim left out: 32\n" in out
    assert '"out">32 (0/1)</span> <span class="kept">64 (3/3)<' in Path("plan.html").read_text()
    manifest = json.loads(cli("plan", "--json", catalog=ATTENTION).out)
    assert manifest["axes"]["hdim"] == [64, 128]
    (causal,) = (i for i in manifest["instances"] if i["id"] == "fwd_64_causal")
    assert causal["axes"] == {"hdim": [64], "tag": ["causal", "fwd"]}
    assert (
        "hdim gained: 32\nhdim lost: 128" in cli("diff", "ck.toml", "b.toml", catalog=ATTENTION).out
    )
    changes = json.loads(cli("diff", "ck.toml", "b.toml", "--json", catalog=ATTENTION).out)
    assert (changes["axes_gained"], changes["axes_lost"]) == ({"hdim": [32]}, {"hdim": [128]})
    assert cli("list", "axes", catalog=ATTENTION).out.startswith("hdim  32 64 128\nmask  4x4 all")


def test_init_writes_the_axes_and_the_schema_takes_them(cli):
    flags = ["--gpu-targets=sm_80", "--axis=hdim=64,128", "--exclude=tag=bwd,hdim=64"]
    assert cli("init", *flags, catalog=ATTENTION).status == 0
    written = tomli.loads(Path("ck.toml").read_text())
    assert written["axes"] == {"hdim": [64, 128]}
    assert files("ck.toml") == {"fwd_64", "fwd_64_causal", "fwd_128", "combine"}
    schema = json.loads(cli("schema", catalog=ATTENTION).out)
    jsonschema.validate(written, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"axes": {"hdim": [True]}}, schema)


def test_a_listed_value_that_builds_nothing_gets_a_note():
    plan = plan_of(catalog=ATTENTION, gpu_targets="sm_80", axis="hdim=32,64", exclude="tag=fwd")
    assert plan.notes == ("nothing is built for hdim 32, though it is listed (--axis)",)


@pytest.mark.parametrize(
    ("text", "flag", "message"),
    [
        ("[axes]\nhdmi = 64", None, r'2:1: error: unknown axis "hdmi"(?s:.*)did you mean "hdim"'),
        ("[axes]\nhdim = [64, 96]", None, r'2:13: error: unknown hdim "96"(?s:.*)32, 64, 128'),
        ("[axes]\nhdim = true", None, "expected a name, not true"),
        ("[axes]\ndtypes = 'bf16'", None, r'"dtypes" is below \[axes\]'),
        ("[axes]\ndtype = 'bf16'", None, "a list of its own: dtypes"),
        ("[axis]\nhdim = 64", None, 'did you mean "axes"'),
        ("axes = 'hdim=64'", None, r"write the header \[axes\]"),
        ("[[exclude]]\naxes = { hdim = 64 }", None, "write each axis as a key of its own"),
        ("[[exclude]]\nhdmi = 64", None, r'unknown key "hdmi"(?s:.*)did you mean "hdim"'),
        ("[[exclude]]\ntag = []", None, "the rule's tag is empty"),
        ("[presets.p.axes]\nhdim = 7", None, 'unknown hdim "7"'),
        ("", "hdim", '"hdim" is not NAME=LIST'),
        ("", "hdim=", "the axis hdim is given no value"),
        ("", "tag=-bwd", "a list cannot take a name away"),
    ],
)
def test_bad_configurations(write, text, flag, message):
    with pytest.raises(InputError, match=message) as caught:
        files(write(text), axis=flag)
    assert len(caught.value.problems) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("axes = { target = 1 }", '"target" cannot be the name of an axis'),
        ("axes = { hdim = 1.5 }", '"1.5" is not a value of an axis'),
        ('tags = ["a,b"]', '"a,b" is not a value of an axis'),
        ("targets = []", 'the targets of "a.cu" are empty'),
        ('targets = ["sm_8o"]', "sm_8o"),
    ],
)
def test_bad_rows(write, row, message):
    path = write(f'[op.a]\ninstances = [{{ source = "a.cu", {row} }}]', "catalog.toml")
    with pytest.raises(InputError, match=f"catalog.toml:2:.*{message}"):
        plan_of(catalog=path)

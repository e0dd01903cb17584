"""Where values come from, and the ways in which people type them."""

import codecs

import pydantic
import pytest

import buildcfg
from buildcfg.inputs.config.model import ConfigFile
from buildcfg.outputs.emit.tree import generated_files
from tests.config.support import KERNELS, ROOT, built, config_of, plan_of

CLEAN = """\
dtypes = ["fp16", "int8"]  # précision
gpu_targets = ["gfx942", "sm_80"]

[[exclude]]
op = "conv_bwd"
dtype = "int8"
"""
RULE = CLEAN[CLEAN.index("[[") :]

VARIANTS = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "code page": CLEAN.encode("cp1252"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "upper case": CLEAN.upper(),
    "dashed key": CLEAN.replace("gpu_targets", "gpu-targets"),
    "single brackets": CLEAN.replace("[[exclude]]", "[exclude]"),
    "stray spaces and quotes": CLEAN.replace('"fp16"', "\" 'fp16' \"").replace("op =", '" op " ='),
    "one string": 'dtypes = "int8;fp16;"\ngpu_targets = "sm_80 gfx942"\n' + RULE,
    "other names": 'dtypes = ["torch.float16", "half", "i8"]\ngpu_targets = ["MI300X", 8.0]\n'
    + RULE,
    "inline rule": CLEAN.replace(RULE, 'exclude = [{ dtype = ["np.int8"], op = "conv-bwd" }]'),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_bytes(name, write):
    clean = plan_of(write(CLEAN, "clean.toml"))
    assert built(clean, "inputs", op="conv_bwd_data") == {("fp16", "fp16")}
    assert generated_files(plan_of(write(VARIANTS[name])), "c") == generated_files(clean, "c")


def test_flags_give_the_same_bytes_as_the_file(write):
    flags = {"dtypes": ["FP16,half", "float16+int8"], "gpu_targets": "8.0,gfx942,gfx942"}
    plan = plan_of(**flags, exclude=" DTYPE = int8  ops=conv_bwd ;")
    assert generated_files(plan, "c") == generated_files(plan_of(write(CLEAN)), "c")


LAYERS = """
dtypes = ["fp32"]
gpu_targets = ["gfx906"]
exclude = [{ op = "softmax" }]
budget = { wheel_size = "1 GB", build_time = "1h 30min" }

[presets.base]
dtypes = ["bf16"]
ops = ["gemm", "conv"]
exclude = [{ layout = "km_kn" }]

[presets.child]
extends = "base"
dtypes = ["fp16"]
budget = { wheel_size = "2 MiB" }
"""


@pytest.mark.parametrize(
    ("given", "value", "origin"),
    [
        ({}, "fp32", "ck.toml:2"),
        ({"preset": "base"}, "bf16", "ck.toml:8, preset base"),
        ({"environ": {"CK_PRESET": "CHILD"}}, "fp16", "ck.toml:14, preset child"),
        ({"environ": {"CK_PRESET": "child"}, "preset": "base"}, "bf16", "ck.toml:8, preset base"),
        ({"environ": {"CK_DTYPES": "int8"}, "preset": "child"}, "int8", "CK_DTYPES"),
        ({"environ": {"CK_DTYPES": "int8"}, "dtypes": "fp64"}, "fp64", "--dtypes"),
        ({"environ": {"CK_DTYPES": " ", "CK_PRESET": ""}, "dtypes": ""}, "fp32", "ck.toml:2"),
    ],
)
def test_later_sources_win(given, value, origin, write):
    setting = config_of(write(LAYERS), **given).dtypes
    assert (setting.names, str(setting.origin)) == ((value,), origin)


def test_lists_replace_and_rules_add_up(write):
    config = config_of(write(LAYERS), preset="child", exclude="family=dl;id=*bias*")
    assert config.ops.names == ("conv_bwd_data", "conv_fwd", "gemm")
    assert [*map(str, config.exclude)] == ["family=dl", "id=*bias*", "layout=km_kn", "op=softmax"]
    assert (config.budget.wheel_size, config.budget.build_time) == (2 << 20, 5400)
    config = config_of("ck.toml", preset="child", exclude="family=dl", no_rules=True)
    assert [*map(str, config.exclude)] == ["family=dl"]


@pytest.mark.parametrize(
    "name", ["GPU_TARGETS", "AMDGPU_TARGETS", "GPU_ARCHS", "PYTORCH_ROCM_ARCH"]
)
def test_other_tools_variables_are_the_last_resort(name, write):
    config = config_of(environ={name: "gfx1100;gfx942"})
    assert ([*map(str, config.targets)], config.notes) == (["gfx1100", "gfx942"], ())
    config = config_of(write(LAYERS), environ={name: "gfx803", "CK_GPU_TARGETS": ""})
    assert [*map(str, config.targets)] == ["gfx906"]
    assert config.notes == (f'{name}="gfx803" is not used: the targets come from ck.toml:3',)


def test_the_default_is_everything_for_the_cpu():
    plan = plan_of()
    assert [*map(str, plan.targets)] == ["cpu"]
    assert plan.ops == tuple(plan.catalog.ops)
    assert plan.dtypes == ("bf16", "fp16", "fp32", "fp64", "fp8", "int8")


@pytest.mark.parametrize("typed", ["[s]oftma[x]", "[softmax]", '["soft[m]ax"]'])
def test_brackets_in_a_list(typed):
    assert config_of(ops=typed).ops.names == ("softmax",)


def test_an_empty_file_gets_a_note(write):
    assert config_of(write("")).notes == ("ck.toml sets nothing, so the defaults hold",)


def test_the_catalog_is_found_from_the_file(write):
    write(KERNELS.read_text(), "project/lib/catalog.toml")
    write(KERNELS.with_name("tiles.toml").read_text(), "project/lib/tiles.toml")
    assert buildcfg.load(write('catalog = "lib"', "project/ck.toml")).catalog.name == "small"
    with pytest.raises(buildcfg.InputError, match=r"ck\.toml:1:11: error: there is no catalog"):
        buildcfg.load(write('catalog = "lib"'))
    with pytest.raises(buildcfg.InputError, match=r"ck\.toml:1:11: error: there is no catalog"):
        buildcfg.load(write('catalog = "project"'))
    assert not buildcfg.load(write('catalog = ""')).catalog.external


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("gemm", "is not a rule"),
        ("op=gemm;softmax", "is not a rule"),
        ("opp=gemm", 'did you mean "op"'),
        ("op=gemm,op=softmax", "has op twice"),
        ("target=native", 'cannot name the target "native"'),
        ("op=", "op is empty"),
        ("dtype=bf8", "no instance of the catalog has"),
        ("id=gemm_fp16_mk_kn_simd_an", 'did you mean "gemm_fp16_mk_kn_simd_any"'),
    ],
)
def test_bad_rule_flags(rule, message):
    with pytest.raises(buildcfg.InputError, match=f"(?s)^--exclude: error: .*{message}"):
        config_of(exclude=rule)


def test_the_model_is_frozen():
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        ConfigFile().dtypes = ("fp16",)


@pytest.mark.parametrize("preset", ["navi3", "mi300", "inference", "cpu", "full"])
def test_shipped_presets_resolve_with_or_without_the_file(preset):
    plan = buildcfg.resolve(buildcfg.load(ROOT / "ck.toml", preset=preset, environ={}))
    assert "gemm" in plan.ops
    assert buildcfg.resolve(buildcfg.load(preset=preset, environ={})).digest == plan.digest


def test_the_full_preset_covers_every_chip():
    from buildcfg.inputs.targets import TARGETS

    covered = {chip for t in buildcfg.load(preset="full", environ={}).targets for chip in t.runs_on}
    assert covered == {chip for target in TARGETS.values() for chip in target.runs_on}

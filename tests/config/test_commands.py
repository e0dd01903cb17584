import json
import re
from pathlib import Path

import jsonschema
import pytest
import tomli

import buildcfg
from buildcfg.cli import COMMANDS, command_parser
from tests.config.support import ROOT, plan_of


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["paln"], '"plan"'),
        (["plan", "--dtypes", "pf16"], '"fp16"'),
        (["plan", "--ops", "gemmm"], '"gemm"'),
        (["plan", "--dtype", "fp16"], '"--dtypes"'),
        (["plan", "--dtypes", "fp16", "bf16"], "join it with commas"),
        (["plan", "--config", "missing.toml"], "missing.toml: error: cannot read"),
        (["plan", "--preset", "x"], "defines no presets"),
        (["explain", "sofmax"], '"softmax"'),
        (["list", "op"], '"ops"'),
        (["generate"], "--out"),
        (["generate", "--out="], "the path is empty"),
        (["generate", "--out", __file__], "is not a folder"),
        (["plan", "--html=."], "is a folder"),
        (["init", "--out=."], "is a folder"),
        (["diff", "", ""], "names no file"),
        (["explain", " ; "], "the rule is empty"),
    ],
)
def test_bad_input_exits_with_2(arguments, hint, cli):
    result = cli(*arguments)
    assert (result.status, result.out) == (2, "")
    assert hint in result.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("flag", ["--html", "--svg"])
def test_a_report_does_not_overwrite_the_configuration(flag, cli, write):
    path = write('ops = "gemm"')
    assert cli("plan", flag, path.resolve()).status == 2
    assert path.read_text() == 'ops = "gemm"'


def test_data_goes_to_stdout_and_notes_to_stderr(cli):
    result = cli(
        "plan", "--json", "--GPU_TARGETS=gfx11", "--dtypes=fp16", "--dtypes=bf16", "--ops="
    )
    manifest = json.loads(result.out)
    assert (manifest["dtypes"], manifest["gpu_targets"]) == (["bf16", "fp16"], ["gfx11-generic"])
    assert result.err.startswith("note: generic targets")


def test_the_grid(cli, write):
    write('dtypes = ["fp16", "int8", "fp8"]\n[[exclude]]\nop = "conv_bwd"\ndtype = "int8"\n')
    out = cli("plan", "--gpu-targets", "gfx1100,gfx1101,gfx942").out
    assert re.search(r"dtypes +fp16 fp8 int8 +from ck.toml:1", out)
    assert re.search(r"gpu_targets .* from --gpu-targets", out)
    first, second = out.split("each of gfx1100, gfx1101")[1].split("gfx942 (fp8: FNUZ)")
    assert re.search(r"^op +fp16 +fp8 +int8 +mixed +time +size$", first, re.MULTILINE)
    assert re.search(r"^gemm +2 +x +2 +x ", first, re.MULTILINE)
    assert re.search(r"^gemm +2 +2 +2 +2 ", second, re.MULTILINE)
    assert re.search(r"^conv_bwd_data +2 +\. ", first, re.MULTILINE)


def test_the_largest_grid_fits_80_columns_without_colour(cli):
    out = cli("plan", "--preset", "full", catalog=None).out
    assert max(map(len, out.splitlines())) <= 80
    assert out.isascii()
    assert "\x1b" not in out


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_terminal_gets_colour_unless_it_declines(no_colour, cli, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": no_colour}.items():
        monkeypatch.setenv(name, value)
    if not no_colour:
        monkeypatch.delenv("NO_COLOR")
    assert bool(re.search(r"\x1b\[(\d;)?3\dm", cli("plan").out)) != bool(no_colour)


def test_the_page_and_the_picture_stand_alone(cli):
    cli("plan", "--dtypes=fp16", "--html=plan.html", "--svg=plan.svg")
    page, picture = Path("plan.html").read_text(), Path("plan.svg").read_text()
    assert "2 instances left out: fp32 is not in dtypes = [fp16] (--dtypes)" in page
    assert "conv_bwd_data" in picture
    assert not re.search(r"src=|href=|@import|url\((?!#)", page + picture)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "op=conv_bwd,dtype=int8",
            ["LEFT OUT: 2 instances", "remove or narrow the rule at ck.toml:4"],
        ),
        ("gemm fp32", ["fp32 is not in dtypes", 'add "fp32" to dtypes at ck.toml:1']),
        ("id=gemm_fp16_fp8_mk_kn_xdl_any", ["because fp8 is not in dtypes"]),
        (
            "gemm_fp16_mk_kn_dl_any",
            ["xdl serves the same call", "--include id=gemm_fp16_mk_kn_dl_any"],
        ),
        ("op=gemm,family=wmma", ["CANNOT RUN", "gfx942 cannot run wmma kernels"]),
        (
            "op=softmax,dtype=fp16",
            ["BUILT: 1 instance for gfx942", "--exclude op=softmax,dtype=fp16"],
        ),
        ("gemm_layernorm", ["BUILT: gemm_layernorm in fp16", "LEFT OUT: gemm_layernorm in fp32"]),
        ("target=gfx1100", ['add "gfx1100" to gpu_targets']),
        ("op=softmax,dtype=int8", ["The catalog has no instance"]),
    ],
)
def test_explain(query, expected, cli, write):
    write(
        'dtypes = "fp16 int8"\ngpu_targets = "gfx942"\n\n'
        '[[exclude]]\nop = "conv_bwd"\ndtype = "int8"'
    )
    result = cli("explain", *query.split())
    assert result.status == 0
    for text in expected:
        assert text in result.out


@pytest.mark.parametrize("typed", [["gemm fp16"], ["gemm", "dtype=fp16"], ["gemm,", "half"]])
def test_explain_takes_names_however_they_are_quoted(typed, cli):
    assert cli("explain", *typed) == cli("explain", "op=gemm,dtype=fp16")


@pytest.mark.parametrize(
    ("query", "further"),
    [
        ("conv_fwd", ""),
        ("normalize", "; exclude gemm_layernorm too, which needs it"),
        ("softmax", '; remove "softmax" from ops'),
        ("gfx1100", '; remove "gfx11-generic" from gpu_targets'),
    ],
)
def test_explain_says_what_else_an_exclude_would_need(query, further, cli):
    flags = ["--ops=softmax,conv,*norm*", "--dtypes=fp16", "--gpu-targets=cpu,gfx11"]
    assert f"the same as an [[exclude]]{further}\n" in cli("explain", query, *flags).out


def test_explain_answers_for_a_chip_with_its_generic(cli):
    out = cli("explain", "RX 7900 XTX", "softmax", "--gpu-targets=gfx11").out
    assert "--exclude op=softmax,target=gfx11-generic," in out


def test_diff(cli, write):
    write('ops = "softmax"\ndtypes = "fp16"\n[presets.wide]\ndtypes = "fp16 fp32"', "a.toml")
    write('ops = "softmax normalize"\ndtypes = "fp32"', "b.toml")
    out = cli("diff", "a.toml", "b.toml").out
    assert "- cpu  softmax fp16: 1 instance\n" in out
    assert "2 instances gained, 1 lost: 1 -> 2" in out
    assert re.search(r"wheel size .*\(\+", out)
    data = json.loads(cli("diff", "a.toml", "a.toml:wide", "--json").out)
    assert ([row["id"] for row in data["gained"]], data["lost"]) == (["softmax_fp32_simd_row"], [])
    assert data["after"]["bytes"] > data["before"]["bytes"]
    assert cli("diff", "a.toml", "a.toml").out.startswith("no difference")


def test_diff_sees_a_composed_op(cli, write):
    write('dtypes = "fp16"\n[presets.less]\nexclude = [{ op = "gemm_layernorm" }]')
    assert "- cpu  gemm_layernorm fp16: composed" in cli("diff", "ck.toml", "ck.toml:less").out
    data = json.loads(cli("diff", "ck.toml:less", "ck.toml", "--json").out)
    assert data["composed_gained"] == [{"op": "gemm_layernorm", "dtype": "fp16", "target": "cpu"}]


def test_repeated_presets_add_up(cli, write):
    write('presets.a = { dtypes = "fp32", ops = "softmax" }\npresets.b = { dtypes = "fp16" }')
    for flags in (["--preset=a", "--preset=b"], ["--preset=a,B", "--preset="]):
        manifest = json.loads(cli("plan", "--json", *flags).out)
        assert (manifest["dtypes"], manifest["ops"]) == (["fp16"], ["softmax"])


def test_lock(cli, write):
    from buildcfg.outputs.lock import require_within

    path = write('dtypes = "fp16 bf16"\ngpu_targets = "cpu gfx90a:xnack+"', "project/ck.toml")
    assert cli("lock", "--check", "--config", path).status == 1
    assert cli("lock", "--config", path).status == 0
    assert cli("lock", "--check", "--config", path).status == 0
    locked = Path("project/ck.lock").read_text()
    result = cli("lock", "--check", "--config", path, "--dtypes", "fp16")
    assert result.status == 1
    assert "- normalize_bf16_simd_row for cpu" in result.err
    assert Path("project/ck.lock").read_text() == locked

    require_within(plan_of(path, gpu_targets="cpu", dtypes="fp16"))
    with pytest.raises(buildcfg.BuildError, match=r"(?s)goes beyond.*\+ normalize_fp64_simd_row"):
        require_within(plan_of(path, dtypes="fp64"))
    for text, message in ((locked.replace("= 1", "= 2"), "format 2"), ("<<<<<<< HEAD", "TOML")):
        write(text, "project/ck.lock")
        with pytest.raises(buildcfg.InputError, match=message):
            require_within(plan_of(path))


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--ops=softmax"],
        ["--preset=navi3", "--layouts=mk_kn", "--include=op=softmax|reduce,dtype=fp64"],
    ],
)
def test_init_writes_the_selection(flags, cli):
    expected = cli("plan", "--json", "--config", ROOT / "ck.toml", *flags, catalog=None).out
    assert cli("init", *flags, catalog=None).status == 0
    assert cli("plan", "--json", catalog=None).out == expected
    assert "navi3" in cli("list", "presets", catalog=None).out


def test_init_keeps_an_existing_file(cli, write):
    path = write("# mine")
    assert cli("init").status == 2
    assert path.read_text() == "# mine"
    assert cli("init", "--force").status == 0
    assert buildcfg.load(environ={}).catalog.name == "small"


@pytest.mark.parametrize(
    ("topic", "name"),
    [
        ("ops", "conv_bwd"),
        ("dtypes", "bf8"),
        ("targets", "gfx11-generic"),
        ("layouts", "km_kn"),
        ("products", "MI300X"),
    ],
)
def test_list_works_beside_a_faulty_file(topic, name, cli, write):
    write('ops = ["gemmm"]')
    assert name in [line.split()[0] for line in cli("list", topic).out.splitlines()]


def test_list_names_the_chips_of_a_generic(cli):
    (row,) = re.findall(r"(?m)^gfx9-generic .*", cli("list", "targets").out)
    assert row.endswith(" gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c")


@pytest.mark.parametrize(
    ("flags", "file"), [([], "ck.schema.json"), (["--markdown"], "options.md")]
)
def test_the_generated_docs_are_current(flags, file, cli):
    made = cli("schema", *flags, catalog=None).out
    command = " ".join(["buildcfg schema", *flags])
    assert (ROOT / "docs" / file).read_text() == made, f"run: {command} > docs/{file}"


def test_the_schema_tells_good_from_bad(cli):
    schema = json.loads(cli("schema").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(tomli.loads((ROOT / "ck.toml").read_text()), schema)
    assert "conv_bwd" in schema["$defs"]["op"]["anyOf"][0]["enum"]
    for bad in ({"dtype": "fp16"}, {"exclude": [{"ops": "gemm"}]}, {"budget": {"wheel_size": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(bad, schema)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_every_command_and_flag(name):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert f"`{name}" in (ROOT / "docs" / "commands.md").read_text()
    flags = set(re.findall(r"(?<![\w-])--[a-z-]+", command_parser(name).format_usage()))
    assert {flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)} == set()

"""`check --trace`, `add`, and traces in other data types."""

from pathlib import Path

import pytest

from tests.trim.traces import call, kinds, tiles, wish, write

LINEAR = wish("gemm_multi_d", "fp32", "mk_nk", epilogue="bias")
MORE = [
    wish("gemm_multi_d", "fp32", "mk_nk", epilogue="bias_relu"),
    wish("softmax", "fp32"),
    wish("gemm", "fp64", "mk_kn"),
]


@pytest.fixture
def trimmed(run):
    run("init", "--from-trace", write("trace", LINEAR), "--gpu-targets", "cpu,gfx1100")


def test_check_lists_all_that_is_lacking_and_its_command_adds_it(run, trimmed):
    assert "serves every call" in run("check", "--trace", "trace").out
    before = Path("ck.toml").read_text()
    *lines, command = run("check", "--trace", write("trace", LINEAR, *MORE), status=1).out.split(
        "\n    "
    )
    assert "lacks 3 kinds of call" in lines[0]
    assert [line.split(", 1 shape, on cpu, gfx1100")[0] for line in lines[1:]] == [
        "gemm_multi_d (fp32, mk_nk, bias_relu)",
        "softmax (fp32)",
        "gemm (fp64, mk_kn)",
    ]
    run(*command.split()[1:])
    run("check", "--trace", "trace")
    assert Path("ck.toml").read_text().startswith(before)
    assert len(kinds()) == 4
    assert "lacked nothing" in run("add", "trace").err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_add_keeps_the_way_that_the_file_was_saved(run, encoding):
    typed = '# café\r\nops = "reduce"\r\ndtypes = "fp32"'
    Path("ck.toml").write_bytes(typed.encode(encoding))
    run("add", write("trace", MORE[1]))
    text = Path("ck.toml").read_bytes().decode(encoding)
    assert text.startswith(typed)
    assert "\n" not in text.replace("\r\n", "")
    assert kinds() == {"reduce_fp32_*", "softmax_fp32_*"}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ('[[exclude]]\nop = "softmax"', "exclude op=softmax` removes it (ck.toml:1)"),
        ('ops = []\ninclude = [{ op = "reduce" }]', "no table can be appended"),
    ],
)
def test_what_add_cannot_do_leaves_the_file_alone(run, typed, message):
    Path("ck.toml").write_text(typed)
    assert message in run("add", write("trace", MORE[1]), status=2).err
    assert Path("ck.toml").read_text() == typed
    assert {path.name for path in Path().iterdir()} == {"ck.toml", "trace"}


def test_retyping(run):
    int8 = call(tiles("cpu", "gemm", "int8,int8", "mk_kn")[0], "cpu")
    ran = call(tiles("cpu", "softmax", "fp32")[0], "cpu")
    rotary = wish("batched_gemm", "fp32", "mk_kn", cast="1")
    write("trace", LINEAR, int8, ran, rotary)
    assert "also kept" in run("init", "--from-trace", "trace", "--dtypes", "half").err
    assert kinds() == {
        "gemm_multi_d_fp16_mk_nk_*_bias",
        "gemm_int8_to_int32_mk_kn_*",
        "softmax_fp16_*",
        "batched_gemm_fp16_mk_kn_*",
        "batched_gemm_fp32_mk_kn_*",
    }
    assert "--retype fp16" in run("check", "--trace", "trace", status=1).out
    for flag in ("--retype", "--dtypes"):
        run("check", "--trace", "trace", flag, "fp16")


def test_an_op_without_the_new_type_stays(run):
    write("trace", wish("gemm", "fp32", "mk_nk"), MORE[1])
    err = run("init", "--from-trace", "trace", "--dtypes", "int8").err
    assert "without a kernel for int8, and kept as traced: softmax" in err
    assert kinds() == {"gemm_int8_to_int32_mk_nk_*", "softmax_fp32_*"}
    assert (
        'mean "fp16"'
        in run("init", "--force", "--from-trace", "trace", "--dtypes=fp61", status=2).err
    )


def test_in_an_ordinary_selection_dtypes_selects(run):
    assert (
        "fp32 is not in"
        in run("check", "--trace", write("trace", LINEAR), "--dtypes", "fp16", status=1).out
    )

"""`buildcfg scan`: its rules, and scanning again."""

import os
import re
from pathlib import Path

import pytest

from buildcfg.foreign.scan.rules import TEMPLATE
from tests.foreign.trees import FILES, rows, scan, scanned_project, selected, touch

CORRECTION = '[[files]]\nmatch = "reduce/*_b16_f32_*"\ndtypes = "bf16 fp32"\n'


def listed(output):
    return {line.strip() for line in output.splitlines() if line.startswith("  ")}


def test_doubts_are_listed_for_review(run):
    doubted = {FILES[key] for key in ("weight_bf16", "reduce_bf16", "reduce_fp32", "untyped")}
    result = scanned_project(run)
    assert listed(result.out) == doubted
    assert "b16_f32_b16: f32 may be an input" in result.out
    assert f"{len(FILES)} files of 7 ops, 4 to review" in result.err
    assert Path("catalog.toml").read_text().count("# review:") == len(doubted)


def test_a_correction_or_an_acceptance_ends_the_review(run):
    accepted = '[[files]]\nmatch = ["transpose", "*_f64_*"]\nreviewed = true\n'
    unrelated = '[[files]]\nmatch = "grouped_*"\nlayout = "nhwc"\n'
    result = scanned_project(run, CORRECTION + accepted + unrelated)
    assert listed(result.out) == {FILES["weight_bf16"]}
    assert "reduce_bf16" not in selected(run, "--dtypes", "bf16", "--gpu-targets", "gfx11")


def test_a_later_correction_wins(run):
    later = (
        '[[files]]\nmatch = "./reduce\\\\*_b16_*"\ndtypes = ["F16"]\nop = "sum"\nfamily = "dl"\n'
    )
    scanned_project(run, CORRECTION + later)
    row = rows()[FILES["reduce_bf16"]]
    assert (row["op"], row["dtypes"], row["family"]) == ("sum", "f16", "dl")


def test_rules_say_which_family_runs_where(run):
    scanned_project(run)
    assert "gemm_xdl" not in selected(run, "--gpu-targets", "gfx1201")
    scan(run, rules='[families]\nxdl = { targets = ["gfx9", "gfx12"] }\ndl.twin_of = "wmma"\n')
    found = selected(run, "--gpu-targets", "gfx1201")
    assert {"gemm_xdl", "gemm_wmma", "gemm_dl_fp32"} <= found
    assert "gemm_dl" not in found


def test_further_tokens_types_and_groups(run):
    touch("a/k_mfma_half_i4_half.hip", "a/k_b16_sparse_f32.cu", "a/common.hpp", "tests/t.cpp")
    rules = """
        extra_dtypes = ["int4"]
        ignore = ["tests"]
        tokens = { half = "fp16", i4 = "int4", mfma = "xdl", b16 = "" }
        families.sparse.targets = ["nvidia"]
        groups.mine = ["a"]
    """
    assert scan(run, rules=rules).out == ""
    assert [(row["dtypes"], row["family"]) for row in rows().values()] == [
        ("fp32", "sparse"),
        ("fp16 int4", "xdl"),
    ]
    flags = ["--catalog", "catalog.toml", "--gpu-targets", "gfx942,sm_80", "--ops", "mine"]
    assert run("sources", *flags).out.split()[1::2] == ["sm_80", "gfx942"]


def test_the_template_is_valid_and_states_the_defaults(run):
    scanned_project(run)
    assert Path("catalog.rules.toml").read_text() == TEMPLATE
    families = re.search(r"(?s)\[families\].*?\n\n", Path("catalog.toml").read_text())[0]
    scan(run, rules=re.sub(r"(?m)^# (?=\[|\w+ = )", "", TEMPLATE))
    assert families in Path("catalog.toml").read_text()
    assert "DL_KERNELS" in Path("catalog.toml").read_text()


def test_scanning_again_keeps_corrections_and_reports_changes(run):
    touch(*FILES.values())
    Path("mine.toml").write_text(CORRECTION)
    scan(run, "--rules", "mine.toml")
    touch("reduce/k_columns_b16_f32_b16.cpp")
    Path("tree", FILES["gemm_dpp"]).unlink()
    before = Path("catalog.toml").read_text()
    changes = "new (1 file)\n  reduce/k_columns_b16_f32_b16.cpp\n"
    changes += f"vanished (1 file)\n  {FILES['gemm_dpp']}\n"
    assert scan(run, "--check", status=1).out == changes
    assert Path("catalog.toml").read_text() == before

    assert scan(run).out.endswith(changes)
    assert [row["dtypes"] for name, row in rows().items() if "b16_f32_b16" in name] == [
        "bf16 fp32"
    ] * 2
    assert Path("mine.toml").read_text() == CORRECTION
    assert scan(run, "--check").out == ""
    Path("mine.toml").unlink()
    assert "no such rules file" in scan(run, status=2).err


def test_a_rule_outlasts_its_files(run):
    touch("a/k_f16.cpp")
    result = scan(run, rules=CORRECTION)
    assert 'catalog.rules.toml:2: "reduce/*_b16_f32_*" matches no file' in result.err


def test_edits_are_not_overwritten(run):
    scanned_project(run)
    catalog = Path("catalog.toml")
    original = catalog.read_text()
    catalog.write_bytes(original.replace("\n", "\r\n").encode())  # as git may check it out
    scan(run)
    for text, message in (
        (original.replace('"wmma"', '"dl"'), "was edited"),
        ("my notes", "no scan wrote it"),
    ):
        catalog.write_text(text)
        assert message in scan(run, status=2).err
        assert catalog.read_text() == text
        scan(run, "--force")
        assert catalog.read_text() == original


def test_a_project_can_move(run):
    touch(*FILES.values(), tree="one/src/tree")
    run("scan", "one/src/tree", "--out", "one/config/catalog.toml")
    Path("one").rename("two")
    run("scan", "two/src/tree", "--out", "two/config/catalog.toml", "--check")
    run("sources", "--catalog", "two/config", "--gpu-targets", "gfx11", "--cmake", "out")
    assert str(Path("two/src/tree").resolve()) in Path("out/sources.cmake").read_text()


def test_awkward_trees(run):
    kept = ["a/k.cpp", "a/k.hip", "a/K.cpp", 'a/with "quotes" é $x #.cpp', "3d/k.cpp"]
    touch(*kept, ".git/k.cpp", "a/._k.cpp", "a/CMakeFiles/probe.cpp", "../elsewhere/k.cpp")
    Path("tree/a/loop").symlink_to("..")
    Path("tree/linked").symlink_to("../elsewhere")
    scan(run)
    output = run("sources", "--catalog", "catalog.toml", "--gpu-targets", "gfx900").out
    assert output == "".join(f"{name}\tgfx900\n" for name in sorted([*kept, "linked/k.cpp"]))


@pytest.mark.parametrize("name", ["a;b.cpp", "line\nbreak.cpp", os.fsdecode(b"\xff.cpp")])
def test_a_name_that_no_list_can_hold(run, name):
    touch("a/k.cpp", f"odd/{name}")
    assert "list it under `ignore`" in scan(run, status=2).err
    assert not Path("catalog.toml").exists()
    scan(run, rules='ignore = "odd"')
    assert list(rows()) == ["a/k.cpp"]


@pytest.mark.parametrize(
    ("rules", "line", "message"),
    [
        ('[[files]]\nmatch = "gemm"\ndtypes = "fp61"', 3, 'did you mean "fp16"?'),
        ('[[files]]\nmatch = "gemm"\ndtypes = "fp16"\nfamily = "xld"', 4, 'did you mean "xdl"?'),
        ('[[files]]\nmatch = "gemm"\ndtypes = "fp16"\nop = "a b"', 4, "not a valid name"),
        ('[[files]]\nmatch = "gemm"\nlayuot = "mk_kn"', 3, 'did you mean "layout"?'),
        ('\n[[files]]\nmatch = "gemm"', 2, "sets nothing"),
        ('\n[[files]]\nop = "a"', 2, "names no files"),
        ("[[files]]\npattern = '(?P<d>'", 2, "no regular expression"),
        ("[[files]]\npattern = '(?P<dtype>xdl)'", 2, 'unknown data type "xdl"'),
        ("[[files]]\npattern = '(?P<id>xdl)'", 2, "cannot be the name of an axis"),
        ('[[files]]\nmatch = "gemm"\nop = "a"\ntargets = "gfx94"', 4, '"gfx94"'),
        ('kept_dtypes = "fp61"', 1, 'did you mean "fp16"?'),
        ('[families]\nxdl = { targets = ["gfx94"] }', 2, '"gfx94"'),
        ("[families]\nsparse = {}", 2, "nothing says where"),
        ('[groups]\nmine = ["gemmm"]', 2, 'did you mean "gemm"?'),
        ('[macros]\nMINE = { op = "conv_bdw" }', 2, 'did you mean "conv_bwd"?'),
        ('[tokens]\nhalf = "fp61"', 2, 'did you mean "fp16"?'),
        ('[tokens]\npk_i4 = "int8"', 2, "not one token"),
        ('guards = ["dtypes"]', 1, "guards"),
        ("format = 2", 1, "upgrade ck-kernels"),
    ],
)
def test_bad_rules_are_reported_where_they_stand(run, rules, line, message):
    scanned_project(run)
    before = Path("catalog.toml").read_text()
    error = scan(run, rules=rules, status=2).err
    assert f"catalog.rules.toml:{line}:" in error
    assert message in error
    assert Path("catalog.toml").read_text() == before


def test_bad_arguments(run):
    assert "no such folder" in scan(run, status=2).err
    touch("a/k.hpp")
    assert "finds no source file" in scan(run, status=2).err
    assert "no such rules file" in scan(run, "--rules", "typo.toml", status=2).err
    assert "two files" in scan(run, "--rules", "catalog.toml", status=2).err
    assert "must name a file" in run("scan", "tree", "--out", "tree", status=2).err
    assert [path.name for path in Path().iterdir()] == ["tree"]


def test_the_files_in_the_manual_are_valid(run):
    page = Path(__file__).parents[2] / "docs" / "catalogs.md"
    rules, pattern, catalog = re.findall(r"(?s)```toml\n(.*?)```", page.read_text())
    scanned_project(run, rules)
    assert "gemm_xdl" in selected(run, "--gpu-targets", "gfx1201")
    touch("AttnH64half.cu")
    scan(run, rules=pattern)
    row = rows()["AttnH64half.cu"]
    assert (row["op"], row["dtypes"], row["axes"]) == ("attn", "half", {"head_dim": 64})
    Path("catalog.toml").write_text(catalog)
    assert run("sources", "--gpu-targets", "gfx942,gfx1030").out.splitlines() == [
        "gemm/common.cpp\tgfx1030,gfx942",
        "gemm/fast.cpp\tgfx942",
        "gemm/plain.cpp\tgfx1030",
    ]

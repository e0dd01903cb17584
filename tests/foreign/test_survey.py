"""What a scan finds in a tree as a whole: axes, tags, ops and targets."""

from itertools import product
from pathlib import Path

import pytest
import tomli

from buildcfg.foreign.scan.further import read_further
from buildcfg.inputs.catalog import load_catalog
from tests.foreign.trees import rows, scan, touch, write

ATTENTION = [
    f"attn_{direction}_hdim{size}_{dtype}{mask}_sm80.cu"
    for direction, size, dtype, mask in product(
        ("fwd", "fwd_split", "bwd"), (64, 128, 256), ("fp16", "bf16"), ("", "_causal")
    )
]


def sources(run, *flags, targets="sm_90a"):
    listed = run("sources", "--catalog", "catalog.toml", "--gpu-targets", targets, *flags).out
    return dict(line.split("\t") for line in listed.splitlines())


def catalog():
    return tomli.loads(Path("catalog.toml").read_text())


def test_a_flat_folder_needs_no_rules(run):
    touch(*ATTENTION)
    result = scan(run)
    assert "36 files of 2 ops, 0 to review" in result.err
    assert "axis hdim: 64, 128, 256" in result.err
    kept = sources(run, "--dtypes=bf16", "--axis=hdim=64,128", "--exclude=tag=bwd")
    assert set(kept) == {s for s in ATTENTION if "fwd" in s and "bf16" in s and "256" not in s}
    assert set(sources(run, "--ops=attn_fwd")) == {s for s in ATTENTION if "fwd" in s}
    assert set(sources(run, "--ops=tree")) == set(ATTENTION)


@pytest.mark.parametrize(
    ("names", "axes", "tags"),
    [
        ("k_d64 k_d128", {"d": 64}, ["k"]),
        ("k_d64_a k_d64_b", {}, ["k", "d64", "a"]),
        ("k_d192_128 k_d64_256", {"d": 192, "d_2": 128}, ["k"]),
        ("k-cols1_8-cols2_1 k-cols1_4-cols2_2", {"cols1": 8, "cols2": 1}, ["k"]),
        ("k_head_dim_064 k_head_dim_128", {"head_dim": 64}, ["k"]),
        ("k_t128x64 k_t64x64", {"t": "128x64"}, ["k"]),
        ("k_bwd_256 k_bwd_512", {"size": 256}, ["k", "bwd"]),
        ("k_backward k_dgrad", {}, ["k", "backward", "bwd"]),
        ("k_no_bias_mask_true_lse_False k", {}, ["k", "no_bias", "mask", "no_lse"]),
        ("k_i4 k_i16", {}, ["k", "i4"]),
        ("k_id1 k_id2", {}, ["k", "id1"]),  # a rule's own key
        ("k_n99999999999 k_n1", {}, ["k", "n99999999999"]),
    ],
)
def test_axes_and_tags(run, names, axes, tags):
    files = [f"{name}.cpp" for name in names.split()]
    touch(*files)
    scan(run)
    row = rows()[files[0]]
    assert (row.get("axes", {}), row["tags"]) == (axes, tags)


def test_a_file_serves_later_chips_unless_a_sibling_does(run):
    touch("a_sm80.cu", "a_sm90.cu", "b_sm80.cu", "sm_100/c.cu", "d_gfx942.hip", "e_sm999.cu")
    scan(run)
    assert sources(run, targets="7.5;8.6;9.0a;10.3a;12.0+PTX;gfx942") == {
        "a_sm80.cu": "sm_103a,sm_120,sm_86",
        "a_sm90.cu": "sm_90a",
        "b_sm80.cu": "sm_103a,sm_120,sm_86,sm_90a",
        "sm_100/c.cu": "sm_103a",
        "d_gfx942.hip": "gfx942",
        "e_sm999.cu": "sm_103a,sm_120,sm_75,sm_86,sm_90a",
    }


def test_cuda_files_are_for_amd_too_where_the_tree_provides_for_hip(run):
    write({"k/a_wmma.cu": '#include "../common.cuh"', "k/b.cu": "", "host.cpp": ""})
    write({"common.cuh": "// not yet: #include <hip/hip_runtime.h>"})
    scan(run)
    assert catalog()["targets"] == ["nvidia"]
    write({"common.cuh": '#include "vendors.h"', "vendors.h": "#include <hip/hip_runtime.h>"})
    scan(run)
    assert list(sources(run, targets="gfx942,sm_80").values()) == ["gfx942,sm_80"] * 3


def test_a_stray_cuda_file_takes_no_hip_kernels_to_nvidia_alone(run):
    touch("a/x.cpp", "a/y.cpp", "a/z.cu")
    scan(run)
    assert set(sources(run, targets="gfx940")) == {"a/x.cpp", "a/y.cpp"}


def test_quantised_formats_keep_the_working_types(run):
    types = ("f16", "bf16", "f8_e4m3", "q4_0", "q5_1")
    always = ["attn-mma-f16-cols_8.cu", "mm-cols_1.cu", "mm-cols_2.cu", "fp8.cu", "scale.cu"]
    touch(*always, *(f"attn-vec-instance-{k}-{v}.cu" for k, v in product(types, types)))
    touch(*(f"mmq-instance-{name}.cu" for name in ("q4_0", "q8_0", "q6_K", "iq2_xxs", "mxfp4")))
    result = scan(run)
    assert "kept whatever dtypes lists: fp16" in result.err
    assert result.out.splitlines()[1:] == ["  fp8.cu"]
    assert {"attn_mma", "attn_vec", "mm", "mmq"} < catalog()["op"].keys()
    pairs = [f"attn-vec-instance-{k}-{v}.cu" for k, v in product(("f16", "q4_0"), repeat=2)]
    wanted = {*always, *pairs, "mmq-instance-q4_0.cu", "mmq-instance-q8_0.cu"}
    assert set(sources(run, "--dtypes=q4_0,q8_0")) == wanted
    assert set(sources(run, "--dtypes=F16,Q4_0,Q8_0")) == wanted
    scan(run, rules="kept_dtypes = []")
    assert not any("f16" in source for source in sources(run, "--dtypes=q4_0,q8_0"))


def test_a_folder_that_mixes_directions_is_split(run):
    touch(*(f"norm/k_{kind}_f16.cpp" for kind in ("forward", "backward", "infer")))
    touch("pool/k_fwd_f16.cpp", "pool/k_f16.cpp", "src/instances/gemm/k_f16.cpp")
    scan(run, rules='groups.mine = ["norm"]\nmacros.NORMS.op = "norm"')
    assert list(catalog()["op"]) == ["gemm", "norm_bwd", "norm_fwd", "norm_infer", "pool"]
    for name in ("norm", "mine"):
        assert len(sources(run, "--ops", name, targets="gfx942")) == 3


def test_files_that_only_include_others_are_passed_over(run):
    both = '\ufeff// all\r\n#include "k_d1.cu"\r\n#if 1 /* too */\r\n#include "k_d2.cu"\r\n#endif'
    write({"k_d1.cu": "", "k_d2.cu": "", "k_dall.cu": both, "body.inl": ""})
    kept = {
        "k_macro.cu": '#define D 3\n#include "k_d1.cu"',
        "k_header.cu": '#include "body.inl"',
        "k_more.cu": '#include "k_d1.cu"\nvoid f() {}',
        "k_outside.cu": '#include "../other.cu"',
    }
    write(kept | {"../other.cu": ""})
    assert "they only include others: 1 file" in scan(run).err
    assert set(rows()) == {"k_d1.cu", "k_d2.cu", *kept}


def test_a_pattern_with_named_groups(run):
    touch("AttnH64halfC90.cu", "AttnH128bf16M80.cu", "other_d1.cu", "other_d2.cu")
    rules = r"""
        [[files]]
        pattern = '^(?P<op>\w+?)H(?<head_dim>\d+)(?P<dtype>half|bf16)(?P<tag>[CM])(?P<target>\d+)'
        [[files]]
        match = "other*"
        pattern = "d1"
        axes = { d = [], mask = "causal" }
        tags = "small"
        targets = "sm_70..sm_75"
        [[files]]
        pattern = "(?P<size>nothing)"
    """
    assert '"(?P<size>nothing)" matches no file' in scan(run, rules=rules).err
    flags = ["--ops=attn", "--dtypes=fp16", "--axis=head_dim=64", "--exclude=tag=m"]
    assert sources(run, *flags) == {"AttnH64halfC90.cu": "sm_90a"}
    row = rows()["other_d1.cu"]
    assert (row["axes"], row["tags"]) == ({"mask": "causal"}, ["other", "small"])
    assert set(sources(run, targets="sm_75")) == {"other_d1.cu", "other_d2.cu"}


def test_a_token_can_lose_its_meaning(run):
    touch("k_sm80_v1_q4_0.cu", "k_sm90_v2_q8_0.cu")
    scan(run, rules='tokens = { sm80 = "", v1 = "", q4_0 = "" }')
    row = rows()["k_sm80_v1_q4_0.cu"]
    assert row.keys() == {"op", "source", "tags"}
    assert {"sm80", "v1"} < set(row["tags"])


def test_further_sources_are_read_like_the_catalogs_own(run):
    touch("attn/k_fwd_d64_f16.cpp", "attn/k_bwd_d128_f16.cpp", "gemm/k.cpp")
    scan(run, rules='ignore = "*_api.cpp"\ngroups.mine = "gemm"')
    known = load_catalog(Path("catalog.toml"))
    (found,) = read_further(known, ["attn/k_bwd_d32_bf16.cpp", "attn/k_api.cpp"])
    assert (found.op, found.inputs) == ("attn_bwd", ("bf16",))
    assert {("d", 32), ("tag", "bwd")} < set(found.axes)
    assert read_further(known, ["k_api.cpp"]) == []


def test_a_catalog_of_the_first_release_keeps_its_ids_and_ops(run):
    touch("k_fwd_h64_f16.cu", "k_bwd_h128_f16.cu")
    touch("norm/n_forward_f16.cpp", "norm/n_backward_f16.cpp")
    write({"k_all.cu": '#include "k_fwd_h64_f16.cu"'})
    Path("catalog.toml").write_text((Path(__file__).parent / "first_scan.toml").read_text())
    before = {source: row["op"] for source, row in rows().items()}
    scan(run, "--check")
    for _ in range(2):
        assert "changed" not in scan(run).out
        assert {source: row["op"] for source, row in rows().items()} == before
        scan(run, "--check")
    assert "k_bwd_h128_f16.cu" not in sources(run, "--axis=h=64", targets="gfx942")
    assert "k_fwd_h64_f16.cu" in sources(run, "--axis=h=64", targets="gfx942")

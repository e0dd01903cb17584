"""What a scan reads from a path."""

import pytest

from buildcfg.foreign.scan.groups import groups_of
from buildcfg.foreign.scan.rules import Rules


def read(source):
    return Rules(None).reader.read(source, "My Kernels")


@pytest.mark.parametrize(
    ("name", "signature", "doubted"),
    [
        ("k_bf16", "bf16", False),
        ("k_b16", "bf16", False),
        ("K-FP16", "fp16", False),
        ("k_f16_f16_f16", "fp16 fp16", False),
        ("k_f16_f16_f32", "fp16 fp16 -> fp32", False),
        ("k_f16_f8_f16", "fp16 fp8", False),
        ("k_f8_f16_f16", "fp8 fp16 -> fp16", False),
        ("k_bf16_i8_bf16_bf16", "bf16 int8", False),
        ("k_bf8_fp8", "bf8 fp8", False),
        ("k_i8_i32_i8", "int8", False),
        ("k_f16_comp_bf8_fp8", "fp16", False),
        ("k_f32_f32_f32_compute_bf16_kkn", "fp32 fp32", False),
        ("k_comp_tuned_f16", "fp16", False),
        ("k_f16_comp", "fp16", False),
        ("k_compute_f32_in_f16", "fp16", False),
        ("k_b16_f32_b16", "bf16", True),
        ("k_f32_f64_f32", "fp32", True),
        ("k_f16_f32", "fp16 -> fp32", True),
        ("k_f16_f32_f32_f16", "fp16", True),
        ("k_f16_f16_f16_f32_f32", "fp16 fp16 -> fp32", True),
        ("k_f16_i4_f16", "fp16", True),
        ("k_u8_f32", "", True),
        ("k_i32", "", True),
        ("k_comp_f16", "", True),
        ("k_leaf16_buf8_double_buffer", "", True),
    ],
)
def test_data_types(name, signature, doubted):
    reading = read(f"op/{name}.cpp")
    assert (reading.dtypes, "dtypes" in reading.doubts) == (signature, doubted)


@pytest.mark.parametrize(
    ("source", "family"),
    [
        ("op/k_xdl_f16.cpp", "xdl"),
        ("op/k_dl_f16.cpp", "dl"),
        ("op/k_dpp_f16.cpp", "dpp"),
        ("op/wmma/deep/k_f16.cpp", "wmma"),
        ("op/xdl/k_dl_f16.cpp", "dl"),
        ("op/k_idle_middle_f16.cpp", ""),
    ],
)
def test_families(source, family):
    assert (read(source).family, read(source).doubts) == (family, {})


def test_two_families_keep_the_file_everywhere():
    reading = read("op/k_xdl_or_wmma_f16.cpp")
    assert reading.family == ""
    assert "wmma and xdl" in reading.doubts["family"]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("k_mk_nk_mn", "mk_nk"),
        ("k_gkm_gkn_gmn", "km_kn"),
        ("k_fixed_nk_mk_kn_mn", "mk_kn"),
        ("k_nhwgc_gkyxc_nhwgk", "nhwgc"),
        ("k_ngcdhw_gkzyxc", "ngcdhw"),
        ("k_mknn", "mknn"),
        ("k_mnkpadding_streamk_knee", ""),
    ],
)
def test_layouts(name, layout):
    assert read(f"op/{name}.cpp").layout == layout


def test_a_files_own_name_wins_over_its_folders():
    assert read("op/f32/k_f16.cpp").dtypes == "fp16"
    assert read("op/f32/bf16/k.cpp").dtypes == "bf16"


def test_the_op_is_the_top_folder():
    assert read("Fused-Norm/gemm/k_f16.cpp").op == "fused_norm"
    assert read("all/k_f16.cpp").op == "all_ops"
    assert read("k_f16.cpp").op == "my_kernels"
    assert "op" in read("k_f16.cpp").doubts


def test_groups_come_from_whole_tokens():
    gradients = ("convnd_backward_data", "grouped_conv2d_bwd_weight")
    others = ["conv3d_fwd", "max_pool_bwd", "deconv_bwd", "gemm", "batched_gemm", "gemm_convscale"]
    groups = groups_of([*gradients, *others])
    assert groups["conv_bwd"] == gradients
    assert groups["conv_bwd_weight"] == gradients[1:]
    assert groups["conv"] == ("conv3d_fwd", *gradients)
    assert groups["pool_bwd"] == ("max_pool_bwd",)
    assert groups["any_gemm"] == ("batched_gemm", "gemm", "gemm_convscale")
    assert groups.keys().isdisjoint(others)

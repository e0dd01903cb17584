"""An invented library, with every kind of name that real ones have."""

from pathlib import Path

import tomli

FILES = {
    "gemm_xdl": "gemm/k_gemm_xdl_f16_f16_f16_mk_kn_mn.cpp",
    "gemm_xdl_mixed": "gemm/k_gemm_xdl_bf16_i8_bf16_mk_nk_mn.cpp",
    "gemm_xdl_fp8": "gemm/k_gemm_xdl_f8_f8_bf16_mk_nk_mn.cpp",
    "gemm_xdl_by_folder": "gemm/k_gemm_xdl_bf16_bf16_bf16/km_kn_mn_tuned.cpp",
    "gemm_wmma": "gemm/k_gemm_wmma_f16_f16_f16_mk_kn_mn.cpp",
    "gemm_dl": "gemm/k_gemm_dl_f16_f16_f16_mk_kn_mn.cpp",
    "gemm_dl_fp32": "gemm/k_gemm_dl_f32_f32_f32_km_nk_mn.cpp",
    "gemm_dpp": "gemm/k_gemm_dpp_f16_f16_f16_mk_nk_mn.cpp",
    "fwd_int8": "tiled_conv2d_fwd/wmma/k_fwd_nhwgc_gkyxc_nhwgk_i8.cpp",
    "data_int8": "conv1d_bwd_data/k_data_xdl_nwc_kxc_nwk_int8.cpp",
    "data_fp16": "conv1d_bwd_data/k_data_wmma_nwc_kxc_nwk_f16.cpp",
    "weight_int8": "grouped_conv2d_bwd_weight/wmma/k_weight_gnhwc_i8_narrow.cpp",
    "weight_bf16": "grouped_conv2d_bwd_weight/dl/k_weight_gnhwc_bf16_f32_bf16.cpp",
    "pool_int8": "mean_pool2d_bwd/k_pool_nhwc_int8.cpp",
    "pool_fp8": "mean_pool2d_bwd/k_pool_nhwc_f8.cpp",
    "reduce_bf16": "reduce/k_rows_b16_f32_b16_sum.cpp",
    "reduce_fp32": "reduce/k_rows_f32_f64_f32_sum.cpp",
    "untyped": "transpose/k_transpose_3d.cpp",
}


def touch(*sources, tree="tree"):
    for source in sources:
        Path(tree, source).parent.mkdir(parents=True, exist_ok=True)
        Path(tree, source).touch()


def write(files, tree="tree"):
    touch(*files, tree=tree)
    for name, text in files.items():
        Path(tree, name).write_text(text)


def scan(run, *flags, rules=None, status=0):
    if rules is not None:
        Path("catalog.rules.toml").write_text(rules)
    return run("scan", "tree", "--out", "catalog.toml", *flags, status=status)


def scanned_project(run, rules=None):
    touch(*FILES.values())
    Path("ck.toml").write_text('catalog = "catalog.toml"\n')
    return scan(run, rules=rules)


def rows():
    ops = tomli.loads(Path("catalog.toml").read_text())["op"]
    return {row["source"]: {"op": op, **row} for op in ops for row in ops[op]["instances"]}


def selected(run, *flags):
    """The keys in FILES of what these flags select."""
    keys = {source: key for key, source in FILES.items()}
    return {keys[line.split("\t")[0]] for line in run("sources", *flags).out.splitlines()}

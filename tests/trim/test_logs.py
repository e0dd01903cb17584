"""The commands in the logs of MIOpen, hipBLASLt and rocBLAS, as people paste them."""

from pathlib import Path

import pytest

from tests.trim.traces import kinds

NHWC = "--in_layout NHWC --fil_layout NHWC --out_layout NHWC"
CONV = f"MIOpenDriver convfp16 -n 8 -c 64 -H 56 -W 56 -k 32 -y 3 -x 3 -p 1 -q 1 {NHWC} -m conv -F 1"
TYPES = "--a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --compute_type f32_r"
LINEAR = f"hipblaslt-bench --api_method c -m 512 -n 9 -k 256 --transA T --transB N {TYPES}"


def read(run, text, status=0):
    Path("log").write_text(text)
    return run("init", "--force", "--from-trace", "log", status=status).err


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (CONV, "conv2d_fwd_fp16_channels_last_*"),
        (CONV.replace("-F 1", "-F 4"), "conv2d_bwd_weight_fp16_channels_last_*"),
        (CONV.replace("-m conv", "-m trans"), "conv2d_bwd_data_fp16_channels_last_*"),
        (
            "MIOpenDriver convbfp16 --spatial_dim 3 --forw 2",
            "conv3d_bwd_data_bf16_channels_first_*",
        ),
        ("MIOpenDriver convint8 -F 1", "conv2d_fwd_int8_to_int32_channels_first_*"),
        (
            "MIOpenDriver conv -n 1",
            " ".join(
                f"conv2d_{p}_fp32_channels_first_*" for p in ("fwd", "bwd_data", "bwd_weight")
            ),
        ),
        ("MIOpenDriver softmaxfp16 -n 4 -F 1", "softmax_fp16_*"),
        (LINEAR + " --beta 0.000000 --activation_type none", "gemm_bf16_mk_nk_*"),
        (LINEAR + " --batch_count 12", "batched_gemm_bf16_mk_nk_*"),
        (LINEAR + " --beta 1.000000", "gemm_bf16_mk_nk_* gemm_multi_d_bf16_mk_nk_*_bilinear"),
        (
            LINEAR + " --bias_vector --bias_source d --activation_type relu",
            "gemm_bf16_mk_nk_* gemm_multi_d_bf16_mk_nk_*_bias_relu",
        ),
        (
            LINEAR.replace("a_type bf16_r --b_type bf16_r", "a_type f8_fnuz_r --b_type f8_fnuz_r"),
            "gemm_fp8_to_bf16_mk_nk_*",
        ),
        ("hipblaslt-bench -m 64", "gemm_fp16_mk_kn_*"),
        ("rocblas-bench -f gemm -r d --transposeA N --transposeB T", "gemm_fp64_km_kn_*"),
        ("rocblas-bench -f gemm_strided_batched_ex -r h --batch 1", "batched_gemm_fp16_mk_kn_*"),
        ("rocblas-bench --function=gemv --transposeA T -m 64 -n 64", "gemm_fp32_mk_nk_*"),
    ],
)
def test_each_command_keeps_its_kernels(run, command, expected):
    read(run, command)
    assert kinds() == set(expected.split())


@pytest.mark.parametrize(
    "pasted",
    [
        lambda line: f"MIOpen(HIP): Command [LogCmdConvolution] ./bin/{line}\nPRNG seed: 1 -F 4",
        lambda line: f"[rank3]: 12:01:07 \x1b[32m/opt/rocm/bin/{line}\x1b[0m",
        lambda line: f"I ran `{line}`, and then -F 4 --transA N.",
        lambda line: "```shell\n$ " + line.replace(" -", " \\\n    -") + " 2>&1 | tee -a log\n```",
        lambda line: "> " + line.replace(" -", "\n> -"),
        lambda line: f'{{"log": "     17 ./{line}\\n", "stream": "stderr"}}',
        lambda line: line.replace("--", "\u2014").replace(" ", "\u00a0"),
        lambda line: f"Usage: run MIOpenDriver or rocblas-bench --help\nso it was {line}.",
    ],
)
def test_among_other_text(run, pasted):
    assert "not mapped" not in read(run, f"{pasted(CONV)}\nepoch 1\n{pasted(LINEAR)}")
    assert kinds() == {"conv2d_fwd_fp16_channels_last_*", "gemm_bf16_mk_nk_*"}


def test_the_sizes_are_those_of_the_row_major_product(run):
    Path("log").write_text(LINEAR)
    slow = ["--gpu-targets", "gfx942", "--dtypes", "bf16", "--axis", "tile=64x64any"]
    assert "such as batch:1,m:9,n:512,k:256" in run("check", "--trace", "log", *slow).err


def test_it_says_what_it_could_not_map(run):
    others = {
        "MIOpenDriver rnn -n 4": "MIOpenDriver rnn",
        "rocblas-bench -f gemm -r z": "the library has no gemm (complex128, mk_kn)",
        "rocblas-bench -f trsm -r d": "rocblas-bench trsm: no op of the library does that",
        "hipblaslt-bench -m $M": 'the command at log:4: -m "$m" is no size',
        LINEAR.replace("d_type bf16", "d_type f32"): "no gemm (bf16, mk_nk) to fp32",
    }
    for text, status in (("\n".join(others), 2), ("\n".join([*others, CONV]), 0)):
        err = read(run, text, status)
        assert [note for note in others.values() if note not in err] == []
    assert "MIOpenDriver, hipblaslt-bench or" in read(run, "epoch 1: loss 0.3", 2)

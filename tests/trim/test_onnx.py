"""`buildcfg init --from-model` on ONNX files."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.trim.traces import kinds


def node(op, inputs, output, **attributes):
    return helper.make_node(op, inputs.split(), [output], **attributes)


def graph(nodes, shape=None, **weights):
    """Its input is x, and its result that of the last node."""
    given = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT16, shape)]
    result = [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    constants = [numpy_helper.from_array(np.ones(s, "f2"), name) for name, s in weights.items()]
    return helper.make_graph(nodes, "model", given, result, constants)


def read(run, model, *flags, **saving):
    onnx.save(helper.make_model(model), "model.onnx", **saving)
    Path("weights").unlink(missing_ok=True)
    return run("init", "--force", "--from-model", "model.onnx", *flags).err


def test_a_transformer_with_dynamic_axes_and_its_weights_elsewhere(run):
    nodes = [
        node("MatMul", "x w", "product"),
        node("Add", "product bias", "q"),
        node("Transpose", "q", "k", perm=[0, 2, 1]),
        node("MatMul", "q k", "scores"),
        node("Softmax", "scores", "weights"),
        node("Erf", "q", "unusual"),
        node("LayerNormalization", "unusual bias", "y"),
    ]
    model = graph(nodes, ["batch", "length", 64], w=(64, 64), bias=(64,))
    err = read(run, model, "--dtypes", "bf16", save_as_external_data=True, location="weights")
    assert "not mapped: Erf" in err
    assert kinds() == {
        "gemm_bf16_mk_kn_*",
        "gemm_multi_d_bf16_mk_kn_*_bias",
        "batched_gemm_bf16_mk_kn_*",
        "batched_gemm_bf16_mk_nk_*",
        "elementwise_bf16_*",
        "softmax_bf16_*",
        "layernorm_bf16_*",
    }


def test_convolutions_are_channels_first_on_every_target(run):
    nodes = [node("Conv", "x w", "image"), node("ConvTranspose", "image w", "y")]
    model = graph(nodes, ["batch", 8, "height", "width"], w=(8, 8, 3, 3))
    assert "warning" not in read(run, model, "--gpu-targets", "cpu,gfx942")
    first = {f"conv2d_{name}_fp16_channels_first_*" for name in ("fwd", "bwd_data")}
    assert kinds("cpu") == kinds("gfx942") == first
    run("check", "--trace", "model.onnx")


def test_branches_and_nodes_of_unknown_domains(run):
    branch = graph([node("Gemm", "odd w", "y", transB=1)])
    del branch.input[:]
    nodes = [
        node("Mystery", "x", "odd", domain="example"),
        node("If", "x", "z", then_branch=branch, else_branch=branch),
    ]
    assert "not mapped: Mystery" in read(run, graph(nodes, w=(8, 8)))
    assert kinds() == {"gemm_fp16_mk_nk_*"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no ONNX model"),
        (b"\xff" * 99, "no ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_file_that_is_no_model(run, content, message):
    Path("model.onnx").write_bytes(content)
    assert message in run("init", "--from-model", "model.onnx", status=2).err
    assert "cannot read" in run("init", "--from-model", "absent.onnx", status=2).err

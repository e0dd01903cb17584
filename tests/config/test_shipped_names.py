"""The shipped presets from a file of one's own, and other libraries' names for the shipped ops."""

import pytest

from buildcfg import InputError
from tests.config.support import config_of, plan_of


def shipped(*path, **flags):
    return plan_of(*path, catalog=None, **flags)


def test_a_file_extends_and_chooses_shipped_presets(write, cli):
    path = write('[presets.edge]\nextends = ["inference", "navi3"]\n[ci]\npresets = "mi300"')
    assert shipped(path, preset="edge").digest == shipped(preset="inference,navi3").digest
    assert shipped(path, preset="mi300").digest == shipped(preset="mi300").digest
    assert cli("list", "presets", catalog=None).out.split()[:2] == ["edge", "navi3"]
    with pytest.raises(InputError, match='did you mean "navi3"'):
        shipped(path, preset="navi")


def test_a_preset_of_the_file_hides_the_shipped_one_only_from_the_file(write):
    path = write('[presets.cpu]\ndtypes = "fp32"\n[presets.mine]\nextends = "cpu"')
    assert shipped(path, preset="mine").dtypes == ("fp32",)
    assert len(shipped(path, preset="full", gpu_targets="cpu").dtypes) == 7


def test_another_catalog_has_no_shipped_presets(write):
    with pytest.raises(InputError, match='unknown preset "navi3"'):
        config_of(write('[presets.edge]\nextends = "navi3"'))


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("MatMul", '"batched_gemm" or "gemm"'),
        ("aten::_softmax", '"softmax"'),
        ("torch.ops.aten.bmm.default", '"batched_gemm"'),
        ("aten.add_.Tensor", '"elementwise"'),
        ("F.layer_norm", '"layernorm"'),
        ("LayerNormalization", '"layernorm"'),
        ("nn.Conv2d", '"conv2d_fwd"'),
        ("ConvTranspose2d", '"conv2d_bwd_data"'),
    ],
)
def test_another_library_s_name_points_to_our_op(cli, name, ours):
    for words in (["check", "--ops", name], ["check", f"--exclude=op={name}"], ["explain", name]):
        result = cli(*words, catalog=None)
        assert (result.status, result.err.splitlines()[-1].strip()) == (
            2,
            f"ck-kernels calls that {ours}",
        )


def test_list_instances_takes_a_selection(write, cli):
    path = write('ops = "softmax"\ndtypes = "fp16"')
    assert cli("list", "instances", "--config", path).out == "softmax_fp16_simd_row\n"
    whole = cli("list", "instances")
    assert "gemm_fp32" in whole.out
    assert "this is the whole catalog" in whole.err
    assert "these are all ops" in cli("list", "ops", "--dtypes=fp16").err

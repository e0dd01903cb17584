"""Run by test_accelerate.py, on a build with only `gemm` for x @ w.T, and `conv1d_fwd`."""

import importlib
import sys

import pytest

import ck_kernels as ck


def main():
    assert "torch" not in sys.modules
    import torch
    from torch import nn

    from tests.torch.networks import assert_near, with_gradients

    assert torch.compile(ck.gemm, backend="eager", fullgraph=True)(*torch.ones(2, 1, 1)) == 1
    ours, x = importlib.import_module("ck_kernels.torch"), torch.randn(2, 4, 6)
    model = nn.Sequential(nn.Linear(6, 6, False), nn.Conv1d(4, 4, 3), *[nn.Linear(4, 4)] * 2)
    with pytest.warns(ours.FallbackWarning) as caught, ours.accelerate() as report:
        found = with_gradients(model, x)
    assert_near(found, with_gradients(model, x))
    assert report.served == {"aten.linear": 1, "aten.conv1d": 1}, report
    assert report.missing["aten.linear"] == 2, report
    for op in ("gemm", "conv_bwd_data", "conv_bwd_weight"):
        assert report.missing[f"ck.{op} in backward"] == 1, report
    (warning,) = (each for each in caught if "aten.linear" in str(each.message))
    assert warning.filename.endswith("networks.py")
    assert "buildcfg" in str(warning.message)
    with pytest.raises(ck.NotBuiltError, match="gemm_multi_d"), ours.accelerate("error"):
        model(x)

    def residual(x):
        return model[0](x) + x

    with torch.no_grad():
        with pytest.warns(ours.FallbackWarning, match="gemm_multi_d"):
            assert_near(torch.compile(model, backend="ck")(x), model(x))
        unfused = torch.compile(residual, backend="ck", options={"missing": "error"})
        assert_near(unfused(x), residual(x))


if __name__ == "__main__":
    main()

"""From an unchanged PyTorch script to a trimmed build that runs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.config.support import ROOT
from tests.trim.traces import full, kinds

MODELS = Path(__file__).with_name("models.py")
ALL_WAYS = f"""
import runpy, torch, ck_kernels.torch
model = runpy.run_path({str(MODELS)!r})["Model"]().half()
image = torch.randn(5, 3, 24, 20).half()
with torch.no_grad():
    for causal, way in ((False, model), (True, model), (False, torch.compile(model, backend="ck"))):
        with ck_kernels.torch.accelerate(missing="error") as report:
            result = way(image, causal)
        torch.testing.assert_close(result, model(image, causal), atol=3e-3, rtol=1e-2)
        print(sum(report.served.values()), len(report.left))
"""
# In a thread of a child process, with gradients, and already written for ck_kernels.
TRAINING = """
import multiprocessing, threading
import ck_kernels.torch, torch

def step():
    with ck_kernels.torch.accelerate(missing="error"):
        torch.compile(torch.nn.Conv1d(8, 8, 3), backend="ck")(torch.ones(2, 8, 9)).sum().backward()
    with torch.inference_mode():
        torch.einsum("bij,bjk->bik", *torch.ones(2, 3, 4, 4).double())
        torch.ones(4, 4, dtype=torch.cfloat) @ torch.ones(4, 4, dtype=torch.cfloat)

def child():
    thread = threading.Thread(target=step)
    thread.start()
    thread.join()

process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
raise SystemExit(3)
"""


def expected(dtype, layout):
    return {
        f"conv2d_fwd_{dtype}_{layout}_*",
        f"layernorm_{dtype}_*",
        *(f"{op}_{dtype}_*" for op in ("rmsnorm", "rotary", "elementwise")),
        f"gemm_multi_d_{dtype}_mk_nk_*_bias",
        f"gemm_multi_d_{dtype}_mk_nk_*_bias_relu",
        *(f"attention_{dtype}_*_64_{mask}" for mask in ("none", "causal", "array")),
    }


def positions(dtype):
    return {f"batched_gemm_{dtype}_{layout}_*" for layout in ("mk_kn", "km_kn")}


def test_from_script_to_right_outputs(run):
    result = run("trace", "--", "sh", "-c", f'"{sys.executable}" "{MODELS}"')
    assert result.out == "torch.Size([2, 16, 32])\n"
    assert "aten.sin" in result.err
    command = ["init", "--from-trace", "model.trace", "--gpu-targets", "cpu,gfx11"]
    assert "warning" not in run(*command, "--dtypes", "fp16").err
    rest = positions("fp16") | positions("fp32")
    assert kinds() == expected("fp16", "channels_first") | rest
    possible = {instance.call for instance in full("gfx11-generic").instances}
    assert kinds("gfx11-generic") == (expected("fp16", "channels_first") | rest) & possible

    folder = ROOT / "build/tests/round-trip"  # which stays, so that a second run compiles nothing
    wheel = run("build", "--gpu-targets", "cpu", "--build-dir", folder).out.strip()
    shutil.unpack_archive(wheel, "site", "zip")
    environment = os.environ | {"PYTHONPATH": "site", "CK_TRACE": "ran"}
    result = subprocess.run(
        [sys.executable, "-c", ALL_WAYS], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "7 0\n" * 3, result.stderr
    assert "epilogue=bias_relu" in Path("ran").read_text()
    for op in ("rmsnorm", "rotary", "elementwise"):
        assert f"op={op} inputs=fp16" in Path("ran").read_text()


def test_children_threads_and_gradients(run, monkeypatch):
    Path("sitecustomize.py").write_text("print('mine')")
    monkeypatch.setenv("PYTHONPATH", f"{Path.cwd()}:{ROOT / 'library/python'}")
    result = run("trace", "--out", "t/trace", "--", sys.executable, "-c", TRAINING, status=3)
    assert result.out == "mine\n"
    assert "aten.matmul: no kernel takes torch.complex64" in result.err
    assert "ended with status 3" in result.err
    run("init", "--from-trace", "t/trace")
    convolutions = {f"conv1d_{name}_fp32_channels_first_*" for name in ("fwd", "bwd_weight")}
    assert kinds() == convolutions | {"batched_gemm_fp64_mk_kn_*"}


def test_nothing_is_lost_to_a_command_that_records_nothing(run):
    Path("notes").write_text("mine")
    assert "not what" in run("trace", "--out", "notes", "--", "true", status=2).err
    assert "made no call" in run("trace", "--", "true", status=1).err
    assert "status 5" in run("trace", "--", "sh", "-c", "exit 5", status=5).err
    assert "not a program" in run("trace", "--", "python model.py", status=2).err
    assert [path.name for path in Path().iterdir()] == ["notes"]


def test_an_exported_program_with_dynamic_axes(run):
    import torch

    from tests.trim.models import Model

    dynamic = [dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)]
    program = torch.export.export(Model(), (torch.ones(2, 3, 16, 16),), dynamic_shapes=dynamic)
    torch.export.save(program, "model.pt2")
    assert "aten.sin" in run("init", "--from-model", "model.pt2", "--dtypes", "bf16").err
    assert kinds() == expected("bf16", "channels_first") | positions("bf16") | positions("fp32")
    torch.save(Model().state_dict(), "weights.pt")
    error = run("init", "--force", "--from-model", "weights.pt", status=2).err
    assert "holds no exported program" in error

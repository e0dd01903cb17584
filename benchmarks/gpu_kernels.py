"""GPU kernels beside PyTorch's (cuBLAS and cuDNN, or their ROCm twins), on random data.

It measures the installed ck_kernels, or in a checkout a build that it makes for this machine's GPU.
The targets are those set for an H100.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ck_kernels as ck

OPS = "gemm,gemm_multi_d,softmax,layernorm,reduce,conv2d_fwd,conv2d_bwd_data"
# ResNet-50's 3 x 3 layers: channels, input size, stride.
LAYERS = [(64, 56, 1), (128, 56, 2), (128, 28, 1), (256, 28, 2), (256, 14, 1), (512, 14, 2)]
LAYERS += [(512, 7, 1)]
BATCH = 128
CALLS = 20  # between two events, so that launches overlap as they do in a model


class Case(NamedTuple):
    name: str
    op: str
    dtype: str
    ours: Callable[..., Any]
    theirs: Callable[[], Any]
    target: float
    flops: int = 0
    traffic: int = 0  # bytes, for the ops that memory limits


def gpu_label(torch: Any) -> str:
    return "hip:0" if torch.version.hip else "cuda:0"


def product_cases(torch: Any) -> Iterator[Case]:
    for name, dtype in (("fp16", torch.float16), ("bf16", torch.bfloat16)):
        for n in (4096, 8192):
            a, b, out = torch.randn(3, n, n, dtype=dtype, device="cuda")
            ours, theirs = (partial(function, a, b, out=out) for function in (ck.gemm, torch.mm))
            yield Case(f"{name} GEMM, {n} cubed", "gemm", name, ours, theirs, 0.85, 2 * n**3)
            for instance in ck.instances("gemm", name, gpu_label(torch)):
                if instance.id == f"gemm_{name}_mk_kn_mma_128x128":
                    pinned = partial(ours, instance=instance)
                    label = f"{name} GEMM, {n} cubed, `mma`"
                    yield Case(label, "", name, pinned, theirs, 0.45, 2 * n**3)

    a, b = (torch.randn(shape, device="cuda").half() / 8 for shape in ((4096, 1024), (1024, 4096)))
    d0, d1 = torch.randn(2, 4096, 4096, dtype=torch.float16, device="cuda")
    yield Case(
        "fp16 GEMM + add + add + GELU, 4096 x 4096 x 1024",
        "gemm_multi_d",
        "fp16",
        partial(ck.gemm_multi_d, a, b, d0, d1, epilogue="add_add_fastgelu"),
        lambda: torch.nn.functional.gelu(a @ b + d0 + d1, approximate="tanh"),
        1.2,
        2 * 4096 * 4096 * 1024,
    )


def row_cases(torch: Any) -> Iterator[Case]:
    for name, dtype in (("fp16", torch.float16), ("bf16", torch.bfloat16), ("fp32", torch.float32)):
        x = torch.randn(16384, 4096, dtype=dtype, device="cuda")
        gamma, beta = torch.randn(2, 4096, dtype=dtype, device="cuda")
        layer_norm = partial(torch.nn.functional.layer_norm, x, (4096,), gamma, beta)
        for op, ours, theirs, passes in (
            ("softmax", partial(ck.softmax, x), partial(x.softmax, -1), 2),
            ("layernorm", partial(ck.layernorm, x, gamma, beta), layer_norm, 2),
            ("reduce", partial(ck.reduce, x, "sum", -1), partial(x.sum, -1), 1),
        ):
            label = f"{name} {op}, 16384 x 4096"
            yield Case(label, op, name, ours, theirs, 1.0, traffic=passes * x.nbytes)


def conv_cases(torch: Any) -> Iterator[Case]:
    def image(*shape: int) -> Any:
        values = torch.randn(shape, dtype=torch.float16, device="cuda")
        return values.contiguous(memory_format=torch.channels_last)

    def input_gradient(dy: Any, x: Any, w: Any, stride: int) -> Any:
        window = ([stride] * 2, [1, 1], [1, 1], False, [0, 0], 1)
        return torch.ops.aten.convolution_backward(dy, x, w, None, *window, [True, False, False])[0]

    for channels, size, stride in LAYERS:
        x, w = image(BATCH, channels, size, size), image(channels, channels, 3, 3) / 32
        dy = image(BATCH, channels, size // stride, size // stride)
        window: dict[str, Any] = {"stride": stride, "padding": 1}
        layer, flops = f"{channels} channels at {size}, stride {stride}", 18 * channels * dy.numel()
        ours, theirs = (partial(f, x, w, **window) for f in (ck.conv_fwd, torch.conv2d))
        yield Case(f"conv forward, {layer}", "conv2d_fwd", "fp16", ours, theirs, 0.5, flops)
        ours = partial(ck.conv_bwd_data, dy, w, tuple(x.shape), **window)
        theirs = partial(input_gradient, dy, x, w, stride)
        label = f"conv backward data, {layer}"
        yield Case(label, "conv2d_bwd_data", "fp16", ours, theirs, 0.5, flops)


def measure(torch: Any, sides: list[Callable[[], Any]], rounds: int) -> list[float]:
    """Median seconds of each side. They take turns, so that they meet the same clock speeds."""
    samples: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for function, times in zip(sides, samples, strict=True):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            function()
            start.record()
            for _ in range(CALLS):
                function()
            end.record()
            end.synchronize()
            times.append(start.elapsed_time(end) / CALLS / 1e3)
    return [statistics.median(times) for times in samples]


def report(torch: Any, case: Case, rounds: int) -> None:
    # A result that is wrong has no speed.
    result, expected = case.ours().float(), case.theirs().float()
    torch.testing.assert_close(result, expected, rtol=0.02, atol=0.01 * expected.abs().max().item())
    ours, theirs = measure(torch, [case.ours, case.theirs], rounds)
    rate = f"{(case.flops or case.traffic) / ours / 1e12:.3g} {'TFLOP/s' if case.flops else 'TB/s'}"
    met = "yes" if theirs / ours >= case.target else "no"
    cells = (case.name, f"{ours * 1e6:.1f}", rate, f"{theirs * 1e6:.1f}", f"{theirs / ours:.2f}")
    print(f"| {' | '.join(cells)} | {case.target} | {met} |", flush=True)


def each_instance(torch: Any, case: Case) -> Iterator[Case]:
    for instance in ck.instances(case.op, case.dtype, gpu_label(torch)) if case.op else ():
        pinned = partial(case.ours, instance=instance)
        try:
            pinned()
        except ck.ArgumentError:
            continue
        yield case._replace(name=f"... `{instance.id}`", ours=pinned)


def build_if_needed(
    name: str = "gpu_kernels",
    ops: str = OPS,
    targets: str = "native",
    dtypes: str = "fp32,fp16,bf16",
) -> None:
    try:
        ck.get_include()
    except ck.PackError:
        folder = Path(__file__).parents[1] / "build/benchmarks" / name
        command = [sys.executable, "-m", "buildcfg", "build", f"--gpu-targets={targets}"]
        command += [f"--ops={ops}", f"--dtypes={dtypes}"]
        command += [f"--build-dir={folder}", f"--stage={folder / 'stage'}"]
        os.environ["CK_KERNELS_ROOT"] = subprocess.check_output(command, text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="turns of each side (default: 9)")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows that hold this text")
    parser.add_argument("--instances", action="store_true", help="also every instance that fits")
    options = parser.parse_args()
    try:
        import torch
    except ImportError:
        print("Not measured: PyTorch is not installed.")
        return
    if not torch.cuda.is_available():
        print("Not measured: PyTorch finds no GPU.")
        return

    build_if_needed()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}.\n")
    print("| Problem | us | Rate | PyTorch, us | Ratio | Target | Met |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for cases in (product_cases, row_cases, conv_cases):
        for case in cases(torch):
            if options.only in case.name:
                report(torch, case, options.rounds)
                for pinned in each_instance(torch, case) if options.instances else ():
                    report(torch, pinned, 3)


if __name__ == "__main__":
    main()

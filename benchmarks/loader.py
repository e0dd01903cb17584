"""Measures the loader: its import, the first call, and the overhead of later calls.

It measures the installed ck_kernels, or in a checkout a small build that it makes. The GPU rows
need PyTorch.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ck_kernels as ck

PROCESSES = 9
ROUNDS = 41
CALLS = 200  # few enough that the GPU's launch queue never fills
SIZE = 64

# CPU units are shared libraries, so the process map shows which are open.
FIRST_USE = """
import json, os, time
import numpy as np

def units():
    with open("/proc/self/maps") as maps:
        files = {line[line.index("/"):].strip() for line in maps if "/" in line}
    in_packs = [file for file in files if os.path.exists(os.path.dirname(file) + "/index.txt")]
    return sum(not file.endswith(".kind.so") for file in in_packs)

start = time.perf_counter()
import ck_kernels as ck
imported = time.perf_counter()
opened_by_import = units()
a = np.ones((8, 8), np.float16)
before = time.perf_counter()
ck.gemm(a, a)
called = time.perf_counter()
print(json.dumps([imported - start, opened_by_import, called - before, units()]))
"""


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def first_use() -> None:
    command = [sys.executable, "-c", FIRST_USE]
    with tempfile.TemporaryDirectory() as cache:
        # An installed package has bytecode. The first process writes it, and does not count.
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        outputs = [subprocess.check_output(command, env=environment) for _ in range(1 + PROCESSES)]
    runs = [json.loads(output) for output in outputs[1:]]
    importing, opened, calling, used = map(statistics.median, zip(*runs, strict=True))
    measured = f"{importing * 1e3:.1f} ms, {opened} units"
    row("`import ck_kernels`, beyond NumPy", measured, "", "", "40 ms, 0 units")
    row("first call, on the CPU", f"{calling * 1e3:.1f} ms, {used} unit", "", "", "1 unit")


def per_call(functions: list[Callable[[], Any]], wait: Callable[[], Any]) -> list[float]:
    """The median host time of a call of each, in microseconds. They take turns, to share noise."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(ROUNDS):
        for function, samples in zip(functions, times, strict=True):
            wait()
            start = time.perf_counter()
            for _ in range(CALLS):
                function()
            samples.append((time.perf_counter() - start) / CALLS * 1e6)
    return [statistics.median(samples) for samples in times]


def compare(
    what: str,
    ours: Callable[[], Any],
    baseline: Callable[[], Any],
    wait: Callable[[], Any] = lambda: None,
    target: str = "",
) -> None:
    own, other = per_call([ours, baseline], wait)
    row(what, f"{own:.1f} us", f"{other:.1f} us", f"{own / other:.2f}", target)


def host_calls(library: str, ones: Callable[[tuple[int, ...]], Any]) -> None:
    """On arrays so small that nearly all the time is the loader's and the runtime's."""
    a, vector, x, w = ones((8, 8)), ones((8,)), ones((1, 2, 4, 4)), ones((2, 2, 3, 3))
    calls = {
        "gemm": lambda: ck.gemm(a, a),
        "gemm_multi_d": lambda: ck.gemm_multi_d(a, a, vector),
        "conv_fwd": lambda: ck.conv_fwd(x, w, padding=1),
        "softmax": lambda: ck.softmax(a),
        "layernorm": lambda: ck.layernorm(a, vector, vector),
    }
    built = {op: call for op, call in calls.items() if ck.has(op, "fp16", "cpu")}
    for op, spent in zip(built, per_call(list(built.values()), lambda: None), strict=True):
        row(f"`{op}` of tiny {library} arrays, on the CPU", f"{spent:.1f} us", "", "", "")


def gpu_calls(torch: Any) -> None:
    a, b, out = torch.randn(3, SIZE, SIZE, dtype=torch.float16, device="cuda")
    wait, where = torch.cuda.synchronize, f"{SIZE} x {SIZE} on {torch.cuda.get_device_name()}"
    compare(
        f"`gemm` against `torch.mm`, {where}",
        lambda: ck.gemm(a, b),
        lambda: torch.mm(a, b),
        wait,
        "1.5 or less",
    )
    compare(
        "the same, with `out=`", lambda: ck.gemm(a, b, out), lambda: torch.mm(a, b, out=out), wait
    )
    if ck.has("softmax", "fp16", a.device):
        compare("`softmax` against PyTorch's", lambda: ck.softmax(a), lambda: a.softmax(-1), wait)
    if ck.has("conv2d_fwd", "fp16", a.device):
        x, w = a.view(1, 16, 16, 16), b.view(-1)[: 16 * 16 * 9].view(16, 16, 3, 3)
        compare(
            "`conv_fwd` against PyTorch's",
            lambda: ck.conv_fwd(x, w, padding=1),
            lambda: torch.conv2d(x, w, padding=1),
            wait,
        )


def build_if_needed(with_gpu: bool) -> None:
    try:
        ck.get_include()
    except ck.PackError:
        folder = Path(__file__).parents[1] / "build" / "bench-loader"
        command = [sys.executable, "-m", "buildcfg", "build", "--dtypes=fp16"]
        command += ["--ops=gemm,gemm_multi_d,conv2d_fwd,softmax,layernorm"]
        command += [f"--gpu-targets=cpu{',native' * with_gpu}"]
        command += [f"--build-dir={folder}", f"--stage={folder / 'stage'}"]
        os.environ["CK_KERNELS_ROOT"] = subprocess.check_output(command, text=True).strip()


def optional_torch() -> Any:
    try:
        import torch
    except ImportError:
        return None
    return torch


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch = optional_torch()
    with_gpu = torch is not None and torch.cuda.is_available()
    build_if_needed(with_gpu)
    row("What", "ck_kernels", "Baseline", "Ratio", "Target")
    row(*["---"] * 5)
    if ck.has("gemm", "fp16", "cpu"):
        first_use()
        a = np.ones((8, 8), np.float16)
        compare("`gemm` against `np.matmul`, 8 x 8", lambda: ck.gemm(a, a), lambda: a @ a)
        host_calls("NumPy", lambda shape: np.ones(shape, np.float16))
        if torch is not None:
            host_calls("PyTorch", lambda shape: torch.ones(shape, dtype=torch.float16))
    else:
        row("import and first call", "not measured: no fp16 gemm for the CPU", "", "", "")
    if with_gpu:
        gpu_calls(torch)
    else:
        row("`gemm` against `torch.mm` on a GPU", "not measured: no GPU", "", "", "1.5 or less")


if __name__ == "__main__":
    main()

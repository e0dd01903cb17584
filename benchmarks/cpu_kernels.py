"""CPU kernels beside NumPy's OpenBLAS and PyTorch, on the same threads and random data.

Builds the kernels that it needs, unless CK_KERNELS_ROOT names a build.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]

# m, n, k, and whether B is transposed.
PRODUCTS = [(1024, 1024, 1024, False), (1024, 1024, 1024, True), (128, 3072, 768, True)]
PRODUCTS += [(1, 4096, 4096, True), (1, 3072, 768, False)]
# Channels, filters, input size, filter size, stride and groups, of ResNet-50 and of MobileNetV2.
LAYERS = [(3, 64, 224, 7, 2, 1), (64, 64, 56, 3, 1, 1), (128, 128, 28, 3, 1, 1)]
LAYERS += [(256, 256, 14, 3, 1, 1), (512, 512, 7, 3, 1, 1), (256, 64, 56, 1, 1, 1)]
LAYERS += [(256, 256, 28, 3, 2, 1)]
DEPTHWISE = [(96, 96, 112, 3, 2, 96), (144, 144, 56, 3, 1, 144), (576, 576, 14, 3, 1, 576)]
BATCH = 8
MOST_PRODUCTS, MOST_ELEMENTS = 2 * 10**9, 10**7  # of a call that is drawn from the zoo

# The pools of OpenBLAS and OpenMP spin for a while after a call, on the cores that the other side
# is about to need.
PAUSE_SECONDS = 0.15
ROUND_SECONDS = 0.1


MEAN_TARGET, WORST_TARGET = 0.95, 0.5


class Case(NamedTuple):
    group: str
    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def build() -> str:
    folder = REPOSITORY / "build/benchmarks/cpu_kernels"
    flags = ["--gpu-targets=cpu", "--ops=gemm,batched_gemm,conv[12]d_*,softmax,layernorm,reduce"]
    flags += ["--dtypes=fp32,fp16,bf16,int8"]
    places = ["--build-dir", str(folder / "build"), "--stage", str(folder / "stage")]
    command = [sys.executable, "-m", "buildcfg", "build", *flags, *places]
    return subprocess.check_output(command, cwd=REPOSITORY, text=True).strip()


def best_openblas_kernel() -> str:
    """OpenBLAS takes an old kernel on a CPU that it does not know, so each is tried by name."""
    features = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"Haswell": "avx2", "Zen": "avx2", "SkylakeX": "avx512vl"}
    code = (
        "import numpy, timeit; a = numpy.random.rand(1024, 1024).astype('f');"
        "print(min(timeit.repeat(lambda: a @ a, number=1, repeat=8)))"
    )

    def seconds(kernel: str) -> float:
        environment = os.environ | ({"OPENBLAS_CORETYPE": kernel} if kernel else {})
        return float(subprocess.check_output([sys.executable, "-c", code], env=environment))

    return min(["", *(name for name, need in needs.items() if need in features)], key=seconds)


def product_cases(torch: Any, ck: Any) -> Iterator[Case]:
    import numpy as np

    random = np.random.default_rng(0)
    for n in (512, 1024, 2048):
        a, b, out = random.standard_normal((3, n, n), np.float32)
        sides = (partial(function, a, b, out=out) for function in (ck.gemm, np.matmul))
        yield Case("fp32 GEMM, beside OpenBLAS", f"{n} cubed", *sides)

    types = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
    for (name, dtype), (m, n, k, turned) in product(
        (types | {"int8": torch.int8}).items(), PRODUCTS
    ):
        # Without instructions for fp16, PyTorch takes seconds unless B is as a linear layer has it.
        if name != "fp16" or turned:
            a, b = ((20 * torch.randn(shape)).to(dtype) for shape in ((m, k), (n, k)))
            b = b.T if turned else b.T.contiguous()
            theirs = partial(torch._int_mm if name == "int8" else torch.mm, a, b)
            group = "GEMM of one row" if m == 1 else f"{name} GEMM"
            label = f"{name}, {m} x {n} x {k}, mk_{'nk' if turned else 'kn'}"
            yield Case(group, label, partial(ck.gemm, a, b), theirs)


def convolution_cases(torch: Any, ck: Any) -> Iterator[Case]:
    layouts = {"first": torch.contiguous_format, "last": torch.channels_last}
    layers = [("fp32", each) for each in LAYERS + DEPTHWISE] + [("bf16", e) for e in LAYERS[1::2]]
    for (name, layout), (dtype, (c, k, size, taps, stride, groups)) in product(
        layouts.items(), layers
    ):
        x, w = (
            torch.randn(shape).to(torch.bfloat16 if dtype == "bf16" else torch.float32)
            for shape in ((BATCH, c, size, size), (k, c // groups, taps, taps))
        )
        x, w = (each.contiguous(memory_format=layout) for each in (x, w))
        window = {"stride": stride, "padding": taps // 2, "groups": groups}
        sides = (partial(f, x, w, x.new_zeros(k), **window) for f in (ck.conv_fwd, torch.conv2d))
        group = "depthwise convolution" if groups > 1 else f"{dtype} convolution"
        yield Case(
            group, f"{c} to {k} at {size}, {taps} x {taps} / {stride}, channels-{name}", *sides
        )


def row_cases(torch: Any, ck: Any) -> Iterator[Case]:
    for dtype, shape in product((torch.float32, torch.bfloat16), ((1024, 768), (6144, 128))):
        x, (gamma, beta) = torch.randn(shape).to(dtype), torch.randn(2, shape[1]).to(dtype)
        layer_norm = partial(torch.nn.functional.layer_norm, x, shape[1:], gamma, beta)
        for op, ours, theirs in (
            ("softmax", partial(ck.softmax, x), partial(x.softmax, -1)),
            ("layernorm", partial(ck.layernorm, x, gamma, beta), layer_norm),
            ("sums of rows", partial(ck.reduce, x, "sum", 1), partial(x.sum, 1)),
            ("sums of columns", partial(ck.reduce, x, "sum", 0), partial(x.sum, 0)),
        ):
            yield Case("row ops", f"{op}, {shape[0]} x {shape[1]}, {dtype}", ours, theirs)


def suits_the_cpu(problem: Any) -> bool:
    # PyTorch 2.13 writes past its memory in the weight gradient of such a first layer.
    last = problem.op == "conv_bwd_weight" and problem.layout == "channels_last"
    if last and problem.channels <= 4 and max(problem.taps) == 1 < max(problem.stride):
        return False
    return problem.products <= MOST_PRODUCTS and problem.elements <= MOST_ELEMENTS


def zoo_cases(file: Path, seed: int, torch: Any, ck: Any) -> Iterator[Case]:
    """In fp32 and bf16 by turns. Both sides allocate their result."""
    from peer_calls import case_of, checked
    from zoo_calls import zoo_calls

    small = (call for call in zoo_calls(file, seed) if suits_the_cpu(call[2]))
    types = cycle({"fp32": torch.float32, "bf16": torch.bfloat16}.items())
    for (group, model, problem), (name, dtype) in zip(small, types, strict=False):
        problem = problem._replace(dtype=name)
        op, arguments, theirs = case_of(problem, partial(random_tensor, torch, dtype))
        arguments.pop("out", None)
        ours = checked(str(problem), partial(getattr(ck.ops, op), **arguments), theirs().float())
        yield Case(f"{name} {group}", f"{model}: {problem}", ours, theirs)


def random_tensor(torch: Any, dtype: Any, *shape: int) -> Any:
    return torch.randn(shape).to(dtype)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    import torch

    import ck_kernels as ck

    torch.manual_seed(0)
    if options.zoo:
        yield from islice(zoo_cases(options.zoo, options.seed, torch, ck), options.count)
        return
    for each in (product_cases, convolution_cases, row_cases):
        yield from each(torch, ck)


def measure(case: Case, rounds: int, threads: int) -> list[float]:
    """Median seconds of each side. They take turns, so that both meet the same disturbances."""
    # On one thread, CPU time leaves out what other processes take.
    clock = time.thread_time if threads == 1 else time.perf_counter
    samples: list[list[float]] = [[], []]
    for _ in range(rounds):
        for function, times in zip((case.ours, case.theirs), samples, strict=True):
            time.sleep(PAUSE_SECONDS if threads > 1 else 0)
            function()
            end = clock() + ROUND_SECONDS
            while (start := clock()) < end:
                function()
                times.append(clock() - start)
    return [statistics.median(times) for times in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, help="default: those that ck_kernels would use")
    parser.add_argument("--rounds", type=int, default=5, help="turns of each side (default: 5)")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows that hold this text")
    parser.add_argument("--zoo", type=Path, metavar="FILE", help="draw calls from zoo.py's file")
    parser.add_argument("--count", type=int, default=500, help="of those calls (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="of that draw (default: 0)")
    options = parser.parse_args()

    os.environ["CK_KERNELS_ROOT"] = os.environ.get("CK_KERNELS_ROOT") or build()
    sys.path.insert(0, str(REPOSITORY / "library/python"))
    if options.threads:
        os.environ["CK_NUM_THREADS"] = str(options.threads)
    # The peers read their settings when they are imported, and ck_kernels may import NumPy.
    ask = "import ck_kernels as ck; cpu = ck.devices()[0]; print(cpu.compute_units, cpu.name)"
    answer = subprocess.check_output([sys.executable, "-c", ask], cwd=sys.path[0], text=True)
    threads, machine = answer.strip().split(" ", 1)
    os.environ.update(
        OPENBLAS_NUM_THREADS=threads, OMP_NUM_THREADS=threads, MKL_NUM_THREADS=threads
    )
    if kernel := best_openblas_kernel():
        os.environ["OPENBLAS_CORETYPE"] = kernel

    print(f"{machine}; threads: {threads}; OpenBLAS kernel: {kernel or 'its own choice'}; ", end="")
    print(f"convolutions have batch {BATCH}.\n")
    print("| Group | Problem | us | Baseline, us | Ratio |\n|---|---|--:|--:|--:|")
    ratios = defaultdict(list)
    for case in cases(options):
        if options.only in (row := f"| {case.group} | {case.name} |"):
            ours, theirs = measure(case, options.rounds, int(threads))
            print(row, f"{ours * 1e6:.0f} | {theirs * 1e6:.0f} | {theirs / ours:.2f} |", flush=True)
            ratios[case.group].append(theirs / ours)
    print("\n| Group | Problems | Mean | Worst |\n|---|--:|--:|--:|")
    everything = [ratio for group in ratios.values() for ratio in group]
    for name, each in {"**All**": everything, **ratios}.items():
        print(f"| {name} | {len(each)} | {statistics.geometric_mean(each):.2f} | {min(each):.2f} |")
    print(f"\nThe target is a mean of {MEAN_TARGET}, and none below {WORST_TARGET}.")


if __name__ == "__main__":
    main()

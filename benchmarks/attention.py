"""Attention beside PyTorch's backends, on random data: on the GPU if there is one, and on the CPU.

It measures the installed ck_kernels, or in a checkout a build that it makes for this machine. The
GPU's targets are those set for an H100.
"""

import argparse
import itertools
import os
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from gpu_kernels import build_if_needed
from torch.nn.attention import SDPBackend, sdpa_kernel

import ck_kernels as ck
from buildcfg.speeds.timing import CALLS, gpu_label, graph_timer, leave_default_stream

BACKENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}
# What each group is held to, in geometric mean. "best" is the fastest backend on each problem.
TARGETS = {"long": {"flash": 1.25, "cuDNN": 0.8}, "decoding": {"best": 1.0}, "cpu": {"best": 0.9}}
TOKENS, WIDTH = 16384, 2048  # of every long problem, as FlashAttention's papers have them

Call = Callable[[], Any]


class Case(NamedTuple):
    dtype: torch.dtype
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    size: int
    mask: str = "none"

    def __str__(self) -> str:
        heads = f"{self.heads}/{self.key_heads}" if self.key_heads < self.heads else self.heads
        shape = f"{self.batch} x {heads} x {self.queries} x {self.keys} x {self.size}"
        return f"{str(self.dtype).removeprefix('torch.')}, {shape}, mask {self.mask}"

    def rate(self, seconds: float) -> str:
        per_head = self.batch * self.keys * self.size / seconds
        if self.queries == 1:
            return f"{2 * per_head * self.key_heads * self.dtype.itemsize / 1e9:.0f} GB/s"
        share = 2 if self.mask == "causal" else 4
        return f"{share * per_head * self.heads * self.queries / 1e9:,.0f} GFLOP/s"

    def arguments(self, device: str) -> tuple[list[Any], dict[str, Any]]:
        random = partial(torch.randn, dtype=self.dtype, device=device)
        q = random(self.batch, self.heads, self.queries, self.size)
        k, v = random(2, self.batch, self.key_heads, self.keys, self.size)
        mask = random(self.batch, 1, self.queries, self.keys) > -1 if self.mask == "array" else None
        return [q, k, v, mask], {"is_causal": self.mask == "causal"}


def cases(group: str) -> Iterator[Case]:
    if group == "long":
        lengths = (512, 1024, 2048, 4096, 8192)
        for size, mask, length in itertools.product((64, 128), ("none", "causal"), lengths):
            heads = WIDTH // size
            yield Case(torch.bfloat16, TOKENS // length, heads, heads, length, length, size, mask)
    elif group == "decoding":
        models = ((32, 8, 128), (16, 16, 64))  # Llama 3 8B, GPT-2 medium
        for model, batch, keys in itertools.product(models, (1, 8, 32), (1024, 4096, 32768)):
            yield Case(torch.float16, batch, *model[:2], 1, keys, model[2])
    elif group == "masked":
        yield Case(torch.float16, 32, 12, 12, 512, 512, 64, "array")
        yield Case(torch.float16, 4, 32, 32, 2048, 2048, 128, "array")
        yield Case(torch.float16, 8, 32, 32, 1, 4096, 128, "array")
    elif group == "other":
        yield Case(torch.float16, 64, 12, 12, 197, 197, 64)  # ViT-B
        yield Case(torch.float16, 2, 8, 8, 4096, 4096, 40)  # Stable Diffusion 1
        yield Case(torch.float16, 2, 8, 8, 4096, 77, 40)
        yield Case(torch.bfloat16, 4, 8, 8, 4096, 4096, 256, "causal")  # Gemma
        yield Case(torch.float32, 8, 12, 12, 1024, 1024, 64)
        yield Case(torch.float32, 2, 16, 16, 2048, 2048, 128, "causal")
    else:
        yield Case(torch.float32, 1, 6, 6, 1500, 1500, 64)  # whisper-tiny's encoder
        yield Case(torch.float32, 1, 6, 6, 1, 1500, 64)  # and its decoder
        yield Case(torch.float32, 8, 12, 12, 128, 128, 64, "array")  # DistilBERT
        yield Case(torch.float32, 4, 12, 12, 197, 197, 64)  # ViT-B
        yield Case(torch.float32, 1, 9, 3, 512, 512, 64, "causal")  # SmolLM2
        yield Case(torch.float32, 1, 9, 3, 1, 512, 64)
        yield Case(torch.float32, 1, 8, 8, 2048, 2048, 128, "causal")
        yield Case(torch.float32, 1, 32, 8, 1, 4096, 128)


def eager_timer(call: Call, on_gpu: bool) -> Callable[[], float]:
    # On one thread, CPU time leaves out what other processes take.
    alone = not on_gpu and torch.get_num_threads() == 1
    clock = time.thread_time if alone else time.perf_counter
    finish = torch.cuda.synchronize if on_gpu else lambda: None

    def seconds() -> float:
        time.sleep(0 if alone or on_gpu else 0.1)  # while the other side's threads spin
        call()
        finish()
        start = clock()
        for _ in range(calls := 4 * CALLS if on_gpu else 3):
            call()
        finish()
        return (clock() - start) / calls

    return seconds


def measure(case: Case, device: str, options: argparse.Namespace) -> dict[str, float]:
    """The median seconds of each side that takes the case. They take turns."""
    on_gpu, (arrays, flags) = device != "cpu", case.arguments(device)
    ours = partial(ck.attention, *arrays, **flags)
    flags["enable_gqa"] = case.key_heads < case.heads
    theirs = partial(torch.nn.functional.scaled_dot_product_attention, *arrays, **flags)
    timer = graph_timer if on_gpu and not options.eager else partial(eager_timer, on_gpu=on_gpu)
    sides: dict[str, Call] = {"ours": ours}
    for each in ck.instances("attention", target=gpu_label()) if options.instances else ():
        sides[each.id] = partial(ours, instance=each)
    timers, expected = {}, theirs()
    for name, call in sides.items():
        try:
            error = ((call() - expected).norm() / expected.norm()).item()
        except ck.ArgumentError:
            continue
        if not error < 4 * torch.finfo(case.dtype).eps + 1e-5:  # a wrong result has no speed
            raise AssertionError(f"{name} is off by {error} on {case}")
        timers[name] = timer(call)
    for name, backend in BACKENDS.items():
        with sdpa_kernel(backend):
            try:
                theirs()
            except RuntimeError:
                continue
            timers[name] = partial(_on_backend, backend, timer(theirs))
    rounds = [[each() for each in timers.values()] for _ in range(options.rounds)]
    return dict(zip(timers, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def _on_backend(backend: SDPBackend, timer: Callable[[], float]) -> float:
    with sdpa_kernel(backend):
        return timer()


def report(group: str, options: argparse.Namespace) -> None:
    columns = (*BACKENDS, "best")
    print(f"\n| {group} | us | Rate | {' | '.join(f'Ratio to {name}' for name in columns)} |")
    print("|---" + "|--:" * (2 + len(columns)) + "|")
    ratios: dict[str, list[float]] = {name: [] for name in columns}
    for case in cases(group):
        times = measure(case, "cpu" if group == "cpu" else "cuda", options)
        theirs = {name: times.pop(name) for name in BACKENDS if name in times}
        theirs["best"] = min(theirs.values())
        for name, seconds in times.items():
            cells = (f"{theirs[c] / seconds:.2f}" if c in theirs else "" for c in columns)
            label = case if name == "ours" else f"... `{name}`"
            print(f"| {label} | {seconds * 1e6:.1f} | {case.rate(seconds)} | {' | '.join(cells)} |")
        for name, seconds in theirs.items():
            ratios[name].append(seconds / times["ours"])
    print()
    for name, target in TARGETS.get(group, {"best": None}).items():
        if ratios[name]:
            mean = statistics.geometric_mean(ratios[name])
            met = f"; target {target}, {'met' if mean >= target else 'MISSED'}" if target else ""
            print(f"{group}, to {name}: mean {mean:.2f}, worst {min(ratios[name]):.2f}{met}")


def main() -> None:
    groups = ["long", "decoding", "masked", "other"] * torch.cuda.is_available() + ["cpu"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=groups, default=groups)
    parser.add_argument("--rounds", type=int, default=7, help="turns of each side (default: 7)")
    parser.add_argument("--threads", type=int, help="of the CPU; by default PyTorch's")
    parser.add_argument("--eager", action="store_true", help="no graphs: count the host's time too")
    parser.add_argument("--instances", action="store_true", help="also every instance that fits")
    options = parser.parse_args()

    warnings.filterwarnings("ignore", category=UserWarning)  # why each backend declines a case
    torch.manual_seed(0)
    torch.set_num_threads(options.threads or torch.get_num_threads())
    os.environ["CK_NUM_THREADS"] = str(torch.get_num_threads())
    build_if_needed("attention", "attention", "native,cpu" if groups[1:] else "cpu")
    print(f"{'; '.join(each.name for each in ck.devices())}; PyTorch {torch.__version__}.")
    print("Shapes are batch x heads/key heads x queries x keys x size.")
    if groups[1:]:
        leave_default_stream()
    for group in options.groups:
        report(group, options)


if __name__ == "__main__":
    main()

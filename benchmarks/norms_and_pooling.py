"""Norms and pooling beside PyTorch's, on the shapes of real models and random data.

It runs on the GPU if there is one, and else on the CPU. It measures the installed ck_kernels, or in
a checkout a build that it makes for this machine. The targets are those set for an H100.
"""

import argparse
import itertools
import os
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from attention import eager_timer
from gpu_kernels import build_if_needed
from torch.nn import functional

import ck_kernels as ck
from buildcfg.speeds.timing import gpu_label, graph_timer, leave_default_stream

MEAN_TARGET, WORST_TARGET = 1.1, 0.7
FORMATS = {"channels-first": torch.contiguous_format, "channels-last": torch.channels_last}

# By op: the model, the shape, and further arguments.
LAYERS: dict[str, list[tuple[str, tuple[int, ...], tuple[Any, ...]]]] = {
    "rmsnorm": [
        ("SmolLM2, one token", (1, 576), ()),
        ("SmolLM2", (2048, 576), ()),
        ("Llama 3 8B, one token each", (32, 4096), ()),
        ("Llama 3 8B", (8192, 4096), ()),
        ("Llama 3 70B", (2048, 8192), ()),
        ("Qwen3, queries", (2048 * 32, 128), ()),
    ],
    "batchnorm": [
        ("ResNet-50", (1, 64, 112, 112), ()),
        ("ResNet-50", (1, 1024, 14, 14), ()),
        ("ResNet-50", (32, 64, 112, 112), ()),
        ("ResNet-50", (32, 256, 56, 56), ()),
        ("ResNet-50", (32, 512, 28, 28), ()),
        ("ResNet-50", (32, 1024, 14, 14), ()),
        ("ResNet-50", (32, 2048, 7, 7), ()),
        ("MobileNetV2", (32, 144, 56, 56), ()),
        ("ShuffleNetV2", (32, 58, 28, 28), ()),
    ],
    "groupnorm": [
        ("Stable Diffusion", (2, 320, 64, 64), (32,)),
        ("Stable Diffusion", (2, 640, 32, 32), (32,)),
        ("Stable Diffusion", (2, 1280, 8, 8), (32,)),
        ("its decoder", (1, 128, 512, 512), (32,)),
        ("BiT", (32, 256, 56, 56), (32,)),
        ("BiT", (32, 2048, 7, 7), (32,)),
        ("PoolFormer", (32, 320, 14, 14), (1,)),
    ],
    "max_pool": [
        ("ResNet-50", (1, 64, 112, 112), ((3, 3), 2, 1)),
        ("ResNet-50", (32, 64, 112, 112), ((3, 3), 2, 1)),
        ("VGG-16", (32, 128, 112, 112), ((2, 2),)),
        ("VGG-16", (32, 512, 14, 14), ((2, 2),)),
        ("GoogLeNet", (32, 192, 56, 56), ((3, 3), 2, 0, 1, True)),
        ("YOLOv8", (8, 256, 20, 20), ((5, 5), 1, 2)),
    ],
    "avg_pool": [
        ("DenseNet-121", (32, 128, 56, 56), ((2, 2),)),
        ("DenseNet-121", (1, 512, 14, 14), ((2, 2),)),
        ("Inception v3", (32, 288, 35, 35), ((3, 3), 1, 1)),
        ("PoolFormer", (32, 320, 14, 14), ((3, 3), 1, 1, False, False)),
        ("ResNet-50", (1, 2048, 7, 7), ((7, 7),)),
        ("ResNet-50", (32, 2048, 7, 7), ((7, 7),)),
    ],
}


class Case(NamedTuple):
    op: str
    name: str
    ours: Callable[..., Any]
    theirs: Callable[[], Any]


def cases(op: str, dtypes: list[str], device: str) -> Iterator[Case]:
    formats = {"": torch.contiguous_format} if op == "rmsnorm" else FORMATS
    for (model, shape, more), dtype, layout in itertools.product(LAYERS[op], dtypes, formats):
        random = partial(torch.rand, dtype=getattr(torch, dtype), device=device)
        x = (random(shape) - 0.5).contiguous(memory_format=formats[layout])
        vectors = (random(shape[1]) + 0.5 for _ in range({"rmsnorm": 1, "groupnorm": 2}.get(op, 4)))
        arguments = (*more, *(vectors if op.endswith("norm") else ()))
        if op == "rmsnorm":
            theirs = partial(functional.rms_norm, x, shape[1:], *arguments, 1e-6)
        else:
            function = op.replace("norm", "_norm").replace("pool", "pool2d")
            theirs = partial(getattr(functional, function), x, *arguments)
        name = ", ".join(filter(None, [model, " x ".join(map(str, shape)), dtype, layout]))
        yield Case(op, name, partial(getattr(ck, op), x, *arguments), theirs)


def measure(case: Case, device: str, options: argparse.Namespace) -> dict[str, float]:
    """The median seconds of each side. They take turns."""
    on_gpu = device != "cpu"
    timer = graph_timer if on_gpu and not options.eager else partial(eager_timer, on_gpu=on_gpu)
    sides = {"ours": case.ours}
    for each in ck.instances(case.op, target=gpu_label()) if options.instances else ():
        sides[each.id] = partial(case.ours, instance=each)
    expected = case.theirs()
    timers = {"theirs": timer(case.theirs)}
    for name, call in sides.items():
        try:
            error = ((call().float() - expected).norm() / expected.float().norm()).item()
        except ck.ArgumentError:
            continue
        if not error < 2 * torch.finfo(expected.dtype).eps + 1e-4:  # a wrong result has no speed
            raise AssertionError(f"{name} is off by {error} on {case.op}, {case.name}")
        timers[name] = timer(call)
    rounds = [[each() for each in timers.values()] for _ in range(options.rounds)]
    return dict(zip(timers, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", nargs="+", choices=LAYERS, default=LAYERS)
    parser.add_argument("--dtypes", nargs="+", choices=["float32", "float16", "bfloat16"])
    parser.add_argument("--cpu", action="store_true", help="even if there is a GPU")
    parser.add_argument("--rounds", type=int, default=7, help="turns of each side (default: 7)")
    parser.add_argument("--threads", type=int, help="of the CPU; by default PyTorch's")
    parser.add_argument("--eager", action="store_true", help="no graphs: count the host's time too")
    parser.add_argument("--instances", action="store_true", help="also every instance that fits")
    options = parser.parse_args()

    on_gpu = torch.cuda.is_available() and not options.cpu
    device, dtypes = ("cuda", ["float16", "float32"]) if on_gpu else ("cpu", ["float32"])
    torch.manual_seed(0)
    torch.set_num_threads(options.threads or torch.get_num_threads())
    os.environ["CK_NUM_THREADS"] = str(torch.get_num_threads())
    build_if_needed("norms_and_pooling", ",".join(LAYERS), "native" if on_gpu else "cpu")
    print(f"{ck.devices()[-on_gpu].name}; PyTorch {torch.__version__}.\n")
    if on_gpu:
        leave_default_stream()

    print("| Op | Problem | us | PyTorch, us | Ratio |\n|---|---|--:|--:|--:|")
    ratios = defaultdict(list)
    for op in options.ops:
        for case in cases(op, options.dtypes or dtypes, device):
            times = measure(case, device, options)
            theirs = times.pop("theirs")
            for name, ours in times.items():
                label = case.name if name == "ours" else f"... `{name}`"
                figures = f"{ours * 1e6:.1f} | {theirs * 1e6:.1f} | {theirs / ours:.2f}"
                print(f"| {op} | {label} | {figures} |", flush=True)
            layout = next((f", {each}" for each in FORMATS if each in case.name), "")
            ratios[op + layout].append(theirs / times["ours"])

    ratios["all"] = everything = [ratio for each in ratios.values() for ratio in each]
    print("\n| Op | Problems | Geometric mean | Worst |\n|---|--:|--:|--:|")
    for name, each in ratios.items():
        print(f"| {name} | {len(each)} | {statistics.geometric_mean(each):.2f} | {min(each):.2f} |")
    if on_gpu:
        met = (
            statistics.geometric_mean(everything) >= MEAN_TARGET and min(everything) >= WORST_TARGET
        )
        print(
            f"\nTarget: {MEAN_TARGET}, and none below {WORST_TARGET}; {'met' if met else 'MISSED'}."
        )


if __name__ == "__main__":
    main()

"""The distinct calls of real models on a GPU, beside PyTorch's, both replayed from graphs.

It measures the installed ck_kernels, or in a checkout a build that it makes for this machine's GPU.
The targets are those set for an H100.
"""

import argparse
import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from gpu_kernels import build_if_needed
from model_calls import TARGETS, Rows, calls
from peer_calls import case_of, checked, expected_of
from ratio_plot import ratio_plot
from zoo_calls import zoo_calls

import ck_kernels as ck
from buildcfg.speeds.shapes import Problem
from buildcfg.speeds.timing import (
    contenders,
    gpu_label,
    graph_timer,
    leave_default_stream,
    random_tensor,
    release_past_graphs,
    takers,
)

OPS = "gemm,gemm_multi_d,batched_gemm,conv1d_*,conv2d_*,softmax,layernorm,reduce"
MEAN_TARGET, WORST_TARGET = 0.95, 0.5
REGRET_TARGETS = 0.03, 0.15  # of dispatch beside the best instance: on average, and at worst


def measure(problem: Problem | Rows, options: argparse.Namespace) -> dict[str, float]:
    """The median seconds of each side. They take turns."""
    case = case_of(problem, partial(random_tensor, problem.dtype))
    expected = expected_of(case)
    ours = partial(getattr(ck.ops, case.op), **case.arguments)
    sides = {"theirs": case.theirs, "ours": checked(str(problem), ours, expected)}
    if options.instances:
        instances = ck.instances(case.op, problem.dtype, gpu_label())
        found = takers(case.op, case.arguments, instances)
        pinned = {i.id: checked(f"{i.id} on {problem}", call, expected) for i, call, _ in found}
        sides |= {name: pinned[name] for name in contenders(pinned)[0]}
    timers = {name: graph_timer(call) for name, call in sides.items()}
    rounds = [[each() for each in timers.values()] for _ in range(options.rounds)]
    return dict(zip(timers, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def summary(ratios: dict[str, list[float]]) -> Iterator[str]:
    yield "\n| Group | Calls | Mean | Worst | Target mean |\n|---|--:|--:|--:|--:|"
    everything = [ratio for each in ratios.values() for ratio in each]
    for name, each in {"**All**": everything, **ratios}.items():
        figures = f"{len(each)} | {statistics.geometric_mean(each):.2f} | {min(each):.2f}"
        yield f"| {name} | {figures} | {TARGETS.get(name, MEAN_TARGET)} |"
    below = sum(ratio < WORST_TARGET for ratio in everything)
    yield f"\nBelow {WORST_TARGET}: {below} (target: none)."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns of each side (default: 5)")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows that hold this text")
    parser.add_argument(
        "--instances", action="store_true", help="also the instances that come close"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios, as SVG")
    parser.add_argument("--zoo", type=Path, metavar="FILE", help="draw calls from zoo.py's file")
    parser.add_argument("--count", type=int, default=500, help="of those calls (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="of that draw (default: 0)")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        print("Not measured: PyTorch finds no GPU.")
        return

    build_if_needed("model_shapes", OPS, dtypes="fp32,fp16,int8,fp8")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    leave_default_stream()
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}.\n")
    print("| Group | Model | Call | us | PyTorch, us | Ratio |\n|---|---|---|--:|--:|--:|")
    ratios, regrets = defaultdict(list), []
    drawn = options.zoo and itertools.islice(zoo_calls(options.zoo, options.seed), options.count)
    for group, model, problem in sorted(drawn, key=lambda call: call[0]) if drawn else calls():
        row = f"| {group} | {model} | {problem} |"
        if options.only not in row:
            continue
        release_past_graphs()
        times = measure(problem, options)
        theirs = times.pop("theirs")
        for name, seconds in times.items():
            figures = f"{seconds * 1e6:.1f} | {theirs * 1e6:.1f} | {theirs / seconds:.2f}"
            print(row if name == "ours" else f"| | | `{name}` |", figures, "|", flush=True)
        ratios[group].append(theirs / times["ours"])
        regrets.append(times["ours"] / min(times.values()))
    print("\n".join(summary(ratios)))
    if options.instances:
        mean, worst = statistics.geometric_mean(regrets) - 1, max(regrets) - 1
        over = sum(each - 1 > REGRET_TARGETS[1] for each in regrets)
        print(f"Dispatch is behind the best instance by {mean:.1%}, and at worst by {worst:.0%};")
        print(f"the targets are {REGRET_TARGETS}, and {over} calls miss the second.")
    if options.plot:
        options.plot.write_text(ratio_plot(ratios))


if __name__ == "__main__":
    main()

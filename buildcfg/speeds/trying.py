"""Times every installed tile that takes a problem."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import torch

import ck_kernels as ck
from buildcfg.base.errors import BuildError
from buildcfg.inputs.speeds import tile_key
from buildcfg.speeds.regression import Call, Sample
from buildcfg.speeds.shapes import PASSES, Problem, random_problems
from buildcfg.speeds.timing import (
    CALLS,
    contenders,
    gpu_label,
    graph_timer,
    leave_default_stream,
    random_tensor,
    release_past_graphs,
    takers,
)

# Types that share their figures, and how many of each round of problems they get.
_SHARES = {("fp16", "bf16"): 20, ("fp32",): 3, ("int8",): 1, ("fp8",): 1, ("bf8",): 1}
_OPS = ("gemm", "batched_gemm", *PASSES)
_ROUNDS = 2
_GRAPH_SECONDS = 3e-4  # long calls need fewer repeats


@cache
def _instances(op: str, dtype: str) -> list[ck.Instance]:
    return [each for each in ck.instances(op, dtype, gpu_label()) if {*each.dtypes} == {dtype}]


def find_gpu() -> tuple[ck.Device, dict[str, int]]:
    """PyTorch's current one, and the share of each type that is to be measured on it."""
    if not torch.cuda.is_available():
        raise BuildError("PyTorch finds no GPU", "run this on the GPU that the figures are for")
    try:
        device = {each.label: each for each in ck.devices()}[gpu_label()]
    except (ck.Error, KeyError) as error:
        hint = "`buildcfg verify` says what is installed, and why a GPU is not found"
        raise BuildError(f"ck_kernels cannot use PyTorch's GPU: {error}", hint) from None
    found = {}
    for dtypes, share in _SHARES.items():
        if having := [name for name in dtypes if any(_instances(op, name) for op in _OPS)]:
            found[having[0]] = share
    if not found:
        hint = "build gemm or conv2d with --gpu-targets native, and install that"
        raise BuildError(f"no product or convolution is installed for the {device.name}", hint)
    return device, found


def measure(problem: Problem) -> Call:
    instances = [i for i in _instances(problem.op, problem.dtype) if i.layout == problem.layout]
    arguments = problem.arguments(partial(random_tensor, problem.dtype)) if instances else {}
    calls: dict[str, tuple[Callable[[], Any], dict[str, float]]] = {}
    for each, call, work in takers(problem.op, arguments, instances):
        call()
        kernel = str(each.parameters["kernel"])
        calls[tile_key(kernel, problem.dtype, each.layout, each.family, each.tile)] = call, work
    close, seconds = contenders({key: call for key, (call, _) in calls.items()})
    count = min(max(round(_GRAPH_SECONDS / min(seconds.values(), default=1)), 2), CALLS)
    timers = {key: graph_timer(calls[key][0], count) for key in close}
    rounds = [{key: timer() for key, timer in timers.items()} for _ in range(_ROUNDS)]
    seconds |= {key: min(each[key] for each in rounds) for key in timers}
    return {key: Sample(seconds[key], work) for key, (_, work) in calls.items()}


def measured(dtypes: dict[str, int], seconds: float) -> Iterator[Call]:
    """Of random problems that leave dispatch a choice, until the time is up."""
    streams: Sequence[Iterator[Problem]] = [
        stream
        for dtype, share in dtypes.items()
        for stream in [random_problems(dtype, convolutions=share > 1)] * share
    ]
    leave_default_stream()
    end = time.monotonic() + seconds
    for stream in itertools.cycle(streams):
        if time.monotonic() > end:
            return
        release_past_graphs()
        try:
            call = measure(next(stream))
        except torch.OutOfMemoryError:
            continue
        if len(call) > 1:
            yield call

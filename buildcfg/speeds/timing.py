"""Times calls on a GPU, from PyTorch's graphs: they leave out the host's time."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import ck_kernels as ck
from buildcfg.inputs.dtypes import BY_ARRAY_NAME
from ck_kernels.torch.calls import Call
from ck_kernels.torch.outlines import record_of

CALLS = 8  # in one graph
# A call that is this far behind needs no exact time, and its graph would take most of ours.
_HOPELESS, _HOST_SECONDS = 4, 1e-4
_STALL_SECONDS = 2e-3  # which a busy host may add to one measurement


def gpu_label() -> str:
    return f"{'hip' if torch.version.hip else 'cuda'}:{torch.cuda.current_device()}"


def leave_default_stream() -> None:
    """That one cannot be captured."""
    torch.cuda.set_stream(torch.cuda.Stream())


def release_past_graphs() -> None:
    """PyTorch keeps their memory, and would leave none for the next graph or for our workspaces."""
    if 3 * torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[0]:
        gc.collect()
        torch.cuda.empty_cache()


def random_tensor(dtype: str, *shape: int) -> Any:
    """Small enough that long sums stay within fp16."""
    name = next(n for n, each in BY_ARRAY_NAME.items() if each == dtype and hasattr(torch, n))
    values = torch.randn(shape, device="cuda") * (30 if dtype == "int8" else 0.25)
    return values.to(getattr(torch, name))


def event_seconds(call: Callable[[], Any]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def contenders(calls: dict[str, Callable[[], Any]]) -> tuple[list[str], dict[str, float]]:
    """The calls that may be the fastest, and rough seconds of all. Each must have run before."""
    seconds = {name: event_seconds(call) for name, call in calls.items()}
    for name in [name for name in calls if seconds[name] < _STALL_SECONDS]:
        seconds[name] = min(seconds[name], event_seconds(calls[name]))
    limit = _HOPELESS * min(seconds.values(), default=0) + _HOST_SECONDS
    return [name for name in calls if seconds[name] < limit], seconds


def graph_timer(call: Callable[[], Any], calls: int = CALLS) -> Callable[[], float]:
    """Gives a function that measures the seconds of one call. It must have run once before."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(calls):
        call()
    graph.capture_end()

    def seconds() -> float:
        graph.replay()
        return event_seconds(graph.replay) / calls

    return seconds


def takers(
    op: str, arguments: dict[str, Any], instances: list[ck.Instance]
) -> Iterator[tuple[ck.Instance, Callable[[], Any], dict[str, float]]]:
    """Those of the instances that take a call, each with that call and its amounts of work."""
    for instance in instances:
        pinned = {**arguments, "instance": instance}
        try:
            work = record_of(Call(op, pinned)).work()
        except ck.ArgumentError:
            continue
        yield instance, partial(getattr(ck.ops, op), **pinned), work

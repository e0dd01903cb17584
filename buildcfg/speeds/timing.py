"""Times calls on a GPU, from PyTorch's graphs: they leave out the host's time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import ck_kernels as ck
from buildcfg.inputs.dtypes import BY_ARRAY_NAME
from ck_kernels.torch.calls import Call
from ck_kernels.torch.outlines import record_of

CALLS = 8  # in one graph


def gpu_label() -> str:
    return f"{'hip' if torch.version.hip else 'cuda'}:{torch.cuda.current_device()}"


def leave_default_stream() -> None:
    """That one cannot be captured."""
    torch.cuda.set_stream(torch.cuda.Stream())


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


def graph_timer(call: Callable[[], Any]) -> Callable[[], float]:
    """Gives a function that measures the seconds of one call. It must have run once before."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(CALLS):
        call()
    graph.capture_end()

    def seconds() -> float:
        graph.replay()
        return event_seconds(graph.replay) / CALLS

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

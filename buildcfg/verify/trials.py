"""Runs calls on a device, through the public functions, and judges every byte."""

from __future__ import annotations

import traceback
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ck_kernels as ck
from buildcfg.base.errors import BuildcfgError
from buildcfg.verify.awkward import awkward_calls
from buildcfg.verify.bounds import Array, Mismatch
from buildcfg.verify.calls import Call, Tensor
from buildcfg.verify.guards import GuardedBuffer
from buildcfg.verify.judging import Oracle, judge
from buildcfg.verify.references import call_by_name
from buildcfg.verify.subjects import Subject


class Outcome(NamedTuple):
    problems: int  # that were right
    fault: str = ""
    refused: int = 0


def check_subject(
    subject: Subject,
    device: str,
    *,
    small: bool = False,
    oracle: Oracle | None = None,
    announce: Callable[[str], object] = str,
) -> Outcome:
    """Stops at the first fault. `small` keeps to a few problems of a few workgroups each."""
    right, doing, refusals = 0, "", []
    try:
        for index, call in enumerate(awkward_calls(subject, small)):
            announce(doing := str(call))
            try:
                right += check_call(call, device, zlib.crc32(subject.id.encode()) + index, oracle)
            except (ck.ArgumentError, ck.NotBuiltError) as error:
                if not (call.problem.may_be_refused or subject.op.steps):
                    raise
                refusals.append(str(error))
    except Exception as error:  # a user's reference.py may raise anything
        return Outcome(right, "\n".join(filter(None, [_describe(error), doing and f"in {doing}"])))
    reason = refusals[0] if refusals else "none has several elements and a finite result"
    return Outcome(right, "" if right else f"no problem could be checked: {reason}", len(refusals))


def _describe(error: Exception) -> str:
    if isinstance(error, Mismatch | BuildcfgError | ck.Error):
        return str(error).removeprefix("error: ")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).name == "reference.py"]
    place = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"its reference.py could not be used: {type(error).__name__}: {error}{place}"


@np.errstate(all="ignore")
def check_call(call: Call, device: str, seed: int = 0, oracle: Oracle | None = None) -> bool:
    """Raises Mismatch on any wrong byte. Returns whether the call showed anything."""
    values = random_inputs(call, seed)
    finite = judge(call, values, run_guarded(call, values, device), oracle or {})
    return finite and any(each.size > 1 for each in values.values())


def random_inputs(call: Call, seed: int = 0) -> dict[str, Array]:
    random = np.random.default_rng(seed)

    def drawn(tensor: Tensor) -> Array:
        if tensor.dtype.kind == "b":
            return np.asarray(random.random(tensor.shape) < 0.5)
        if tensor.dtype.kind != "i":
            return np.asarray(random.uniform(-1, 1, tensor.shape))
        reach = 128 if tensor.dtype.itemsize == 1 else 50_000
        return np.asarray(random.integers(-reach, reach, tensor.shape))

    values = {name: drawn(tensor) for name, tensor in call.inputs.items()}
    if adjust := call.subject.function("inputs"):
        values |= call_by_name(adjust, call.arguments(values), terms=lambda: call.terms)
    return {
        name: np.broadcast_to(values[name], tensor.shape).astype(tensor.dtype)
        for name, tensor in call.inputs.items()
    }


def run_guarded(call: Call, values: Mapping[str, Array], device: str) -> dict[str, Array]:
    """Returns the results."""
    tensors = {**call.inputs, **call.results}
    own = [name for name in tensors if name not in (*call.numbers, *call.in_place)]
    buffers = {name: GuardedBuffer(name, tensors[name], device, values.get(name)) for name in own}
    buffers |= {result: buffers.pop(name) for result, name in call.in_place.items()}
    arrays = {name: buffer.array for name, buffer in buffers.items()}
    arrays |= {name: arrays[result] for result, name in call.in_place.items()}
    call.run(arrays | {name: float(values[name]) for name in call.numbers})
    read = {name: buffer.read(written=name in call.results) for name, buffer in buffers.items()}
    return {name: read[name] for name in call.results}

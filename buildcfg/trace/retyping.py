"""The calls that a workload would make with its weights in other data types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from buildcfg.base import words
from buildcfg.base.errors import Place, Problems, enumerate_names
from buildcfg.inputs.dtypes import parse_dtype
from buildcfg.trace.demands import Call, Demand
from buildcfg.trace.readers.gathering import Gathering, completed

# Those that `model.half()` and its like exchange. Others were chosen on purpose, and stay.
_EXCHANGED = ("fp32", "fp16", "bf16")


def dtypes_in(flags: Sequence[str] | None, source: str) -> list[str]:
    problems, dtypes = Problems(), {}
    for word, _ in (each for flag in flags or () for each in words.split(flag)):
        with problems.caught(Place(source)):
            dtypes[parse_dtype(word)] = word
    problems.raise_any()
    return list(dtypes)


def _as(found: Gathering, demand: Demand, dtype: str) -> list[Demand]:
    inputs = tuple(dtype if each in _EXCHANGED else each for each in demand.inputs)
    if inputs == demand.inputs:
        return [demand]
    output = "" if demand.output in demand.inputs else demand.output
    return completed(found.catalog, replace(demand, inputs=inputs, output=output))


def retype(found: Gathering, dtypes: Sequence[str]) -> None:
    """A call that has no kernel in a new type stays as it is, and so does one that was cast."""
    demands = dict.fromkeys(call.demand for call in found.calls)
    new = {(each, dtype): _as(found, each, dtype) for each in demands for dtype in dtypes}

    def forms(call: Call) -> Iterator[Call]:
        if call.cast:
            yield call
        for dtype in dtypes:
            for demand in new[call.demand, dtype] or [call.demand]:
                same = demand == call.demand
                new_call = replace(call, demand=demand, instance="", cast=False)
                yield call if same else new_call

    for dtype in dtypes:
        if stuck := sorted({demand.op for demand in demands if not new[demand, dtype]}):
            found.remark(
                f"without a kernel for {dtype}, and kept as traced: {enumerate_names(stuck)}"
            )
    cast = {c.demand: None for c in found.calls if c.cast and c.demand.inputs[0] not in dtypes}
    if dtypes and cast:
        names = enumerate_names(dict.fromkeys(map(str, cast)))
        found.remark(f"also kept as traced, for no weight decides their data type: {names}")
    if dtypes:
        found.calls = [each for call in found.calls for each in forms(call)]

"""Holds the results of a call to its op's reference."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from buildcfg.base.errors import BuildError, count
from buildcfg.verify.bounds import Array, epsilon_of, largest, require_close, roundings
from buildcfg.verify.calls import Call
from buildcfg.verify.references import call_by_name, results_of

# Functions that take the place of `reference`, by op.
Oracle = Mapping[str, Callable[..., Any]]
Arrays = Mapping[str, Array]


def judge(call: Call, values: Arrays, results: Arrays, oracle: Oracle) -> bool:
    """Raises Mismatch. Returns whether there was a finite value to compare."""
    expected = _evaluate(call, values, oracle.get(call.subject.op.name))
    for name in filter(expected.__contains__, results):
        exact = results[name].dtype.kind == "i"
        allowance = 0 if exact else _epsilon(call) * _slack(call, values, name, expected[name])
        require_close(name, results[name], expected[name], allowance)
    if further := call.subject.function("further_results"):
        out = results["out"].astype(np.float64)
        rows = zip(call.subject.results[1:], further(out), further(abs(out)), strict=True)
        for name, value, size in (row for row in rows if row[0] in results):
            slack = roundings(out.size / max(value.size, 1)) * abs(size)
            require_close(name, results[name], value, _epsilon(call) * slack)
    return bool(np.isfinite(expected["out"]).any())


def _evaluate(call: Call, values: Arrays, oracle: Callable[..., Any] | None = None) -> Arrays:
    subject = call.subject
    names = subject.results[: 1 if subject.function("further_results") else None]
    found = results_of(oracle or subject.references.reference, call.arguments(values))
    if len(found) != len(names):
        raise BuildError(f"`reference` gave {count(len(found), 'result')} for {', '.join(names)}")
    return dict(zip(names, found, strict=True))


def _slack(call: Call, values: Arrays, name: str, expected: Array) -> Any:
    def magnitude() -> Array:
        return abs(_evaluate(call, {n: abs(v.astype(float)) for n, v in values.items()})[name])

    unit = epsilon_of(call.results[name].dtype) / _epsilon(call)
    if name == "out" and (slack := call.subject.function("slack")):
        lazy = {"out": lambda: expected, "terms": lambda: call.terms, "unit": lambda: unit}
        return call_by_name(slack, call.arguments(values), magnitude=magnitude, **lazy)
    size = largest(expected)
    # Each step but the last stores, and so rounds, what the next one reads.
    stored = len(call.subject.op.steps[1:]) * unit * size
    return 4 * (stored + roundings(call.terms) * max(size, largest(magnitude())))


def _epsilon(call: Call) -> float:
    """Of the accumulator."""
    instance = call.subject.instance
    native = instance.target in ("sm_89", "ptx_89") or instance.family == "wgmma"
    if native and instance.dtypes[0] in ("fp8", "bf8"):
        return 2.0**-16  # its 8-bit matrix instructions keep fewer bits of each partial sum
    return epsilon_of(np.float64 if {instance.output, *instance.dtypes} == {"fp64"} else np.float32)

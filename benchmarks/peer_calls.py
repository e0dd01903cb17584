"""A problem as arguments for our op, and as PyTorch's call on the same tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from model_calls import Rows

from buildcfg.speeds.shapes import PASSES, Convolution, Maker, Problem, Product


class Case(NamedTuple):
    op: str
    arguments: dict[str, Any]
    theirs: Callable[[], Any]


def _product(problem: Product, given: dict[str, Any]) -> Callable[[], Any]:
    a, b = given["a"], given["b"]
    if problem.dtype == "int8":
        return partial(torch._int_mm, a, b)
    if problem.dtype == "fp8":
        one = torch.ones((), device="cuda")
        return partial(torch._scaled_mm, a, b, one, one, out_dtype=torch.float16)
    return partial(torch.addmm, given["d0"], a, b) if problem.bias else partial(torch.matmul, a, b)


def _convolution(problem: Convolution, given: dict[str, Any]) -> Callable[[], Any]:
    x, w, dy = (given.get(name, given["out"]) for name in ("x", "w", "dy"))
    *per_axis, groups = problem.window.values()
    window = (*per_axis, False, [0] * (x.ndim - 2), groups)
    if problem.op == "conv_fwd":
        return partial(torch.convolution, x, w, None, *window)
    at = PASSES.index(problem.op) - 1
    wanted = [at == each for each in range(3)]
    return lambda: torch.ops.aten.convolution_backward(dy, x, w, None, *window, wanted)[at]


def case_of(problem: Problem | Rows, make: Maker) -> Case:
    if isinstance(problem, Rows):
        return Case(problem.op, *problem.sides(make))
    given = problem.arguments(make)
    if isinstance(problem, Product):
        return Case(problem.op, given, _product(problem, given))
    return Case(problem.op, given, _convolution(problem, given))


def expected_of(case: Case) -> Any:
    """Products are made in fp32: cuBLAS may drop the last terms of a 16-bit sum that it splits."""
    given = case.arguments
    if "a" not in given:
        return case.theirs().float()
    return given["a"].float() @ given["b"].float() + given.get("d0", 0)


def checked(name: str, call: Callable[[], Any], expected: Any) -> Callable[[], Any]:
    """A result that is wrong has no speed."""
    error = ((call().float() - expected).norm() / expected.norm()).item()
    if not error < 0.01:
        raise AssertionError(f"{name} is off by {error}")
    return call

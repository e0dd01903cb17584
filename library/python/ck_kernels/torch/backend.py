"""The backend "ck" of torch.compile.

PyTorch traces the model under the interception of accelerate(), which puts our operators into its
graphs. graph_passes then fuses them with their neighbours, and the graphs run as Python.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.utils import get_static_address_type
from torch._functorch.aot_autograd import make_boxed_func
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from ck_kernels._errors import ArgumentError
from ck_kernels.torch import graph_passes, interception, mapping, operators, outlines
from ck_kernels.torch.acceleration import Missing, Session
from ck_kernels.torch.calls import Call, Tensor, aligned
from ck_kernels.torch.reports import Report


class _Tracing(Session):
    """The tensors are fake, so it asks the runtime whether a call would find its kernel."""

    def __init__(self, missing: Missing) -> None:
        super().__init__(missing)
        self.in_graphs = self.report

    def __call__(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        def run() -> Tensor:
            return self.run(mapping.translate(op, args, kwargs))

        return self.attempt(str(op.overloadpacket), run)

    def attempt(self, name: str, run: Callable[[], Tensor], key: Any = None) -> Any:
        # PyTorch goes through the model once for its metadata, before it makes the graphs.
        self.report = self.in_graphs if get_proxy_mode() else Report()
        return super().attempt(name, run)

    def run(self, call: Call) -> Tensor:
        outlines.check(call)
        return call.run()

    def passed_over(self, op: Any, reason: str) -> None:
        if get_proxy_mode():
            self.in_graphs.note_left(str(op.overloadpacket), reason)

    def warn(self, message: str) -> None:
        if self.report is self.in_graphs:
            super().warn(message)


def compile_graph(
    graph: Any, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """Takes `options={"missing": ...}`; by default that of an accelerate() around it, or "warn"."""
    if unknown := set(options or ()) - {"missing"}:
        raise ArgumentError(f'options has {min(unknown)!r}; the backend "ck" takes only "missing"')
    operators.define_all()
    for each in example_inputs:
        if isinstance(each, torch.nn.Parameter) or get_static_address_type(each):  # or a buffer
            aligned(each, for_good=True)
    outer = _open_session()
    session = _Tracing((options or {}).get("missing", outer.missing if outer else "warn"))
    with (
        session.building(),
        interception.intercept(session, session.passed_over, (FunctionalTensor,)),
    ):
        compiled = aot_autograd(fw_compiler=_compile, keep_inference_input_mutations=True)(
            graph, example_inputs
        )
    report = session.report = session.in_graphs
    if report.left and outer is None:
        reasons = (f"\n    {op}: {'; '.join(report.reasons[op])}" for op in report.left)
        session.warn(f"PyTorch runs some ops of a compiled graph:{''.join(reasons)}")

    @functools.wraps(compiled)
    def run(*args: Any) -> Any:
        if (around := _open_session()) is None:
            return compiled(*args)
        around.report.add(report)
        with interception.paused():
            return compiled(*args)

    return run


def _open_session() -> Session | None:
    handler = interception.current_handler()
    return handler if isinstance(handler, Session) else None


def _compile(module: Any, example_inputs: Sequence[Any]) -> Any:
    with interception.paused():
        graph_passes.rewrite(module.graph)
    module.recompile()
    return make_boxed_func(module.forward)


def register() -> None:
    """An installed wheel has an entry point for it too, which PyTorch reads before it looks."""
    if "ck" not in torch.compiler.list_backends(exclude_tags=()):
        torch._dynamo.register_backend(compile_graph, name="ck")

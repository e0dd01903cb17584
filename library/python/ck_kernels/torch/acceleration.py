"""accelerate(): runs the ops of the mapping on our kernels, and accounts for each."""

from __future__ import annotations

import contextlib
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Final, Literal, get_args

import torch

from ck_kernels import _on_demand, ops
from ck_kernels._arrays.torch_kind import is_making_a_graph
from ck_kernels._errors import ArgumentError, NotBuiltError, suggestion
from ck_kernels.torch import gradients, interception, mapping, operators, replay
from ck_kernels.torch.calls import Call, Tensor, aligned
from ck_kernels.torch.reports import FallbackWarning, Report

Missing = Literal["warn", "error", "build"]

_NAMES: Final = {op: str(op.overloadpacket) for op in mapping.TABLE}


@contextlib.contextmanager
def accelerate(missing: Missing = "warn") -> Iterator[Report]:
    """In this thread, runs products, convolutions, attention, norms and pooling on our kernels.

    Args:
        missing: For a kernel that the build left out: "warn" and let PyTorch run the op, raise
            NotBuiltError with "error", or "build" it into the user's cache.
    """
    session = Session(missing)
    if interception.recorders:
        yield session.report
        return
    operators.define_all()
    with interception.intercept(session, session.passed_over):
        yield session.report


class Session:
    """The handler of one accelerate()."""

    def __init__(self, missing: Missing) -> None:
        if missing not in (choices := get_args(Missing)):
            hint = suggestion(str(missing), choices)
            raise ArgumentError(
                f"missing is {missing!r}; it must be one of {', '.join(choices)}{hint}"
            )
        self.missing, self.report = missing, Report()
        self._serving = threading.local()
        self._refusals: dict[Hashable, Exception] = {}  # explaining one reads files

    def __call__(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        key = replay.key_of(op, args, kwargs)
        if (result := replay.again(key, args)) is not None:
            self.report.served[_NAMES[op]] += 1
            return result
        if refusal := self._refusals.get(key):
            return self.refuse(_NAMES[op], refusal)

        def run() -> Tensor:
            given = [*map(aligned, args)] if replay.is_unwatched() else args
            call = mapping.translate(op, given, kwargs)
            raw = getattr(ops, call.op)(**call.arguments)
            result = call.finish(raw)
            replay.remember(key, call, given, raw, result)
            return result

        return self.attempt(_NAMES[op], run, key)

    def attempt(self, name: str, run: Callable[[], Tensor], key: Hashable = None) -> Any:
        """The result, or NotImplemented."""
        try:
            self._serving.active = True
            with torch._C._DisableAutocast(), self.building():  # autocast has had its turn
                result = run()
        except (mapping.Left, ArgumentError, NotBuiltError) as refusal:
            if isinstance(refusal, NotBuiltError) and key is not None:
                self._refusals[key] = refusal
            return self.refuse(name, refusal)
        finally:
            self._serving.active = False
        self.report.served[name] += 1
        return result

    def building(self) -> contextlib.AbstractContextManager[None]:
        return _on_demand.building() if self.missing == "build" else contextlib.nullcontext()

    @property
    def backward_runner(self) -> gradients.Runner | None:
        """For the call being made: the model's own calls of ck_kernels never fall back."""
        return self._run_in_backward if getattr(self._serving, "active", False) else None

    def refuse(self, name: str, refusal: Exception) -> Any:
        if not isinstance(refusal, NotBuiltError) or refusal.reason == "not_possible":
            self.report.note_left(name, str(refusal).partition("\n")[0])
        elif self.missing != "warn":
            raise refusal
        # Its traceback would keep the tensors of the call alive.
        elif self.report.note_missing(name, refusal.with_traceback(None)):
            self.warn(f"PyTorch runs {name}, because {refusal}")
        return NotImplemented

    def _run_in_backward(self, call: Call) -> Tensor:
        result = self.attempt(f"ck.{call.op} in backward", lambda: self.run(call))
        return gradients.on_pytorch(call) if result is NotImplemented else result

    def run(self, call: Call) -> Tensor:
        return call.run()

    def passed_over(self, op: Any, reason: str) -> None:
        if not is_making_a_graph(torch):  # else nothing runs
            self.report.note_left(_NAMES[op], reason)

    def warn(self, message: str) -> None:
        """At the model's own line."""
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_INNER_MODULES):
            frame, level = frame.f_back, level + 1
        warnings.warn(message, FallbackWarning, stacklevel=level)


_INNER_MODULES: Final = ("ck_kernels.", "torch.")

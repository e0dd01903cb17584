"""Watches a script from the moment that it has imported PyTorch, which still runs every op."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from ck_kernels.torch import interception
from ck_kernels.torch.recording.observer import Observer, Origin, tensors_in

_aten: Final = torch.ops.aten
_CASTS: Final = (_aten.to.dtype, _aten.to.device)


def _is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() >= 0)


class _Thread(threading.local):
    in_served_op = False


class _Watch:
    def __init__(self, observer: Observer) -> None:
        self.observer, self.thread = observer, _Thread()
        self.cast_parameters = WeakIdKeyDictionary()
        # A cast to the type that a tensor has ends before any mode sees it.
        self.library = torch.library.Library("aten", "IMPL")
        for op in _CASTS:
            self.library.impl(op, self._cast(op), interception.KEY_NAME)

    @contextlib.contextmanager
    def in_this_thread(self) -> Iterator[None]:
        with self._intercepting(), _OtherOps(self):
            yield

    def _intercepting(self) -> contextlib.AbstractContextManager[None]:
        return interception.intercept(self.served, self.observer.left)

    def served(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        outer, self.thread.in_served_op = self.thread.in_served_op, True
        try:
            with interception.paused():
                result = op(*args, **kwargs)
        finally:
            self.thread.in_served_op = outer
        # PyTorch's own gradients are not ours, but a checkpoint runs forward again with them on.
        if torch.is_grad_enabled() or not _is_in_backward():
            self._mark_parameters(tensors_in([args, kwargs]))
            self.observer.served(op, args, kwargs, result)
        return result

    def other(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if _is_in_backward():
            self.observer.in_backward()
        if self.thread.in_served_op or not isinstance(op, torch._ops.OpOverload):
            return op(*args, **kwargs)
        with self._intercepting():  # which a mode suspends, though this op may call some of ours
            result = op(*args, **kwargs)
        inputs = tensors_in([args, kwargs])
        self._mark_parameters(inputs)
        storages = {each.untyped_storage() for each in inputs}
        is_view = all(each.untyped_storage() in storages for each in tensors_in(result))
        if op._schema.is_mutable or not is_view:
            self.observer.other(op, args, kwargs, result)
        return result

    def _mark_parameters(self, tensors: Sequence[Any]) -> None:
        for each in tensors:
            if isinstance(each, torch.nn.Parameter) and each not in self.cast_parameters:
                self.observer.mark(each, Origin.WEIGHTS)

    def _cast(self, op: Any) -> Callable[..., Any]:
        def kernel(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            with interception.paused():
                result = op(tensor, *args, **kwargs)
            # `model.to()` is what sets the weights' type.
            by_module = sys._getframe(1).f_globals.get("__name__") == torch.nn.Module.__module__
            if result.dtype == torch.float32 and not by_module:
                self.observer.mark(result, Origin.CAST)
                if isinstance(result, torch.nn.Parameter):
                    self.cast_parameters[result] = True
            return result

        return kernel


class _OtherOps(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, watch: _Watch) -> None:
        super().__init__()
        self.watch = watch

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        return self.watch.other(op, args, kwargs or {})


def start(path: str) -> None:
    """Appends a line for each finding of this thread and of later ones, until the process ends."""

    def append(text: str) -> None:
        with Path(path).open("ab", buffering=0) as file:  # one write, so that lines do not mingle
            file.write(os.fsencode(text + "\n"))

    watch, start_thread = _Watch(Observer(append)), threading.Thread.start

    def start_watched(thread: Any) -> None:
        thread.run = watch.in_this_thread()(thread.run)
        start_thread(thread)

    threading.Thread.start = start_watched  # type: ignore[method-assign, assignment]
    stack = contextlib.ExitStack()
    stack.enter_context(watch.in_this_thread())
    if threading.current_thread() is threading.main_thread():
        atexit.register(stack.close)
    interception.recorders.append(stack)

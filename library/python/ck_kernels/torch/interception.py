"""Hands the aten ops of the mapping to a handler, and costs all other ops nothing.

A TorchDispatchMode would send every op through Python, and would see `linear` or attention only in
pieces. So this uses a dispatch key of its own, which other ops fall through inside the dispatcher's
table. The key is thread-local, and PyTorch passes it to the threads that run backward.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

import torch

from ck_kernels.torch.mapping import TABLE

# Gives an op's result, or NotImplemented to have PyTorch run it.
Handler = Callable[[Any, Sequence[Any], dict[str, Any]], Any]

_core: Final = torch._C
# PyTorch keeps this key for a mode outside its tree. It comes before autocast and autograd.
KEY_NAME: Final = "DeferredInit"
_KEY: Final = _core._dispatch_key_parse(KEY_NAME)
_AFTER: Final = _core._dispatch_keyset_full_after(_KEY)


def _keys(names: str) -> Any:
    sets = (_core.DispatchKeySet(_core._dispatch_key_parse(name)) for name in names.split())
    return functools.reduce(lambda all_so_far, each: all_so_far | each, sets)


_OURS: Final = _keys(KEY_NAME)
_AUTOCAST: Final = _keys("AutocastCPU AutocastCUDA").raw_repr()
_PLAIN: Final = _keys(
    f"{KEY_NAME} CPU CUDA BackendSelect ADInplaceOrView AutogradCPU AutogradCUDA AutogradOther"
).raw_repr()
_PYTHON: Final = _keys("Python PythonTLSSnapshot PythonDispatcher").raw_repr()


class Scope(NamedTuple):
    handler: Handler
    passed_over: Callable[[Any, str], None] | None
    stand_ins: tuple[type, ...]


recorders: Final[list[object]] = []  # while `buildcfg trace` watches, PyTorch runs every op
_open_scopes: Final[list[Scope]] = []  # of all threads


class _Thread(threading.local):
    scope: Scope | None = None


_thread: Final = _Thread()


@contextlib.contextmanager
def intercept(
    handler: Handler,
    passed_over: Callable[[Any, str], None] | None = None,
    stand_ins: tuple[type, ...] = (),
) -> Iterator[None]:
    """In this thread, `handler` gets each op of the mapping, after autocast's casts.

    Args:
        passed_over: Is told of an op, and why, if its tensors are not plain ones.
        stand_ins: Subclasses that count as plain, for a handler that is being traced.
    """
    _register()
    outer, scope = _thread.scope, Scope(handler, passed_over, stand_ins)
    _open_scopes.append(scope)
    _thread.scope = scope
    try:
        with _core._IncludeDispatchKeyGuard(_KEY), _core._SetExcludeDispatchKeyGuard(_KEY, False):
            yield
    finally:
        _thread.scope = outer
        _open_scopes.remove(scope)


def paused() -> Any:
    """A context in which PyTorch runs all ops itself."""
    return _core._ExcludeDispatchKeyGuard(_OURS)


def current_handler() -> Handler | None:
    return _thread.scope and _thread.scope.handler


@functools.cache
def _register() -> tuple[Any, Any]:
    """Never undone: to drop a kernel while another thread is in the dispatcher is not safe."""
    others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    others.fallback(torch.library.fallthrough_kernel, KEY_NAME)
    for op in TABLE:
        aten.impl(op, _kernel(op), KEY_NAME, with_keyset=True)
    return others, aten


def _kernel(op: Any) -> Callable[..., Any]:
    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        # A thread that runs backward has the key, but no scope of its own.
        scope = _thread.scope or next(reversed(_open_scopes), None)
        unusual = keys.raw_repr() & ~_PLAIN
        if unusual & _AUTOCAST:  # which casts, and then calls the op anew
            return op.redispatch(keys & _AFTER, *args, **kwargs)
        if scope is not None:
            if not (reason := unusual and _obstacle(unusual, args, scope)):
                if (result := scope.handler(op, args, kwargs)) is not NotImplemented:
                    return result
            elif scope.passed_over:
                scope.passed_over(op, reason)
        with paused():
            return op(*args, **kwargs)

    # While a compiled function runs, torch.compile would take the kernel for more of the model.
    kernel_alone: Callable[..., Any] = _without_dynamo(kernel)
    return kernel_alone


def _without_dynamo(function: Callable[..., Any]) -> Any:
    """As torch.compiler.disable, without a wrapper to pay for in each call."""
    frames = _core._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    return function


def _obstacle(unusual: int, args: Sequence[Any], scope: Scope) -> str:
    if unusual & ~_PYTHON:
        return "its tensors are not dense ones on the CPU or a GPU, or a transform is active"
    for each in args:
        handles_ops = isinstance(each, torch.Tensor) and each._python_dispatch
        if handles_ops and not isinstance(each, scope.stand_ins):
            return f"a tensor is a {type(each).__name__}"
    return ""

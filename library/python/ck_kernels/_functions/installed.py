"""Functions for the ops that only the runtime or a pack knows, written on their first use."""

from __future__ import annotations

from typing import Any

from ck_kernels import _runtime
from ck_kernels._errors import PackError
from ck_kernels._forking import importing
from ck_kernels._inventory import no_such_op, op_names


def names(known: dict[str, Any]) -> list[str]:
    try:
        return sorted(op_names())
    except PackError:  # help() works in a checkout too
        return sorted(name for name in known if name[0].islower())


def function(name: str, module: str, known: dict[str, Any]) -> Any:
    """Looks for an attribute that `module` lacks. `known` is the namespace of ck_kernels.ops."""
    missing = f"module {module!r} has no attribute {name!r}"
    if name.startswith("_"):  # tools probe for such names, and that must open nothing
        raise AttributeError(missing)
    try:
        op = op_names().get(name)
    except PackError as error:
        raise AttributeError(f"{missing}, and no installed op can be found: {error}") from error
    if op is None:
        raise AttributeError(f"{missing}, and no installed op has that name{no_such_op(name)}")
    # Of two threads that race here, both get the first one's function, which pickle will find.
    return known.setdefault(name, known.get(op) or known.setdefault(op, _write(op)))


def _write(op: str) -> Any:
    with importing:
        import linecache

        from ck_kernels._functions import writer

    file, namespace = f"<ck_kernels.ops.{op}>", dict[str, Any](__name__="ck_kernels.ops")
    try:
        source = f"{writer.IMPORTS}\n{writer.Function(_runtime.declarations()[op]).source()}"
        exec(compile(source, file, "exec"), namespace)
    except (LookupError, ValueError, SyntaxError) as error:
        problem = f"the declaration of {op} in its pack's index is damaged ({error!r})"
        raise PackError(f"{problem}; reinstall its wheel") from None
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    return namespace[op]

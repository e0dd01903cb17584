"""Has buildcfg compile a missing kernel, where the user has asked for that."""

from __future__ import annotations

import contextlib
import contextvars
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ck_kernels import _installation, _runtime
from ck_kernels._errors import ArgumentError, NotBuiltError
from ck_kernels._forking import importing

Result = TypeVar("Result")

_VARIABLE = "CK_BUILD_ON_DEMAND"
_asked = contextvars.ContextVar("asked", default=False)


@contextlib.contextmanager
def building() -> Iterator[None]:
    """Calls of this thread build what they lack, whatever the environment says."""
    token = _asked.set(True)
    try:
        yield
    finally:
        _asked.reset(token)


def _is_on() -> bool:
    value = os.environ.get(_VARIABLE, "").strip()
    if value.lower() in ("1", "on", "true", "yes") or _asked.get():
        return True
    if value.lower() not in ("", "0", "off", "false", "no"):
        raise ArgumentError(f"{_VARIABLE} is {value!r}; it must be 1 or 0")
    return False


def supplied(attempt: Callable[[], Result]) -> Result:
    """Repeats it, with one more kernel each time that it lacks one."""
    supplies: list[Any] = []
    while True:
        try:
            result = attempt()
        except NotBuiltError as error:
            if error._kernel is None or not _is_on():
                raise
            supplies.append(_supply(error, supplies))
        else:
            for each in supplies:
                if not each.is_guess or each is supplies[-1]:
                    each.remember(_installation.root())
            return result


def _supply(error: NotBuiltError, earlier: list[Any]) -> Any:
    if not _installation.has_tool():
        why = "this ck-kernels came without its tool and sources (--runtime-only)"
        raise _failure(error, why) from None
    with importing:
        from buildcfg.base.errors import BuildcfgError
        from buildcfg.trace.on_demand import provide

    try:
        supply = provide(**error._kernel or {})
    except (BuildcfgError, OSError) as failure:
        raise _failure(error, str(failure).removeprefix("error: ")) from None
    if supply in earlier:
        why = f"the runtime does not use {supply.folder}; buildcfg may be of another version"
        raise _failure(error, why) from None
    _runtime.check(_runtime.library().ck_add_packs(os.fsencode(supply.folder)))
    return supply


def _failure(error: NotBuiltError, why: str) -> NotBuiltError:
    problem, _, advice = str(error).partition("\n")
    message = f"{problem}\nIt cannot be built on demand: {why}\n{advice}"
    return NotBuiltError(message, error.reason, error.command)

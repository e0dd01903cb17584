"""The exceptions of the package."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from ck_kernels._forking import importing

Reason = Literal["left_out", "not_possible", "no_pack"]


class Error(Exception):
    """The base of every exception that ck_kernels raises."""

    # Tracebacks and pickles show the public name.
    __module__ = "ck_kernels"


class ArgumentError(Error, ValueError):
    """A shape, stride, overlap, device or parameter breaks a rule. Nothing was launched."""

    __module__ = "ck_kernels"


class DtypeError(ArgumentError, TypeError):
    """An argument is of the wrong type, or the data types of the arrays do not go together."""

    __module__ = "ck_kernels"


class UnsupportedError(ArgumentError):
    """The pinned instance, or every installed one, rejects this problem."""

    __module__ = "ck_kernels"


class DeviceError(Error, RuntimeError):
    """The driver or the device is missing, out of memory, or has failed."""

    __module__ = "ck_kernels"


class PackError(Error, RuntimeError):
    """The runtime library, a pack or a unit is missing, damaged, or of another version."""

    __module__ = "ck_kernels"


class NotBuiltError(Error, RuntimeError):
    """No installed kernel serves the call.

    Attributes:
        reason: "left_out" if the build's selection left the kernel out, "not_possible" if no build
            could have it for this device, "no_pack" if the device's pack is not installed.
        command: The shell command that builds a wheel with this kernel and all the installed ones,
            or None where no build can help.
    """

    __module__ = "ck_kernels"
    _kernel: dict[str, str] | None = None  # what to build on demand

    def __init__(self, message: str, reason: Reason, command: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.command = command

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.reason, self.command)


def suggestion(word: str, names: Iterable[str]) -> str:
    """Returns '; did you mean "name"?' for the nearest of `names`, or nothing if none is near."""
    with importing:
        import difflib

    nearest = difflib.get_close_matches(word, list(names), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""

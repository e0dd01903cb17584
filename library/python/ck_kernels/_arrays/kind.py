"""What the loader needs from an array library."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ck_kernels._arrays.view import Layout, View


class Kind(abc.ABC):
    """One library's arrays. `name` is the operand's, for error messages."""

    @abc.abstractmethod
    def device(self, array: Any, name: str) -> int:
        """The ck_device that holds the array."""

    @abc.abstractmethod
    def view(self, array: Any, name: str, stream: int) -> View:
        """The array's memory, for a call that will run on `stream`."""

    @abc.abstractmethod
    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        """A function that makes a new array. The layout is dense, in any order of axes."""

    def result(self, array: Any, like: Any) -> Any:
        """What the caller gets for an array from `allocator`, once it is written."""
        return array


class NativeKind(Kind):
    """A library that is known here: its arrays are read directly, and its streams are followed."""

    address: Callable[[Any], int]  # of an array's first element
    # Optional: called first on the general path, with a call's arrays and the slot and name of this
    # kind's inputs.
    before_read: Callable[[Sequence[Any], Sequence[tuple[int, str]]], None] | None = None
    # Optional: called with an `out` and its name, before that is written.
    before_write: Callable[[Any, str], None] | None = None

    @abc.abstractmethod
    def key(self, request: Hashable, arrays: Sequence[Any]) -> Hashable:
        """The request and all that `view` reads but the addresses; never equal to another kind's.

        It runs in every call, so it must be quick. An array of another kind may make it raise.
        None sends the call down the general path.
        """

    @abc.abstractmethod
    def stream_getter(self, device: int) -> Callable[[], int]:
        """A function that gives the stream on which the library would now launch."""


def default_stream() -> int:
    return 0


def strided_allocator(empty: Callable[[list[int]], Any], layout: Layout) -> Callable[[], Any]:
    """An allocator for a library whose `empty` gives only row-major arrays."""
    order = layout.axis_order
    stored = [layout.shape[axis] for axis in order]
    if order == sorted(order):
        return functools.partial(empty, stored)
    inverse = [order.index(axis) for axis in range(len(order))]
    return lambda: empty(stored).transpose(inverse)

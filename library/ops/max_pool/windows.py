"""The geometry of pooling, and the problems that its instances are verified on."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from buildcfg.verify import DENSE, Array, Problem, Shape, Storage, Subject


class Windows:
    """A parameter is one value for all spatial axes, or one for each."""

    def __init__(
        self, x: Shape, window: Any, stride: Any, padding: Any, ceil_mode: bool, dilation: Any = 1
    ) -> None:
        given = (window, window if stride is None else stride, padding, dilation)
        most = max(np.size(each) for each in given)
        dimensions = most if most > 1 else max(len(x) - 2, 1)
        self._input = np.array(x[-dimensions:])
        self._window, self._stride, self._padding, self._dilation = (
            np.broadcast_to(each, dimensions) for each in given
        )
        room = self._input + 2 * self._padding - self._dilation * (self._window - 1) - 1
        last = (room + ceil_mode * (self._stride - 1)) // self._stride
        self._size = last + (last * self._stride < self._input + self._padding)
        self.shape = (*x[:-dimensions], *self._size.tolist())  # of the result

    def taps(self, x: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Of each tap: values, positions, which are in the image, or its padding."""
        column = (-1, *[1] * len(self._input))
        size, padding = self._input.reshape(column), self._padding.reshape(column)
        starts = np.indices(tuple(self._size)) * self._stride.reshape(column) - padding
        for tap in itertools.product(*map(range, self._window)):
            at = starts + (self._dilation * tap).reshape(column)
            within = tuple(at.clip(0, size - 1))
            yield (
                x[(..., *within)],
                np.asarray(np.ravel_multi_index(within, tuple(self._input))),
                ((at >= 0) & (at < size)).all(0),
                (at < size + padding).all(0),
            )


def pooling(
    subject: Subject, shape: Shape, storage: Storage, last: bool, variant: int = 0, **window: Any
) -> Problem:
    window = {"stride": None, "padding": 0, "ceil_mode": False, "dilation": 1, **window}
    window = {name: each for name, each in window.items() if name in subject.parameters}
    out = Windows(shape, **window).shape
    dimensions = np.size(window["window"])
    return Problem(
        shapes={"x": shape, "out": out, "indices": out},
        storage=storage,
        fastest=dict.fromkeys(subject.operands, len(shape) - dimensions - 1) if last else {},
        parameters=window,
        variant=variant,
        terms=math.prod(window["window"]),
    )


def problems(subject: Subject, small: bool) -> Iterator[Problem]:
    fit, worst = subject.fit, subject.worst_storage
    for last in (True,) if subject.vector > 1 else (False, True):
        uneven = {"window": (3, 2), "stride": (2, 3), "padding": (1, 1), "dilation": (1, 2)}
        yield pooling(subject, (2, fit(11), 8, 9), worst, last, 0, ceil_mode=True, **uneven)
        cube = {"window": (2, 3, 7), "stride": (1, 2, 5), "padding": (1, 0, 2)}
        yield pooling(subject, (fit(3), 3, 6, 11), subject.storage, last, 2, **cube)
        if small:
            continue
        yield pooling(subject, (2, fit(300), 5, 47), DENSE, last, 1, window=(2, 2))
        yield pooling(subject, (2, fit(35), 700), DENSE, last, window=(301,), stride=170, padding=9)
        same = {"window": (3, 3), "stride": 1, "padding": 1}
        yield pooling(subject, (3, fit(60), 40, 73), DENSE, last, 2, **same)


def typical(subject: Subject, storage: Storage) -> Iterator[Problem]:
    for last in (True, False):
        yield pooling(subject, (8, 64, 56, 56), storage, last, window=(2, 2))

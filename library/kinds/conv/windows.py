"""The geometry that the references of all passes share."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from buildcfg.verify import Array, Shape


class Windows:
    """Of the forward pass. A parameter is one value for all spatial axes, or one for each."""

    def __init__(
        self, x: Shape, w: Shape, stride: Any, padding: Any, dilation: Any, groups: int
    ) -> None:
        self._filter, self._groups = w[2:], groups
        self._stride, self._padding, self._dilation = (
            np.broadcast_to(each, len(x) - 2) for each in (stride, padding, dilation)
        )
        span = self._dilation * (np.array(w[2:]) - 1) + 1
        self.size = (x[2:] + 2 * self._padding - span) // self._stride + 1  # of the result
        self.image = (..., *map(slice, self._padding, self._padding + x[2:]))  # within its padding

    def padded(self, x: Array) -> Array:
        return np.pad(x, [(0, 0), (0, 0), *((each, each) for each in self._padding)])

    def taps(self) -> Iterator[tuple[Any, Any]]:
        """Each filter position, with the positions of the padded image that it meets."""
        for tap in itertools.product(*map(range, self._filter)):
            first = self._dilation * tap
            past = first + (self.size - 1) * self._stride + 1
            yield (..., *tap), (..., *map(slice, first, past, self._stride))

    def by_group(self, image: Array) -> Array:
        """(N, groups, channels of a group, positions)."""
        batch, channels, *size = image.shape
        return image.reshape(batch, self._groups, channels // self._groups, math.prod(size))

    def filters(self, w: Array) -> Array:
        return w.reshape(self._groups, len(w) // self._groups, *w.shape[1:])


def per_channel(d: Array | None, out: Array) -> Array | None:
    """One axis means the channels."""
    return d.reshape(-1, *[1] * (out.ndim - 2)) if d is not None and d.ndim == 1 else d

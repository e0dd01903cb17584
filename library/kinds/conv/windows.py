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
        size = np.array(x[2 - len(w) :])
        self._stride, self._dilation = (np.broadcast_to(v, len(size)) for v in (stride, dilation))
        span = self._dilation * (np.array(w[2:]) - 1) + 1
        is_word = isinstance(padding, str)
        total = (span - 1) * (padding == "same") if is_word else 0 * span + 2 * np.array(padding)
        self._padding = [(0, 0)] * (len(x) - len(size)) + [(n // 2, n - n // 2) for n in total]
        self.size = (size + total - span) // self._stride + 1  # of the result
        self.image = (..., *map(slice, total // 2, total // 2 + size))  # within its padding

    def padded(self, x: Array) -> Array:
        return np.pad(x, self._padding)

    def taps(self) -> Iterator[tuple[Any, Any]]:
        """Each filter position, with the positions of the padded image that it meets."""
        for tap in itertools.product(*map(range, self._filter)):
            first = self._dilation * tap
            past = first + (self.size - 1) * self._stride + 1
            yield (..., *tap), (..., *map(slice, first, past, self._stride))

    def by_group(self, image: Array) -> Array:
        """(N, groups, channels of a group, positions)."""
        *batch, channels = image.shape[: -len(self._filter)]
        positions = math.prod(image.shape[-len(self._filter) :])
        return image.reshape(math.prod(batch), self._groups, channels // self._groups, positions)

    def filters(self, w: Array) -> Array:
        return w.reshape(self._groups, len(w) // self._groups, *w.shape[1:])


def per_channel(d: Array | None, w: Array) -> Array | None:
    """One axis means the channels. `w` gives the number of dimensions."""
    return d.reshape(-1, *[1] * (w.ndim - 2)) if d is not None and d.ndim == 1 else d

"""The convolutions that instances are verified on."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from buildcfg.verify import (
    DENSE,
    PADDED,
    RAGGED,
    Array,
    Problem,
    Shape,
    Storage,
    Subject,
    roundings,
)
from buildcfg.verify.library.kinds.gemm.problems import Tile


class Window(NamedTuple):
    """For three dimensions; a convolution of fewer takes the last entries."""

    filter: Shape
    stride: Shape = (1, 1, 1)
    padding: Shape = (0, 0, 0)
    dilation: Shape = (1, 1, 1)


STRIDED = Window((2, 3, 3), stride=(2, 1, 2), padding=(1, 1, 2), dilation=(1, 2, 1))
DILATED = Window((2, 2, 3), stride=(1, 3, 2), padding=(0, 1, 1), dilation=(2, 2, 2))
SAME = Window((3, 3, 3), padding=(1, 1, 1))
NARROW = Window((1, 2, 2), padding=(0, 1, 0))
POINTWISE = Window((1, 1, 1))
SKIPPING = Window((1, 1, 1), stride=(2, 2, 2))


def convolution(
    subject: Subject,
    window: Window,
    batch: int,
    size: Shape,
    c: int,
    k: int,
    inputs: Storage = DENSE,
    results: Storage = DENSE,
    *,
    groups: int = 1,
    variant: int = 0,
) -> Problem:
    """`size` is the forward result's, for three dimensions; c and k are channels of one group."""
    size, taps, stride, padding, dilation = (x[-_dims(subject) :] for x in (size, *window))
    # With stride - 1 more positions, which no window starts at.
    axes = zip(size, taps, stride, padding, dilation, strict=True)
    image = (n * s + d * (length - 1) - 2 * p for n, length, s, p, d in axes)
    x, w, y = (batch, groups * c, *image), (groups * k, c, *taps), (batch, groups * k, *size)
    by_pass = {"data": (x, y, w), "weight": (w, x, y)}
    first, second, *addends = subject.inputs
    tensors = by_pass.get(subject.facts.get("pass", ""), (y, x, w))
    shapes = dict(zip(("out", first, second), tensors, strict=True))
    shapes |= dict.fromkeys(addends, shapes["out"] if variant % 3 == 2 else shapes["out"][1:2])
    return Problem(
        shapes=shapes,
        storage=results,
        stored={first: inputs, second: inputs},
        fastest={name: 1 for name in shapes if subject.instance.layout == "channels_last"},
        parameters={"stride": stride, "padding": padding, "dilation": dilation, "groups": groups},
        variant=variant,
        terms=c * math.prod(taps),
    )


def _dims(subject: Subject) -> int:
    return int(subject.facts["dims"])


def problems(subject: Subject, small: bool) -> Iterator[Problem]:
    tile, inputs = Tile(subject), subject.storage

    def sized(
        window: Window, batch: int, positions: int, c: int, k: int, *storage: Storage, **more: Any
    ) -> Problem:
        """With uneven spatial lengths, of at least this many positions."""
        depth, height = {1: (1, 1), 2: (1, 5), 3: (3, 4)}[_dims(subject)]
        size = depth, height, max(-(-positions // (depth * height)), 3)
        c, k = subject.fit(c), subject.fit(k)
        return convolution(subject, window, batch, size, c, k, *storage, **more)

    if small:
        # Each stride phase of the backward pass has workgroups of its own.
        yield sized(STRIDED, 2, 15, 5, 11, inputs, RAGGED, groups=2)
        yield sized(NARROW, 2, tile.m // 2 + 3, 9, 16, tile.worst_inputs, variant=2)
        return
    yield sized(STRIDED, 3, tile.m // 3 + 5, 13, 21, inputs, RAGGED, groups=2)
    yield sized(DILATED, 2, 20, 19, 7, tile.worst_inputs, PADDED, variant=1)
    wide = NARROW if _dims(subject) == 3 else SAME
    yield sized(wide, 2, 40, tile.n + 16, max(tile.m, tile.n) + 16, variant=2)
    yield sized(SKIPPING, 1, 30, 2 * tile.k, 2 * tile.k, variant=1)
    # Depthwise where that is allowed, and a sum long enough for the weight gradient to be split.
    yield sized(SAME, 4, 600 if subject.facts.get("pass") == "weight" else 40, 1, 1, groups=3)


def typical(subject: Subject, storage: Storage) -> Iterator[Problem]:
    channels, windows = (256, 16, 64, 1024, 2), (SAME, POINTWISE, STRIDED)
    for window, batch, c, k in itertools.product(windows, (64, 1), channels, channels):
        yield convolution(subject, window, batch, (4, 16, 16), c, k, storage)


def slack(magnitude: Array) -> Array:
    # A factor is about a half, so this counts the terms of the longest sum.
    return roundings(4 * magnitude.max(initial=0)) * magnitude

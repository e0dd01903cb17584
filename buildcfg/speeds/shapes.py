"""Products and convolutions by their sizes, and random ones of every kind that models have."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Maker = Callable[..., Any]  # gives a PyTorch tensor of a shape
PerAxis = int | tuple[int, ...]


class Product(NamedTuple):
    m: int
    n: int
    k: int
    layout: str = "mk_nk"
    batch: int = 0  # none is not a batch of one
    bias: bool = False
    dtype: str = "fp16"

    @property
    def op(self) -> str:
        return "batched_" * bool(self.batch) + "gemm" + "_multi_d" * self.bias

    @property
    def products(self) -> int:
        return max(self.batch, 1) * self.m * self.n * self.k

    @property
    def elements(self) -> int:
        return max(self.batch, 1) * ((self.m + self.n) * self.k + self.m * self.n)

    def __str__(self) -> str:
        sizes = " x ".join(str(n) for n in (self.batch, self.m, self.n, self.k) if n)
        return f"{sizes}, {self.layout}, {self.dtype}" + ", bias" * self.bias

    def arguments(self, make: Maker) -> dict[str, Any]:
        def matrix(rows: int, columns: int, turned: bool) -> Any:
            batch = (self.batch,) * bool(self.batch)
            return make(*batch, columns, rows).mT if turned else make(*batch, rows, columns)

        a = matrix(self.m, self.k, self.layout.startswith("km"))
        b = matrix(self.k, self.n, self.layout.endswith("nk"))
        return {"a": a, "b": b} | ({"d0": make(self.n), "epilogue": "bias"} if self.bias else {})


class Convolution(NamedTuple):
    """Without `padding`, it has half the filter, unless the windows tile the image."""

    channels: int
    filters: int
    size: PerAxis  # one number is a square
    taps: PerAxis = 1
    stride: PerAxis = 1
    groups: int = 1
    dilation: PerAxis = 1
    padding: PerAxis | None = None
    batch: int = 1
    op: str = "conv_fwd"
    layout: str = "channels_last"
    dtype: str = "fp16"

    def _each(self, value: PerAxis) -> tuple[int, ...]:
        dimensions = 2 if isinstance(self.size, int) else len(self.size)
        return (value,) * dimensions if isinstance(value, int) else tuple(value)

    @property
    def window(self) -> dict[str, Any]:
        stride, dilation = self._each(self.stride), self._each(self.dilation)
        axes = zip(self._each(self.taps), stride, dilation, strict=True)
        half = tuple(0 if taps == step else (taps - 1) * apart // 2 for taps, step, apart in axes)
        padding = half if self.padding is None else self._each(self.padding)
        return {"stride": stride, "padding": padding, "dilation": dilation, "groups": self.groups}

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        size, taps = self._each(self.size), self._each(self.taps)
        window = self.window
        axes = zip(size, taps, window["stride"], window["padding"], window["dilation"], strict=True)
        out = ((n + 2 * pad - (t - 1) * apart - 1) // step + 1 for n, t, step, pad, apart in axes)
        return {
            "x": (self.batch, self.channels, *size),
            "w": (self.filters, self.channels // self.groups, *taps),
            "dy": (self.batch, self.filters, *out),
        }

    @property
    def products(self) -> int:
        return math.prod(self.shapes["dy"]) * math.prod(self.shapes["w"][1:])

    @property
    def elements(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def __str__(self) -> str:
        size, taps, stride, dilation = (
            " x ".join(map(str, self._each(each)))
            for each in (self.size, self.taps, self.stride, self.dilation)
        )
        groups = f" in {self.groups} groups" * (self.groups > 1)
        window = f"{taps} / {stride}" + f", dilated {dilation}" * (
            max(self._each(self.dilation)) > 1
        )
        return f"{self.batch} x {self.channels} to {self.filters}{groups} at {size}, {window}"

    def tensors(self, make: Maker) -> dict[str, Any]:
        if self.layout == "channels_first":
            return {name: make(*shape) for name, shape in self.shapes.items()}
        shapes = self.shapes.items()
        return {name: make(n, *size, c).movedim(-1, 1) for name, (n, c, *size) in shapes}

    def arguments(self, make: Maker) -> dict[str, Any]:
        """`out` has the layout of the tensor that it stands for."""
        tensors = self.tensors(make)
        written = {"conv_fwd": "dy", "conv_bwd_data": "x", "conv_bwd_weight": "w"}[self.op]
        tensors["out"] = out = tensors.pop(written)
        shape = {"x": {"input_shape": out.shape}, "w": {"weight_shape": out.shape}}
        return tensors | shape.get(written, {}) | self.window


Problem = Product | Convolution

PASSES = ("conv_fwd", "conv_bwd_data", "conv_bwd_weight")
FORMATS = ("channels_last", "channels_first")
_MOST_PRODUCTS, _MOST_ELEMENTS = 10**11, 2 * 10**8


def _between(dice: random.Random, least: float, most: float, step: int = 1) -> int:
    """Evenly on a scale of logarithms."""
    return max(round(least * (most / least) ** dice.random() / step), 1) * step


def _batch(dice: random.Random) -> int:
    return int(2 ** dice.randrange(8)) if dice.random() < 0.7 else _between(dice, 1, 128)


def _side(dice: random.Random, least: float, most: float) -> int:
    """Of an image. Most are what halving leaves of 224, 256, 384 or 320 pixels."""
    side = _between(dice, least, most)
    base = dice.choices((7, 8, 6, 5, side), (10, 3, 1, 1, 5))[0]
    return int(base * 2 ** max(round(math.log2(side / base)), 0))


def _product(dice: random.Random, dtype: str) -> Product:
    def length(least: int, most: int) -> int:
        return _between(
            dice, least, most, dice.choices((128, 32, 8, 4, 2, 1), (24, 10, 4, odd, odd, odd))[0]
        )

    odd, kind = dice.choice((0, 0, 0, 3, 20)), dice.random()
    layout = dice.choice(("mk_nk", "mk_nk", "mk_kn"))
    patches = _side(dice, 6, 32) ** 2 + dice.choices((0, 1, 2), (14, 5, 1))[0]
    tokens = patches * _batch(dice) if dice.random() < 0.6 else length(64, 65536)
    if kind < 0.17:
        m, n, k = _between(dice, 0.7, 128), length(256, 262144), length(256, 16384)
    elif kind < 0.5:
        m, (n, k) = tokens, (length(64, dice.choice((3072, 16384))) for _ in "nk")
    elif kind < 0.58:  # a head, a router or an adapter
        few = _between(dice, 1, 128, dice.choice((1, 8)))
        m, (n, k) = _between(dice, 1, 262144), dice.sample((few, length(32, 8192)), 2)
    elif kind < 0.78:
        m, n = (length(dice.choice((4, 64, 64, 64)), 4096) for _ in "mn")
        return Product(m, n, tokens, "km_kn", dtype=dtype)
    elif kind < 0.84:  # small windows, or a handful of features
        m, n, k = (
            _between(dice, 1 if dice.random() < 0.3 else 8, 80, dice.choice((1, 8))) for _ in "mnk"
        )
        if dice.random() < 0.3:
            return Product(
                dice.choice((m, tokens)), n, k, dice.choice((layout, "km_kn")), dtype=dtype
            )
        return Product(m, n, k, layout, _between(dice, 4, 32768), dtype=dtype)
    else:  # attention, by its two products
        keys = patches if dice.random() < 0.6 else _between(dice, 24, 2048, dice.choice((1, 32)))
        n, k = dice.sample((keys, _between(dice, 16, 128, 16)), 2)
        m = dice.choices((keys, _between(dice, 0.5, 8), _between(dice, 24, 2048)), (6, 2, 2))[0]
        return Product(m, n, k, layout, _between(dice, 4, 8192), dtype=dtype)
    return Product(m, n, k, layout, dtype=dtype)


def _convolution(dice: random.Random, dtype: str) -> Convolution:
    step, kind = dice.choices((64, 32, 8, 4, 1), (9, 4, 6, 1, 1))[0], dice.random()
    channels = _between(dice, 16, 3072, step)
    filters = _between(dice, max(channels / 8, 16), min(channels * 8, 3072), step)
    taps, groups = dice.choices((1, 3, 5, 7), (22, 15, 1, 1))[0], 1
    stride = dice.choice((1, 1, 1, 1, 2))
    if kind < 0.1:  # a first layer
        channels = dice.choice((1, 2, 3, 3, 3, 3, 3, 4))
        filters = _between(dice, 16, dice.choice((128, 128, 1024)), 16)
        taps, stride = dice.choice((3, 3, 3, 5, 7, 7, 7)), dice.choice((1, 2, 2, 2, 2, 4))
    elif kind < 0.13:  # a last one
        channels, filters = _between(dice, 16, 512, 16), _between(dice, 1, 32)
    elif kind < 0.35:
        groups = _between(dice, 16, 2560, dice.choices((16, 8, 2, 1), (12, 4, 3, 1))[0])
        channels, filters = (groups * dice.choices((1, 2, 3), (30, 1, 1))[0] for _ in "cf")
        taps, stride = dice.choices((1, 3, 5, 7, 13), (1, 14, 6, 5, 1))[0], dice.choice((1, 1, 2))
    elif kind < 0.44:
        width = dice.choice((4, 8, 16, 32, _between(dice, 8, 128, 8)))
        groups = max(channels // width // 4 * 4, 2)
        channels, filters, taps = groups * width, groups * width, 3
    elif kind < 0.49:  # an early one of a light network
        channels, filters = (_between(dice, 8, 64, dice.choice((4, 8, 16))) for _ in "cf")
        taps = dice.choice((taps, 3))
    elif kind < 0.53:  # a gate, or a layer of a toy
        channels, filters, size = (_between(dice, 1, most) for most in (128, 128, 28))
        layer = Convolution(channels, filters, size, taps, batch=_between(dice, 1, 16), dtype=dtype)
        return layer._replace(op=dice.choice(PASSES), layout=dice.choice(FORMATS))
    largest = 3 * 256 / max(channels, 12) ** 0.45
    size = _side(dice, max(largest / (3 if channels < 8 else 8), 5), 1.5 * largest)
    op, layout = dice.choice(PASSES), dice.choice(FORMATS)
    if groups == 1 and dice.random() < (0.25 if channels < 8 else 0.05):  # patches
        taps = stride = dice.choice((4, 7, 14, 16, 32) if channels < 8 else (2, 2, 4))
        size = max(size // stride, 1) * stride
    elif groups == taps == 1 and dice.random() < 0.06:  # behind a global pool
        size, layout = 1, "channels_last"
    layer = Convolution(channels, filters, size, taps, stride, groups)
    if size > 1 and dice.random() < (0.2 if channels < 8 else 0.04):  # sound, or text
        layer = layer._replace(size=(size * size,), taps=dice.choice((taps, taps, taps + 3)))
    return layer._replace(batch=_batch(dice), op=op, layout=layout, dtype=dtype)


def is_quick(problem: Problem) -> bool:
    """Whether it takes a large GPU not much more than a millisecond."""
    most = _MOST_PRODUCTS / (10 if problem.dtype in ("fp32", "fp64") else 1)
    return problem.products <= most and problem.elements <= _MOST_ELEMENTS


def random_problems(dtype: str, *, convolutions: bool = True) -> Iterator[Problem]:
    """Without end, and all quick."""
    dice = random.Random(0)
    while True:
        problem = (_convolution if convolutions and dice.random() < 0.72 else _product)(dice, dtype)
        if is_quick(problem):
            yield problem

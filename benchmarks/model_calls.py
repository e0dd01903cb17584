"""The products, convolutions and row ops of real models, in the groups that they are judged in."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch

from buildcfg.speeds.shapes import FORMATS, PASSES, Convolution, Maker, Problem, Product

DECODING = "GEMM, decoding: 1 to 48 rows"
PREFILL = "GEMM, prefill: 200 to 4,096 rows"
ENCODERS = "GEMM, small encoders"
GRADIENTS = "GEMM, weight gradients"
BATCHED = "GEMM, batched with a short sum"
ODD = "GEMM, odd sizes"
OTHER_TYPES = {dtype: f"GEMM, {dtype}" for dtype in ("fp32", "int8", "fp8")}
CONVOLUTIONS = {
    (layout, op): f"convolution, {layout.replace('_', '-')}, {name}"
    for layout in FORMATS
    for op, name in zip(PASSES, ("forward", "data", "weight"), strict=True)
}
ROWS = "softmax and layernorm"
REDUCTIONS = "reductions over columns and channels"

TARGETS = {DECODING: 1.0, PREFILL: 0.95, ENCODERS: 0.9, GRADIENTS: 0.9, BATCHED: 0.9, ODD: 1.3}
TARGETS |= dict.fromkeys(CONVOLUTIONS.values(), 0.85) | {ROWS: 1.5, REDUCTIONS: 1.0}

# Linear layers, as (outputs, inputs).
LLAMA = [(4096, 4096), (1024, 4096), (14336, 4096), (4096, 14336)]
LLAMA_HEAD = 128256, 4096
BERT = [(768, 768), (3072, 768), (768, 3072)]
GPT2 = [(2304, 768), (3072, 768), (768, 3072)]
GPT2_WORDS = 50257

# A small and a large batch, and layers as (channels, filters, size, taps, stride, groups).
# Of layers that differ only in their stage, every other one or so is here.
NETWORKS = {
    "ResNet-50": (
        (1, 64),
        "3 64 224 7 2; 64 64 56 3; 64 256 56; 256 64 56; 128 128 56 3 2; 256 512 56 1 2;"
        "512 128 28; 256 256 14 3; 256 1024 14; 512 512 7 3; 2048 512 7",
    ),
    "MobileNetV2": (
        (1, 64),
        "3 32 224 3 2; 32 32 112 3 1 32; 16 96 112; 96 96 112 3 2 96; 144 24 56;"
        "192 192 28 3 1 192; 96 576 14; 960 960 7 3 1 960",
    ),
    "ResNeXt-50": (
        (1, 32),
        "128 128 56 3 1 32; 256 256 56 3 2 32; 512 512 14 3 1 32; 1024 1024 7 3 1 32",
    ),
    "Stable Diffusion's U-Net": (
        (2, 8),
        "4 320 64 3; 320 320 64 3; 640 640 32 3 2; 1920 640 32; 1280 1280 16 3; 1280 1280 8 3",
    ),
}


class Rows(NamedTuple):
    op: str
    shape: tuple[int, ...]
    axes: tuple[int, ...] = ()  # that are summed
    channels_last: bool = False
    dtype: str = "fp16"

    def __str__(self) -> str:
        over = f" over {self.axes}" * bool(self.axes) + ", channels-last" * self.channels_last
        return f"{self.op} of {' x '.join(map(str, self.shape))}{over}, {self.dtype}"

    def sides(self, make: Maker) -> tuple[dict[str, Any], Callable[[], Any]]:
        """Our arguments, and PyTorch's call."""
        x = make(*self.shape)
        x = x.contiguous(memory_format=torch.channels_last) if self.channels_last else x
        if self.op == "reduce":
            return {"x": x, "axis": self.axes}, partial(x.sum, self.axes)
        if self.op == "softmax":
            return {"x": x}, partial(x.softmax, -1)
        gamma, beta = make(2, self.shape[-1])
        theirs = partial(torch.nn.functional.layer_norm, x, self.shape[-1:], gamma, beta)
        return {"x": x, "gamma": gamma, "beta": beta}, theirs


Call = tuple[str, str, Problem | Rows]  # with its group and its model


def _products() -> Iterator[Call]:
    for tokens, layer in itertools.product((1, 8, 48, 200, 1024, 4096), [*LLAMA, LLAMA_HEAD]):
        if tokens <= 48 or layer != LLAMA_HEAD:
            yield DECODING if tokens <= 48 else PREFILL, "Llama 3 8B", Product(tokens, *layer)
    for tokens, layer in itertools.product((1, 16, 1024), GPT2):
        group = DECODING if tokens <= 48 else PREFILL
        yield group, "GPT-2", Product(tokens, *layer, "mk_kn", bias=True)
    for tokens, (outputs, inputs) in itertools.product((128, 1024, 8192), BERT):
        yield ENCODERS, "BERT-base", Product(tokens, outputs, inputs, bias=True)
        if tokens > 128:
            yield ENCODERS, "BERT-base", Product(tokens, inputs, outputs, "mk_kn")
            yield GRADIENTS, "BERT-base", Product(outputs, inputs, tokens, "km_kn")
    for sizes in ((16, 4096, 8192), (4096, 16, 8192)):
        yield GRADIENTS, "Llama 3 8B with LoRA", Product(*sizes, "km_kn")
    yield GRADIENTS, "Stable Diffusion's U-Net", Product(320, 320, 32768, "km_kn")
    for model, heads, tokens in (
        ("BERT-base", 12, 128),
        ("BERT-base", 384, 128),
        ("GPT-2", 48, 1024),
    ):
        yield BATCHED, model, Product(tokens, tokens, 64, "mk_nk", heads)
        yield BATCHED, model, Product(tokens, 64, tokens, "mk_kn", heads)
        yield BATCHED, model, Product(tokens, 64, tokens, "km_kn", heads)
    for tokens in (1, 1024):
        yield ODD, "GPT-2", Product(tokens, GPT2_WORDS, 768)
    yield ODD, "GPT-2", Product(1024, 768, GPT2_WORDS, "mk_kn")
    yield ODD, "GPT-2", Product(GPT2_WORDS, 768, 1024, "km_kn")
    yield ODD, "BERT-base", Product(512, 30522, 768, bias=True)
    yield ODD, "BERT-base", Product(77, 77, 64, "mk_nk", 96)
    yield ODD, "BERT-base", Product(77, 64, 77, "mk_kn", 96)
    for dtype, group in OTHER_TYPES.items():
        for tokens, layer in itertools.product((32, 2048), (LLAMA[0], LLAMA[2], BERT[2])):
            model = "BERT-base" if layer in BERT else "Llama 3 8B"
            yield group, model, Product(tokens, *layer, dtype=dtype)


def _convolutions() -> Iterator[Call]:
    """An image needs no gradient, and nobody trains on the small batch."""
    for (layout, op), group in CONVOLUTIONS.items():
        for model, (batches, layers) in NETWORKS.items():
            for batch, text in itertools.product(batches[op != "conv_fwd" :], layers.split(";")):
                layer = Convolution(*map(int, text.split()))  # type: ignore[arg-type]
                if op != "conv_bwd_data" or layer.channels > 4:
                    yield group, model, layer._replace(batch=batch, op=op, layout=layout)


def _rows() -> Iterator[Call]:
    for model, op, shape, dtype in (
        ("Llama 3 8B", "softmax", (1, LLAMA_HEAD[0]), "fp32"),
        ("Llama 3 8B", "softmax", (48, LLAMA_HEAD[0]), "fp32"),
        ("Llama 3 8B", "softmax", (1024, LLAMA_HEAD[0]), "fp16"),
        ("GPT-2", "softmax", (8, GPT2_WORDS), "fp32"),
        ("GPT-2", "softmax", (1024, GPT2_WORDS), "fp16"),
        ("GPT-2", "softmax", (48, 1024, 1024), "fp16"),
        ("GPT-2", "layernorm", (1, 768), "fp16"),
        ("BERT-base", "softmax", (384, 128, 128), "fp16"),
        ("BERT-base", "layernorm", (128, 768), "fp16"),
        ("BERT-base", "layernorm", (8192, 768), "fp16"),
        ("Stable Diffusion's U-Net", "softmax", (16, 4096, 77), "fp16"),
        ("Stable Diffusion's U-Net", "layernorm", (8192, 320), "fp16"),
    ):
        yield ROWS, model, Rows(op, shape, dtype=dtype)
    for shape in ((1024, 768), (8192, 768), (8192, 3072)):
        yield REDUCTIONS, "BERT-base", Rows("reduce", shape, (0,))
    for last in (True, False):
        for shape, axes in (((64, 256, 56, 56), (0, 2, 3)), ((64, 1024, 14, 14), (0, 2, 3))):
            yield REDUCTIONS, "ResNet-50", Rows("reduce", shape, axes, last)
        yield REDUCTIONS, "ResNet-50", Rows("reduce", (64, 2048, 7, 7), (2, 3), last)


def calls() -> Iterator[Call]:
    by_group = sorted(
        _products(), key=lambda call: [*TARGETS, *OTHER_TYPES.values()].index(call[0])
    )
    return itertools.chain(by_group, _convolutions(), _rows())

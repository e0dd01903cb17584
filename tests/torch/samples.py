"""Calls of every op: a tuple is the shape of a tensor that gets a gradient."""

from typing import NamedTuple


class Fixed(NamedTuple):
    """A tensor of a data type of its own."""

    dtype: str
    shape: tuple[int, ...]


WINDOW = {"stride": [2, 1], "padding": 1, "groups": 2}
CALLS = [
    ("gemm", {"a": (3, 4), "b": (4, 5)}),
    ("gemm", {"a": (4,), "b": (2, 4, 5)}),
    ("gemm", {"a": (3, 4), "b": (4,)}),
    ("batched_gemm", {"a": (2, 1, 3, 4), "b": (3, 4, 2)}),
    ("gemm_multi_d", {"a": (3, 4), "b": (4, 5), "d0": (5,), "epilogue": "bias_relu"}),
    ("gemm_multi_d", {"a": (3, 4), "b": (4, 5), "d0": (3, 1), "alpha": 2.0, "beta": -3.0}),
    ("batched_gemm_multi_d", {"a": (2, 3, 4), "b": (4, 5), "d0": (5,), "d1": (2, 3, 5)}),
    ("gemm_reduce", {"a": (3, 4), "b": (4, 5)}),
    ("gemm_bias_add_reduce", {"a": (3, 4), "b": (4, 5), "bias": (5,), "d": (3, 5)}),
    ("gemm_add_add_layernorm", {"a": (3, 4), "b": (4, 5), "d0": (5,), "d1": (3, 5), "beta": (5,)}),
    ("gemm_quant", {"a": Fixed("int8", (3, 4)), "b": Fixed("int8", (4, 5)), "scale": 0.5}),
    ("conv_fwd", {"x": (2, 4, 5, 3), "w": (6, 2, 3, 2), "bias": (6,), "relu": True, **WINDOW}),
    ("conv_fwd", {"x": (2, 2, 6), "w": (3, 2, 2), "bias": (2, 3, 4), "dilation": 2}),
    (
        "conv_bwd_data",
        {
            "dy": (2, 6, 3, 4),
            "w": (6, 2, 3, 2),
            "input_shape": [2, 4, 5, 3],
            "bias": (4,),
            **WINDOW,
        },
    ),
    (
        "conv_bwd_weight",
        {"x": (2, 4, 5, 3), "dy": (2, 6, 3, 4), "weight_shape": [6, 2, 3, 2], **WINDOW},
    ),
    (
        "conv_fwd_quant",
        {"x": Fixed("int8", (2, 3, 4, 4)), "w": Fixed("int8", (2, 3, 2, 2)), "scale": 0.5},
    ),
    ("conv_fwd", {"x": (2, 5, 4), "w": (3, 2, 2, 3), "bias": (3,), "padding": "same"}),
    ("max_pool", {"x": (2, 3, 7, 5), "window": [3, 2], "padding": 1, "ceil_mode": True}),
    ("max_pool", {"x": (2, 3, 7), "window": 2, "dilation": 2, "return_indices": True}),
    ("avg_pool", {"x": (3, 7), "window": 3, "stride": 2, "divisor_override": 5}),
    ("avg_pool", {"x": (2, 2, 4, 5, 6), "window": 2, "padding": 1, "count_include_pad": False}),
    ("groupnorm", {"x": (2, 4, 3), "groups": 2, "beta": (4,)}),
    ("batchnorm", {"x": (2, 3, 4), "mean": (3,), "variance": (3,), "eps": 9.0, "relu": True}),
    ("elementwise", {"function": "multiply", "x": (3, 1), "y": (2, 3, 4)}),
    ("elementwise", {"function": "maximum", "x": (3, 4), "y": 0.25}),
    ("convert", {"x": (3, 4), "out_dtype": "fp64"}),
    ("reduce", {"x": (2, 3, 4), "reduction": "max", "axis": [0, -1], "keepdims": True}),
    ("reduce", {"x": (2, 3), "reduction": "mean"}),
    ("softmax", {"x": (3, 4), "axis": 0}),
    ("layernorm", {"x": (2, 3, 4), "gamma": (4,), "beta": (3, 1)}),
    ("rmsnorm", {"x": (3, 4), "gamma": (4,)}),
    ("rotary", {"x": (2, 3, 5), "cos": (3, 5), "sin": (2, 1, 5)}),
    ("normalize", {"x": (3, 4), "mean": Fixed("float32", (3,)), "gamma": (4,)}),
    ("attention", {"q": (1, 4, 3, 2), "k": (1, 2, 5, 2), "v": (1, 2, 5, 2), "mask": (3, 5)}),
]
IDS = [f"{op}-{index}" for index, (op, _) in enumerate(CALLS)]


def filled(torch, arguments, **place):
    def value(each):
        if isinstance(each, Fixed):
            values = torch.randint(-3, 4, each.shape, device=place.get("device"))
            return values.to(getattr(torch, each.dtype))
        return torch.randn(each, requires_grad=True, **place) if type(each) is tuple else each

    return {name: value(each) for name, each in arguments.items()}

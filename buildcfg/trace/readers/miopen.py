"""The calls of a MIOpenDriver command. Defaults are the driver's own."""

from __future__ import annotations

import re

from buildcfg.base.errors import quote
from buildcfg.trace.demands import Call, Demand, shape_text
from buildcfg.trace.readers.bench_commands import Command, UnreadableError
from buildcfg.trace.readers.gathering import Gathering
from buildcfg.trace.readers.problems import convolution_shape

_DTYPES = {"": "fp32", "bfp16": "bf16", "bfp8": "bf8"}
# A second type is that of a batch norm's statistics.
_VERB = re.compile(r"(?P<op>\w+?)(?P<dtype>b?fp\d+|int8|)(?:x4|fp32)?")
_OTHER_NAMES = {"bnorm": "batchnorm", "activ": "elementwise", "tensorop": "elementwise"}
# By depth, height and width.
_WINDOWS = {
    "input": (("in_d !", "in_h H", "in_w W"), 32),
    "filter": (("fil_d @", "fil_h y", "fil_w x"), 3),
    "stride": (("conv_stride_d", "conv_stride_h u", "conv_stride_w v"), 1),
    "padding": (("pad_d $", "pad_h p", "pad_w q"), 0),
    "dilation": (("dilation_d ^", "dilation_h l", "dilation_w j"), 1),
}
_LAYOUTS = {"nchw": "channels_first", "ncdhw": "channels_first"}
_LAYOUTS |= {"nhwc": "channels_last", "ndhwc": "channels_last"}


def _convolution(command: Command, dtype: str, fused: bool, found: Gathering) -> None:
    dims, groups = command.number("spatial_dim _", 2), command.number("group_count g", 1) or 1
    if dims not in (2, 3):
        raise UnreadableError(f"--spatial_dim is {dims}, and not 2 or 3")
    layout = command.text("in_layout I", "nchw")
    if layout not in _LAYOUTS:
        raise UnreadableError(f"the layout {quote(layout)} is neither NCHW nor NHWC")
    windows = {
        name: [command.number(flag, default) for flag in flags[-dims:]]
        for name, (flags, default) in _WINDOWS.items()
    }
    channels = command.number("in_channels c", 3) // groups
    filters = command.number("out_channels k", 32) // groups
    passes = ["fwd", "bwd_data", "bwd_weight"]
    if command.text("mode m") == "trans":  # the gradient of the convolution that goes the other way
        passes[:2], channels, filters = passes[1::-1], filters, channels
        del windows["input"]
    shape = convolution_shape(
        command.number("batchsize n", 100), groups, channels, filters, **windows
    )
    directions = 1 if fused else command.number("forw F", 0) or 7  # a bit for each pass
    if directions > 7:
        raise UnreadableError(f"-F is {directions}, and not from 0 to 7")
    for bit, name in enumerate(passes):
        if directions >> bit & 1:
            wish = Demand(f"conv{dims}d_{name}", (dtype, dtype), "", (_LAYOUTS[layout],))
            found.add(Call(wish, shape, command.place), f"MIOpenDriver {command.verb}")


def read_miopen(command: Command, found: Gathering) -> None:
    verb, what = _VERB.fullmatch(command.verb), f"MIOpenDriver {command.verb}"
    if not verb:
        raise UnreadableError("it names no operation, such as convfp16")
    op, dtype = verb["op"], _DTYPES.get(verb["dtype"], verb["dtype"])
    if op in ("conv", "cbainfer"):
        _convolution(command, dtype, op != "conv", found)
    elif op == "bnorm" and command.number("forw F", 1) != 2:
        found.leave(what, "only inference (--forw 2) has a kernel")
    elif op in ("pool", "softmax", "activ") and command.number("forw F", 0) == 2:
        found.leave(what, "only the forward pass has a kernel")
    else:
        pool = "max_pool" if command.text("mode m", "max") == "max" else "avg_pool"
        name = pool if op == "pool" else _OTHER_NAMES.get(op, op)
        found.add_by_name(
            name, dtype, Call(Demand("", (), ""), shape_text({}), command.place), what
        )

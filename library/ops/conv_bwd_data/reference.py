from typing import Any

import numpy as np

from buildcfg.verify import Array, Shape
from buildcfg.verify.library import epilogues
from buildcfg.verify.library.kinds.conv.windows import Windows, per_channel


def reference(
    dy: Array, w: Array, input_shape: Shape, bias: Array | None, relu: bool, **window: Any
) -> Array:
    windows = Windows(input_shape, w.shape, **window)
    padded = windows.padded(np.zeros(input_shape))
    for tap, met in windows.taps():
        part = windows.filters(w)[tap].swapaxes(1, 2) @ windows.by_group(dy)
        padded[met] += part.reshape(padded[met].shape)
    out = padded[windows.image]
    return epilogues.bias_activation(out, per_channel(bias, w), relu)

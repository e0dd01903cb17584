from typing import Any

import numpy as np

from buildcfg.verify import Array, Shape
from buildcfg.verify.library.kinds.conv.windows import Windows


def reference(x: Array, dy: Array, weight_shape: Shape, **window: Any) -> Array:
    windows = Windows(x.shape, weight_shape, **window)
    padded, out = windows.padded(x), np.zeros(weight_shape)
    for tap, met in windows.taps():
        part = windows.by_group(dy) @ windows.by_group(padded[met]).swapaxes(2, 3)
        out[tap] = part.sum(0).reshape(weight_shape[:2])
    return out

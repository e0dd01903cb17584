from typing import Any

import numpy as np

from buildcfg.verify import Array
from buildcfg.verify.library import epilogues
from buildcfg.verify.library.kinds.conv.windows import Windows, per_channel


def reference(x: Array, w: Array, bias: Array | None, relu: bool, **window: Any) -> Array:
    windows = Windows(x.shape, w.shape, **window)
    padded, filters = windows.padded(x), windows.filters(w)
    total = sum(filters[tap] @ windows.by_group(padded[met]) for tap, met in windows.taps())
    out = np.reshape(total, (*x.shape[: 1 - w.ndim], len(w), *windows.size))
    return epilogues.bias_activation(out, per_channel(bias, w), relu)

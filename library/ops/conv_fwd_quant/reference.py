from typing import Any

from buildcfg.verify import Array
from buildcfg.verify.library import epilogues
from buildcfg.verify.library.kinds.conv.windows import per_channel
from buildcfg.verify.library.ops.conv_fwd.reference import reference as conv_fwd
from buildcfg.verify.library.ops.gemm_quant.reference import inputs

__all__ = ["inputs", "reference"]


def reference(scale: Array, zero_point: int, relu: bool, **convolution: Any) -> Array:
    out = conv_fwd(relu=False, **convolution)
    return epilogues.requantize(out, per_channel(scale, convolution["w"]), None, zero_point, relu)

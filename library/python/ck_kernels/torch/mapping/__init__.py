"""From PyTorch's ops to ours. It reads shapes, strides and data types, and needs no kernel.

The ops are those that models call, before PyTorch decomposes them. So attention has one name on
every device, and no op has results that only PyTorch's own gradients read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

from ck_kernels.torch.calls import Call
from ck_kernels.torch.mapping import attention, convolutions, norms, pools, products, unserved
from ck_kernels.torch.mapping.rules import Left

__all__ = ["TABLE", "Call", "Left", "translate"]

TABLE: Final[dict[Any, Callable[..., Call]]] = {
    **products.TABLE,
    **convolutions.TABLE,
    **attention.TABLE,
    **norms.TABLE,
    **pools.TABLE,
    **unserved.TABLE,
}


def translate(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    """The call that serves an aten overload, which is the same on every device.

    The tensors may be real, fake or meta. Raises Left, with the reason, if PyTorch is to run it.
    """
    if op not in TABLE:
        raise Left("no op of ck_kernels computes it")
    call = TABLE[op](*args, **kwargs)
    if call.op == "groupnorm" and args[0].is_cuda:  # there, PyTorch's result has one memory format
        return call._replace(finish=lambda result: result.contiguous())
    return convolutions.laid_out(call) if op in convolutions.TABLE else call

"""Ops of the kinds that we serve, in forms that we do not. They are seen only to be reported.

None is made of other ops, which would be hidden while PyTorch runs it.
"""

from __future__ import annotations

import functools
from typing import Any, Final, NoReturn

import torch

from ck_kernels.torch.mapping.rules import Left

_REASONS: Final = {
    "it writes to a given tensor": "mm.out bmm.out addmm.out baddbmm.out mv.out addmm_ baddbmm_",
    "it returns indices": """
        max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d
        """,
    "it returns statistics": """
        native_layer_norm native_group_norm native_batch_norm _native_batch_norm_legit_no_training
        _scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu
        _scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention
        """,
    "it is a whole recurrent layer": "mkldnn_rnn_layer _cudnn_rnn miopen_rnn",
    "no op of ck_kernels computes it": "addbmm _scaled_mm _grouped_mm _weight_int8pack_mm",
}


def _leave(reason: str, *_args: Any, **_kwargs: Any) -> NoReturn:
    raise Left(reason)


def _overload(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


TABLE: Final[dict[Any, Any]] = {
    _overload(name): functools.partial(_leave, reason)
    for reason, names in _REASONS.items()
    for name in names.split()
}

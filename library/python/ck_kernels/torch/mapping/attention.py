"""Attention. The function takes its aten op's arguments, by their names there."""

from __future__ import annotations

from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.mapping.rules import REALS, alike, broadcasts_to, require

_MAX_HEAD_SIZE: Final = 256


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Call:
    alike(query, key, value, dtypes=[each for each in REALS if each != torch.float64])
    require(dropout_p == 0, "it has dropout")
    require(query.ndim == key.ndim == value.ndim >= 2, "its tensors differ in rank")
    sizes = (query.shape[-1], value.shape[-1])
    require(all(size <= _MAX_HEAD_SIZE for size in sizes), f"a head is over {_MAX_HEAD_SIZE} long")
    if query.ndim > 2:
        heads, key_heads = query.shape[-3], key.shape[-3]
        shared = key_heads == heads or key_heads == 1 or (enable_gqa and heads % key_heads == 0)
        require(shared and key_heads == value.shape[-3], "its counts of heads do not go together")
    if attn_mask is not None:
        require(not is_causal and attn_mask.dtype in (torch.bool, torch.float32, query.dtype))
        require(broadcasts_to(attn_mask, (*query.shape[:-1], key.shape[-2])))
    q, k, v = (each if each.stride(-1) == 1 else each.contiguous() for each in (query, key, value))
    # PyTorch's fused kernels keep the order of the query's axes, as ours do. Its others do not.
    if query.ndim != 4 or sizes[0] != sizes[1]:
        q = q.contiguous()
    options = {"mask": attn_mask, "is_causal": is_causal, "scale": scale}
    return Call("attention", {"q": q, "k": k, "v": v, **options})


TABLE: Final[dict[Any, Any]] = {
    torch.ops.aten.scaled_dot_product_attention.default: scaled_dot_product_attention,
}

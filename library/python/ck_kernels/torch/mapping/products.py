"""Matrix products. Each function takes its aten op's arguments, by their names there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.mapping.rules import alike, broadcasts_to, require


def _dense(matrix: Tensor) -> Tensor:
    """With one of its two axes contiguous, as the fast tiles need."""
    return matrix if 1 in matrix.stride()[-2:] else matrix.contiguous()


def _by_rows(matrix: Tensor) -> Tensor:
    """The fused products are built for a first operand of this layout alone."""
    return matrix if matrix.stride(-1) == 1 else matrix.contiguous()


def _product(a: Tensor, b: Tensor, finish: Callable[[Tensor], Tensor] | None = None) -> Call:
    require(a.shape[-1] == b.shape[-2])
    op = "gemm" if a.ndim == b.ndim == 2 else "batched_gemm"
    call = Call(op, {"a": _dense(a), "b": _dense(b)})
    return call._replace(finish=finish) if finish else call


def _with_term(term: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any) -> Call:
    call = _product(_by_rows(a), b)
    require(broadcasts_to(term, (*a.shape[:-1], b.shape[-1])))
    require(not isinstance(alpha, complex) and not isinstance(beta, complex), "a factor is complex")
    fused: dict[str, Any] = {"epilogue": "bias"}
    if alpha != 1 or beta != 1:
        fused = {"epilogue": "bilinear", "alpha": float(alpha), "beta": float(beta)}
    return Call(f"{call.op}_multi_d", {**call.arguments, "d0": term, **fused})


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Call:
    alike(input, weight, bias)
    require(input.ndim >= 1 and weight.ndim == 2, "its weight is not a matrix")
    require(bias is None or bias.ndim <= 1, "its bias is not a vector")
    rows, shape = input.reshape(-1, input.shape[-1]), (*input.shape[:-1], weight.shape[0])
    if bias is None:
        call = _product(_by_rows(rows), weight.t())
    else:
        call = _with_term(bias, rows, weight.t(), 1, 1)
    return call if input.ndim == 2 else call._replace(finish=lambda c: c.view(shape))


def matmul(self: Tensor, other: Tensor) -> Call:
    alike(self, other)
    require(self.ndim and other.ndim)
    if other.ndim <= 2:  # the leading axes are further rows
        shape = (*self.shape[:-1], *other.shape[1:])
        b = other if other.ndim == 2 else other.unsqueeze(1)
        if self.ndim == other.ndim == 2:
            return _product(self, b)
        return _product(self.reshape(-1, self.shape[-1]), b, lambda c: c.view(shape))
    if self.ndim == 1:
        return _product(self.unsqueeze(0), other, lambda c: c.squeeze(-2))
    batches = zip(reversed(self.shape[:-2]), reversed(other.shape[:-2]), strict=False)
    require(all(m == n or m == 1 or n == 1 for m, n in batches))
    return _product(self, other)


def mm(self: Tensor, mat2: Tensor) -> Call:
    require(self.ndim == mat2.ndim == 2)
    return matmul(self, mat2)


def mv(self: Tensor, vec: Tensor) -> Call:
    require(self.ndim == 2 and vec.ndim == 1)
    return matmul(self, vec)


def dot(self: Tensor, tensor: Tensor) -> Call:
    require(self.ndim == tensor.ndim == 1)
    return matmul(self, tensor)


def bmm(self: Tensor, mat2: Tensor) -> Call:
    require(self.ndim == mat2.ndim == 3 and self.shape[0] == mat2.shape[0])
    return matmul(self, mat2)


def int_mm(self: Tensor, mat2: Tensor) -> Call:
    alike(self, mat2, dtypes=[torch.int8])
    require(self.ndim == mat2.ndim == 2)
    return _product(self, mat2)


def addmm(self: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Call:
    alike(mat1, mat2, self)
    require(mat1.ndim == mat2.ndim == 2)
    return _with_term(self, mat1, mat2, beta, alpha)


def addmv(self: Tensor, mat: Tensor, vec: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Call:
    require(mat.ndim == 2 and vec.ndim == 1 and self.ndim <= 1)
    call = addmm(self, vec.unsqueeze(0), mat.t(), beta=beta, alpha=alpha)
    return call._replace(finish=lambda row: row.squeeze(0))


def addmm_activation(
    self: Tensor, mat1: Tensor, mat2: Tensor, *, use_gelu: bool = False, **factors: Any
) -> Call:
    """What nn.TransformerEncoderLayer calls in inference."""
    call = addmm(self, mat1, mat2, **factors)
    require(call.arguments["epilogue"] == "bias", "it has both factors and an activation")
    epilogue = "bias_gelu" if use_gelu else "bias_relu"
    return call._replace(arguments={**call.arguments, "epilogue": epilogue})


def baddbmm(self: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Call:
    alike(batch1, batch2, self)
    require(batch1.ndim == batch2.ndim == 3 and batch1.shape[0] == batch2.shape[0])
    return _with_term(self, batch1, batch2, beta, alpha)


_aten: Final = torch.ops.aten
TABLE: Final[dict[Any, Any]] = {
    _aten.linear.default: linear,
    _aten.matmul.default: matmul,
    _aten.mm.default: mm,
    _aten.mv.default: mv,
    _aten.dot.default: dot,
    _aten.addmv.default: addmv,
    _aten._addmm_activation.default: addmm_activation,
    _aten.bmm.default: bmm,
    _aten._int_mm.default: int_mm,
    _aten.addmm.default: addmm,
    _aten.baddbmm.default: baddbmm,
}

"""Which of PyTorch's elementwise ops a call can take in. It never looks into a tensor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final

import torch

from ck_kernels.torch.calls import Call
from ck_kernels.torch.formulas import EPILOGUES

_aten: Final = torch.ops.aten
_STEPS: Final = {
    _aten.relu: "relu",
    _aten.relu_: "relu",
    _aten.gelu: "gelu",
    _aten.gelu_: "gelu",
    _aten.silu: "silu",
    _aten.silu_: "silu",
    _aten.add: "add",
    _aten.add_: "add",
}

# For an epilogue and the step after it, the epilogue that does both.
_JOINED: Final = {
    ("none", "add"): "bias",
    ("bias", "add"): "add_add",
    **{parts: name for name, parts in EPILOGUES.items()},
}
_PRODUCTS: Final = ("gemm", "batched_gemm")
_CONVOLUTIONS: Final = ("conv_fwd", "conv_bwd_data")
# rsqrt(mean(x ** 2) + epsilon)
RMS_STEPS: Final = (_aten.pow.Tensor_Scalar, _aten.mean.dim, _aten.add.Tensor, _aten.rsqrt.default)


def step_of(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
    """One of "relu", "gelu", "gelu_tanh", "silu" and "add", if the aten overload is just that."""
    step = _STEPS.get(getattr(op, "overloadpacket", None))
    if step == "gelu" and kwargs.get("approximate") == "tanh":
        return "gelu_tanh"
    if step == "add":
        of_two_tensors = len(args) == 2 and all(isinstance(each, torch.Tensor) for each in args)
        if not of_two_tensors or kwargs.get("alpha", 1) != 1 or args[0].dtype != args[1].dtype:
            return None
    return step


def rms_step_of(op: Any, args: Sequence[Any]) -> int | None:
    """The place of an aten overload in RMS_STEPS, which is how most language models normalise."""
    if op not in RMS_STEPS or not args[0].is_floating_point():
        return None
    place, rest = RMS_STEPS.index(op), list(args[1:])
    if any(isinstance(each, torch.Tensor) for each in rest):
        return None
    is_epsilon = len(rest) == 1 and isinstance(rest[0], float) and rest[0] >= 0
    over_rows = rest in ([[-1], True], [[args[0].ndim - 1], True])
    return place if (rest == [2], over_rows, is_epsilon, True)[place] else None


def gate(x: Any, y: Any) -> Call:
    return Call("elementwise", {"function": "silu_multiply", "x": x, "y": y})


def fused(call: Call, step: str, other: Any = None) -> Call | None:
    """The one call that does `call` and then the step, if there is one.

    Args:
        other: What "add" adds. It broadcasts to the call's result.
    """
    arguments, product = call.arguments, call.op.removesuffix("_multi_d")
    change: dict[str, Any] = {}
    if arguments.get("instance") or arguments.get("out_dtype"):
        return None
    if product in _PRODUCTS:
        before = (arguments.get("epilogue") or "") if call.op != product else "none"
        if epilogue := _JOINED.get((before, step)):
            term = {"d0" if before == "none" else "d1": other} if step == "add" else {}
            call, change = call._replace(op=f"{product}_multi_d"), {"epilogue": epilogue, **term}
    elif call.op == "batchnorm" and step == "relu":
        change = {"relu": True}
    elif call.op in _CONVOLUTIONS and not arguments.get("relu"):
        if step == "relu":
            change = {"relu": True}
        elif step == "add" and arguments.get("bias") is None:
            change = {"bias": other}
    return call._replace(arguments={**arguments, **change}) if change else None

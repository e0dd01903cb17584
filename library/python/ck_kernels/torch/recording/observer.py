"""Turns a sequence of aten ops into findings. It reads no element of a tensor."""

from __future__ import annotations

import contextlib
import enum
import json
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ck_kernels.torch import fusion, gradients, interception, mapping
from ck_kernels.torch.calls import Call, Tensor

_aten: Final = torch.ops.aten
_COPIES: Final = (_aten.clone.default,)  # which the backend sees through
_CASTS: Final = (_aten._to_copy.default, _aten.to.dtype)
_IDIOM_STEPS: Final = (_aten.silu.default, _aten.neg.default, _aten.cat.default, _aten.mul.Tensor)


class Origin(enum.IntEnum):
    """What decides a tensor's data type. Of several inputs, the greatest does."""

    INPUT = 0
    CAST = 1  # the model asked for fp32, and would do so with weights of any type
    WEIGHTS = 2


class _Translation(NamedTuple):
    call: Call  # on meta tensors
    backward: list[Call]


def tensors_in(values: Any) -> list[Tensor]:
    """Those that have a storage of their own kind."""
    return [
        each
        for each in tree_leaves(values)
        if isinstance(each, torch.Tensor) and torch._C._has_storage(each) and not each.is_nested
        if each.layout == torch.strided and not each._python_dispatch
    ]


def _described(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return str(value).removeprefix("torch.")
    return {"dtype": _described(value.dtype), "shape": value.shape, "strides": value.stride()}


def _on_meta(tensor: Tensor) -> Tensor:
    like = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
    return like.requires_grad_(tensor.requires_grad and torch.is_grad_enabled())


@contextlib.contextmanager
def _unobserved() -> Iterator[None]:
    with interception.paused(), torch._C._DisableTorchDispatch(), torch._C._DisableAutocast():
        yield


class Observer:
    """A tensor is known by its storage, so views and changes in place need no attention."""

    def __init__(self, report: Callable[[str], object]) -> None:
        """`report` gets each distinct finding once, as JSON."""
        self._report = report
        self._reported: set[str] = set()
        self._translations: dict[str, _Translation | None] = {}
        self._origins: weakref.WeakKeyDictionary[Any, Origin] = weakref.WeakKeyDictionary()
        # The calls whose results nothing has read yet.
        self._unread: weakref.WeakKeyDictionary[Any, Call] = weakref.WeakKeyDictionary()
        # The results of casts to fp32, with the type from before.
        self._widened: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        # The results of the steps of an RMS norm: the step's place, and the norm's input.
        self._rms: weakref.WeakKeyDictionary[Any, tuple[int, Tensor]] = weakref.WeakKeyDictionary()
        # The op that made each result of a step of another idiom.
        self._steps: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self._for_backward: dict[tuple[str, bool], _Translation] = {}

    def served(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any) -> None:
        """After an op of the mapping."""
        origin, _ = self._pass_on(args, kwargs, result)
        needs = [each.requires_grad and torch.is_grad_enabled() for each in tensors_in(args)]
        key = json.dumps([str(op), args, kwargs, needs], default=_described)
        if key not in self._translations:
            self._translations[key] = self._translate(op, args, kwargs)
        if translation := self._translations[key]:
            self._found(translation.call, origin, result)
            if translation.backward:
                self._for_backward[key, origin == Origin.CAST] = translation

    def other(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any) -> None:
        """After any other op that computes."""
        origin, read = self._pass_on(args, kwargs, result)
        inputs = tensors_in(args)
        step = fusion.step_of(op, args, kwargs)
        self.follow_rms_norm(op, args, result)
        self.follow_idioms(op, inputs, origin, result)
        for tensor, call in read:
            if op in _COPIES:
                self._found(call, origin, result)
            elif step and tensor.shape == result.shape:
                others = [each for each in inputs if each is not tensor]
                with _unobserved():
                    term = _on_meta(others[0]) if others else None
                if fused := fusion.fused(call, step, term):
                    self._found(fused, origin, result)
        # What comes before the first call is mostly the making of weights.
        if self._translations and op not in _COPIES and any(map(torch.is_floating_point, inputs)):
            self.left(op, "PyTorch runs these")

    def follow_rms_norm(self, op: Any, args: Sequence[Any], result: Any) -> None:
        """The backend makes one call of such steps, in the type from before a cast to fp32."""
        if op not in (*_CASTS, *fusion.RMS_STEPS) or len(tensors_in([args[0], result])) != 2:
            return
        x, before, after = args[0], args[0].untyped_storage(), result.untyped_storage()
        if op in _CASTS:
            if result.dtype == torch.float32 and x.is_floating_point():
                self._widened[after] = x.dtype
        elif (place := fusion.rms_step_of(op, args)) == 0:
            with _unobserved():
                self._rms[after] = 0, _on_meta(x).to(self._widened.get(before, x.dtype))
        elif place and (earlier := self._rms.get(before)) and earlier[0] == place - 1:
            self._rms[after] = place, earlier[1]
            if op is fusion.RMS_STEPS[-1]:
                self.own(Call("rmsnorm", {"x": earlier[1]}))

    def follow_idioms(self, op: Any, inputs: list[Tensor], origin: Origin, result: Any) -> None:
        """The backend makes one call of a product with a SiLU, or with halves turned about."""
        if op not in _IDIOM_STEPS or not tensors_in(result) or not result.is_floating_point():
            return
        earlier = {self._steps.get(each.untyped_storage()) for each in inputs}
        if op is not _aten.mul.Tensor:
            if op is not _aten.cat.default or (len(inputs) == 2 and _aten.neg.default in earlier):
                self._steps[result.untyped_storage()] = op
        elif len(inputs) == 2:
            with _unobserved():
                x = _on_meta(result).detach()
            if _aten.silu.default in earlier:
                self._found(fusion.gate(x, x), origin, None)
            if _aten.cat.default in earlier and x.dtype != torch.float64:
                self._found(Call("rotary", {"x": x, "cos": x, "sin": x}), origin, None)

    def own(self, call: Call) -> None:
        """For a call that the model makes itself."""
        self._found(call, Origin.INPUT, None)

    def left(self, op: Any, why: str) -> None:
        self._once({"left": str(getattr(op, "overloadpacket", op)), "why": why})

    def in_backward(self) -> None:
        """Gradients count only once some are computed, for many scripts just forget no_grad."""
        waiting, self._for_backward = self._for_backward, {}
        for (_, cast), translation in waiting.items():
            for call in translation.backward:
                self._found(call, Origin.CAST if cast else Origin.INPUT, None)

    def mark(self, tensor: Tensor, origin: Origin) -> None:
        for each in tensors_in(tensor):
            self._origins[each.untyped_storage()] = origin

    def alias(self, view: Tensor, base: Tensor) -> None:
        """For tensors that only stand for a view and its base."""
        new, old = view.untyped_storage(), base.untyped_storage()
        self._origins[new] = self._origins.get(old, Origin.INPUT)
        if old in self._unread:
            self._unread[new] = self._unread[old]

    def _pass_on(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], result: Any
    ) -> tuple[Origin, list[tuple[Tensor, Call]]]:
        """The origin of the result, and the inputs that were unread results of ours."""
        inputs = [(t, t.untyped_storage()) for t in tensors_in([args, kwargs])]
        floats = (storage for tensor, storage in inputs if tensor.is_floating_point())
        origin = max((self._origins.get(s, Origin.INPUT) for s in floats), default=Origin.INPUT)
        if any(each is torch.float32 for each in (*args, *kwargs.values())):
            origin = Origin.CAST
        self.mark(result, origin)
        return origin, [(t, call) for t, s in inputs if (call := self._unread.pop(s, None))]

    def _translate(
        self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> _Translation | None:
        with _unobserved():
            args, kwargs = tree_map_only(torch.Tensor, _on_meta, (args, kwargs))
            try:
                call = mapping.translate(op, args, kwargs)
            except mapping.Left as reason:
                self.left(op, str(reason))
                return None
            return _Translation(call, list(gradients.calls(call)))

    def _found(self, call: Call, origin: Origin, result: Any) -> None:
        self._once({"op": call.op, "arguments": call.arguments, "cast": origin == Origin.CAST})
        for tensor in tensors_in(result)[:1]:
            self._unread[tensor.untyped_storage()] = call

    def _once(self, finding: Mapping[str, Any]) -> None:
        text = json.dumps(finding, default=_described)
        if text not in self._reported:
            self._reported.add(text)
            self._report(text)

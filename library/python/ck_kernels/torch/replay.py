"""The fast path of a served op: the record of an earlier call like this one, with new addresses.

It skips the translation, and the views that lie between PyTorch's op and ours.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Final

import torch

from ck_kernels import _runtime
from ck_kernels._arrays import kind_of
from ck_kernels._arrays.kind import NativeKind
from ck_kernels._record import STREAM_FIELD
from ck_kernels.torch import outlines
from ck_kernels.torch.calls import Call, Tensor, aligned

_Tensor = torch.Tensor
_is_grad_enabled = torch.is_grad_enabled
_count_modes: Final = torch._C._len_torch_dispatch_stack
_forward_ad: Final = torch.autograd.forward_ad
# A replay takes about 4 kB. Past this many, all are forgotten, which costs each one slow call.
_MAX_REPLAYS: Final = 2048
_replays: Final[dict[Hashable, Replay]] = {}


def is_unwatched() -> bool:
    """Whatever records ops or tangents must see each call."""
    return not _count_modes() and _forward_ad._current_level < 0


def again(key: Hashable, args: Sequence[Any]) -> Tensor | None:
    """The result, if a call with this key has been remembered."""
    if (replay := _replays.get(key)) is None or not is_unwatched():
        return None
    result = replay(args)
    return replay([*map(aligned, args)]) if result is None else result


def remember(key: Hashable, call: Call, args: Sequence[Any], raw: Any, result: Any) -> None:
    """A call that has run, if it needed no gradient and no copy, before or after."""
    if not is_unwatched() or not isinstance(result, _Tensor):
        return
    tensors = [(each.data_ptr(), i) for i, each in enumerate(args) if isinstance(each, _Tensor)]
    places = dict(tensors)
    operands = {n: t.data_ptr() for n, t in call.arguments.items() if isinstance(t, _Tensor)}
    if len(places) < len(tensors) or not places.keys() >= set(operands.values()):
        return
    if result.requires_grad or result.data_ptr() != raw.data_ptr():
        return
    if len(_replays) >= _MAX_REPLAYS:
        _replays.clear()
    _replays[key] = Replay(call, {name: places[at] for name, at in operands.items()}, result)


def key_of(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Hashable:
    """All that the mapping reads of a call."""
    key = [op, *kwargs.items()]
    gradients = _is_grad_enabled()
    for each in args:
        if isinstance(each, _Tensor):
            needs = gradients and each.requires_grad
            key.append((each.shape, each.stride(), each.dtype, each.device, needs))
        else:
            key.append(tuple(each) if type(each) is list else each)
    return tuple(key)


class Replay:
    def __init__(self, call: Call, sources: Mapping[str, int], result: Tensor) -> None:
        record = outlines.record_of(call)
        self._record = record  # owns all that its fields point to
        self._fields, self._pack = record.fields, record.pack
        self._launch = _runtime.library().ck_request_run
        (_, self._result_field), *inputs = record.addresses
        self._sources = [(sources[record.op.operands[slot]], field) for slot, field in inputs]
        kind = kind_of(result, "the result")
        assert isinstance(kind, NativeKind)
        view = kind.view(result, "the result", 0)
        self._allocate = kind.allocator(view.layout, view.device)
        self._stream = kind.stream_getter(view.device)

    def __call__(self, args: Sequence[Any]) -> Tensor | None:
        """None if the runtime refuses, as it does an unaligned tensor."""
        result, fields = self._allocate(), self._fields.copy()
        fields[STREAM_FIELD], fields[self._result_field] = self._stream(), result.data_ptr()
        for index, field in self._sources:
            fields[field] = args[index].data_ptr()
        return None if self._launch(self._pack(*fields)) else result

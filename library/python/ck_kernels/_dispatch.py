"""The fast path of a call: the record of an earlier call like it, with new addresses.

The runtime validates every call, so a remembered record can only be as wrong as its key is
incomplete. benchmarks/loader.py measures this file.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Final

from ck_kernels import _abi, _on_demand, _runtime
from ck_kernels._arrays import KEYS
from ck_kernels._arrays.kind import NativeKind
from ck_kernels._call import Call, Request
from ck_kernels._record import STREAM_FIELD, Record

# A plan takes about 4 kB. Past this many, all are forgotten, which costs each one slow call.
_MAX_PLANS: Final = 2048


class _Plan:
    def __init__(self, call: Call, kind: NativeKind, record: Record) -> None:
        self.record = record  # owns all that its fields point to
        self.fields, self.pack = record.fields, record.pack
        self.launch = _runtime.library().ck_request_run
        self.address, self.stream = kind.address, kind.stream_getter(call.device)
        self.allocators = tuple(call.allocators.items())
        self.slots = record.addresses
        self.outs = tuple(
            (kind.before_write, slot, call.request.op.operands[slot])
            for slot in call.written
            if kind.before_write and slot in call.kinds
        )


_plans: dict[Hashable, _Plan] = {}


def run(request: tuple[Any, ...], arrays: list[Any]) -> Any:
    """Runs the fields of a Request on an array, or None, for each slot. Returns the first result.

    The results that were None are put into `arrays`.
    """
    try:
        plan = _plans[KEYS[type(arrays[1])](request, arrays)]
    except (KeyError, AttributeError, TypeError, RuntimeError):  # new, or Call will explain it
        pass
    else:
        for slot, allocate in plan.allocators:
            arrays[slot] = allocate()
        for before_write, slot, name in plan.outs:
            before_write(arrays[slot], name)
        fields, address = plan.fields.copy(), plan.address
        fields[STREAM_FIELD] = plan.stream()
        try:
            for slot, field in plan.slots:
                fields[field] = address(arrays[slot])
        except RuntimeError:  # under torch.func, a new result has no memory of its own
            return _run_anew(request, arrays)
        status = plan.launch(plan.pack(*fields))
        if not status:
            return arrays[0]
        if status != _abi.UNALIGNED:
            raise plan.record.error()
    return _run_anew(request, arrays)


def _run_anew(request: tuple[Any, ...], arrays: list[Any]) -> Any:
    given = arrays.copy()

    def attempt() -> tuple[Call, Record]:
        arrays[:] = given  # without its op's kind, an earlier attempt made results of no shape
        call = Call(Request(*request), arrays)
        return call, call.run()

    call, record = _on_demand.supplied(attempt)
    if isinstance(call.kind, NativeKind) and call.repeatable:
        if len(_plans) >= _MAX_PLANS:
            _plans.clear()
        if (key := call.kind.key(request, given)) is not None:
            _plans[key] = _Plan(call, call.kind, record)
    return arrays[0]

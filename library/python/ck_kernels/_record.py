"""Packs a ck_request."""

from __future__ import annotations

import copy
import ctypes
import itertools
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any, Final, TypeAlias

from ck_kernels import _abi, _dtypes, _runtime
from ck_kernels._arrays.view import Layout, View
from ck_kernels._declarations import fields_of
from ck_kernels._errors import ArgumentError, DtypeError

STREAM_FIELD: Final = 1  # in Record.fields

# Of a parameter: a word, whole numbers, or a packed double, which as a key tells 0.0 from -0.0 and
# finds a NaN again. None leaves it out.
Value: TypeAlias = str | int | tuple[int, ...] | bytes | None


class Op:
    """The names behind the values and arrays that a function passes. Its hash is its identity."""

    def __init__(
        self,
        name: str,
        operands: Sequence[str],  # by slot: `out`, the inputs, and then the other results
        required: Sequence[str],
        written: Sequence[str] = ("out",),
        results: Sequence[str] = ("out",),  # those that are allocated if they are not given
        parameters: Sequence[str] = (),
        choices: Mapping[str, Sequence[str]] | None = None,
        shape_from: str = "",  # the argument that gives the shape of `out`
        composed: bool = False,
    ) -> None:
        self.name, self.operands, self.parameters = name, operands, parameters
        self.required, self.written, self.results = (
            [operands.index(each) for each in names] for names in (required, written, results)
        )
        self.choices, self.shape_from, self.composed = choices or {}, shape_from, composed
        self._returning: dict[tuple[bool, ...], Op] = {}

    def returning(self, *wanted: bool) -> Op:
        """This op, with those of its optional results allocated that are `wanted`, in order."""
        if wanted not in self._returning:
            optional = (slot for slot in self.written if slot not in self.results)
            op = copy.copy(self)
            op.results = [*self.results, *itertools.compress(optional, wanted)]
            self._returning[wanted] = op
        return self._returning[wanted]

    def returned(self, arrays: Sequence[Any]) -> Any:
        return tuple(arrays[slot] for slot in self.results) if self.results[1:] else arrays[0]


class Record:
    """A ck_request as a few `fields`, of which the stream and the addresses can be replaced.

    `pack(*fields)` gives new bytes each time, so threads can share a record. They point into it.
    """

    def __init__(
        self,
        op: Op,
        values: Sequence[Value],
        views: Sequence[View | None],
        instance: Any,
        stream: int,
    ) -> None:
        self.op, self._device = op, next(view.device for view in views if view)
        pairs = zip(op.parameters, values, strict=True)
        given = [_parameter(name, value) for name, value in pairs if value is not None]
        pinned = None if instance is None else _instance_id(instance)
        parameters = (_abi.Parameter * len(given))(*given)
        self._head = _abi.RequestHead(0, len(given), op.name.encode(), parameters, pinned)
        self._names = [ctypes.c_char_p(name.encode()) for name in op.operands]
        self.fields: list[Any] = [bytes(self._head), stream, b""]
        self.addresses: list[tuple[int, int]] = []  # each slot that is given, with its field
        for slot, view in enumerate(views):
            if view is not None:
                self.fields[-1] += bytes(self._names[slot])
                self.addresses.append((slot, len(self.fields)))
                self.fields += (view.address, _tensor(view, op.operands[slot]))
        layout = struct.Struct("=" + "Q".join(f"{len(each)}s" for each in self.fields[::2]))
        self._head.size = layout.size
        self.fields[0], self.pack = bytes(self._head), layout.pack

    def run(self) -> None:
        if _runtime.library().ck_request_run(self.pack(*self.fields)) != _abi.OK:
            raise self.error()

    def choose(self) -> None:
        """Raises what `run` would, had it no kernel for the call."""
        chosen = ctypes.c_void_p()
        if _runtime.library().ck_request_choose(self.pack(*self.fields), chosen) != _abi.OK:
            raise self.error()

    def work(self) -> dict[str, float]:
        """The amounts that dispatch weighs for the instance that it would choose."""
        line = ctypes.c_char_p()
        if _runtime.library().ck_request_work(self.pack(*self.fields), line) != _abi.OK:
            raise self.error()
        fields = fields_of(_runtime.text(line.value))
        return {name: float(amount) for name, amount in fields.items()}

    def error(self) -> Exception:
        return _runtime.last_error(self.op.name if self.op.composed else "", self._device)

    def result(self, slot: int) -> Layout:
        tensor = ctypes.create_string_buffer(_abi.POINTER_BYTES + _abi.TENSOR_LAYOUT.size)
        name, shape_from = self.op.operands[slot].encode(), self.op.shape_from
        if _runtime.library().ck_request_result(self.pack(*self.fields), name, tensor) != _abi.OK:
            error = self.error()
            if shape_from and type(error) is ArgumentError:
                # The runtime gets that argument as the shape of its operand `out`.
                error = ArgumentError(re.sub(r"\b(operand )?out\b", shape_from, str(error)))
            raise error
        code, _, _, rank, *axes = _abi.TENSOR_LAYOUT.unpack_from(tensor, _abi.POINTER_BYTES)
        shape, strides = axes[:rank], axes[_abi.MAX_RANK :][:rank]
        return Layout.counted_in_elements(_dtypes.BY_CODE[code], shape, strides)


def _parameter(name: str, value: Value) -> _abi.Parameter:
    if isinstance(value, str):
        return _abi.Parameter(name.encode(), value.encode())
    if isinstance(value, bytes):
        value = struct.unpack("d", value)
    numbers = value if isinstance(value, tuple) else (value,)
    return _abi.Parameter(name.encode(), None, len(numbers), numbers)


def _instance_id(instance: Any) -> bytes:
    name = getattr(instance, "id", instance)
    if not isinstance(name, str) or not name or "\0" in name:
        raise DtypeError(
            f"instance is {instance!r}; it must be an id or a record from ck_kernels.instances()"
        )
    return name.encode(errors="replace")


def _tensor(view: View, name: str) -> bytes:
    layout = view.layout
    rank = len(layout.shape)
    if rank > _abi.MAX_RANK:
        raise ArgumentError(f"{name} has {rank} axes; the limit is {_abi.MAX_RANK}")
    unused = (0,) * (_abi.MAX_RANK - rank)
    flags = _abi.READ_ONLY if view.read_only else 0
    axes = (*layout.shape, *unused, *layout.element_strides, *unused)
    return _abi.TENSOR_LAYOUT.pack(layout.dtype.code, view.device, flags, rank, *axes)

"""Packs a ck_request."""

from __future__ import annotations

import ctypes
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any, Final, TypeAlias

from ck_kernels import _abi, _dtypes, _runtime
from ck_kernels._arrays.view import Layout, View
from ck_kernels._errors import ArgumentError, DtypeError

STREAM_FIELD: Final = 1  # in Record.fields
_NAMES: dict[str, ctypes.Array[ctypes.c_char]] = {}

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
        self._op, self._device = op, next(view.device for view in views if view)
        self._instance = None if instance is None else _c_string(instance)
        pairs = zip(op.parameters, values, strict=True)
        given = [_parameter(name, value) for name, value in pairs if value is not None]
        self._parameters = (_abi.Parameter * len(given))(*given)
        self.fields: list[bytes | int] = [b"", stream]
        self.addresses: list[tuple[int, int]] = []  # each slot that is given, with its field
        for slot, (name, view) in enumerate(zip(op.operands, views, strict=True)):
            if view is not None:
                self.addresses.append((slot, len(self.fields) + 1))
                self.fields += (_address_of(name), view.address, _tensor(view, name))
        operands = f"QQ{_abi.TENSOR_LAYOUT.size}s" * len(self.addresses)
        layout = struct.Struct(f"={_abi.REQUEST_HEAD.size}sQ{operands}")
        self.pack = layout.pack
        self.fields[0] = _abi.REQUEST_HEAD.pack(
            layout.size,
            len(given),
            _address_of(op.name),
            ctypes.addressof(self._parameters),
            0 if self._instance is None else ctypes.addressof(self._instance),
        )

    def run(self) -> None:
        if _runtime.library().ck_request_run(self.pack(*self.fields)) != _abi.OK:
            raise self.error()

    def error(self) -> Exception:
        return _runtime.last_error(self._op.name if self._op.composed else "", self._device)

    def result(self, slot: int) -> Layout:
        tensor = ctypes.create_string_buffer(_abi.POINTER_BYTES + _abi.TENSOR_LAYOUT.size)
        name, shape_from = self._op.operands[slot].encode(), self._op.shape_from
        if _runtime.library().ck_request_result(self.pack(*self.fields), name, tensor) != _abi.OK:
            error = self.error()
            if shape_from and type(error) is ArgumentError:
                # The runtime gets that argument as the shape of its operand `out`.
                error = ArgumentError(re.sub(r"\b(operand )?out\b", shape_from, str(error)))
            raise error
        code, _, _, rank, *axes = _abi.TENSOR_LAYOUT.unpack_from(tensor, _abi.POINTER_BYTES)
        shape, strides = axes[:rank], axes[_abi.MAX_RANK :][:rank]
        return Layout.counted_in_elements(_dtypes.BY_CODE[code], shape, strides)


def _address_of(name: str) -> int:
    """It stays valid for good, even if two threads come here at once."""
    if name not in _NAMES:
        _NAMES.setdefault(name, ctypes.create_string_buffer(name.encode()))
    return ctypes.addressof(_NAMES[name])


def _parameter(name: str, value: Value) -> _abi.Parameter:
    if isinstance(value, str):
        return _abi.Parameter(name.encode(), value.encode())
    if isinstance(value, bytes):
        value = struct.unpack("d", value)
    numbers = value if isinstance(value, tuple) else (value,)
    return _abi.Parameter(name.encode(), None, len(numbers), numbers)


def _c_string(instance: Any) -> ctypes.Array[ctypes.c_char]:
    name = getattr(instance, "id", instance)
    if not isinstance(name, str) or not name or "\0" in name:
        raise DtypeError(
            f"instance is {instance!r}; it must be an id or a record from ck_kernels.instances()"
        )
    return ctypes.create_string_buffer(name.encode(errors="replace"))


def _tensor(view: View, name: str) -> bytes:
    layout = view.layout
    rank = len(layout.shape)
    if rank > _abi.MAX_RANK:
        raise ArgumentError(f"{name} has {rank} axes; the limit is {_abi.MAX_RANK}")
    unused = (0,) * (_abi.MAX_RANK - rank)
    flags = _abi.READ_ONLY if view.read_only else 0
    axes = (*layout.shape, *unused, *layout.element_strides, *unused)
    return _abi.TENSOR_LAYOUT.pack(layout.dtype.code, view.device, flags, rank, *axes)

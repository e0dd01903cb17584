"""The general path of a call: any kinds of array, on any device, aligned or not."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ck_kernels import _devices, _dtypes, _runtime, _staging
from ck_kernels._arrays import kind_of, rank_of
from ck_kernels._arrays.kind import NativeKind
from ck_kernels._arrays.outline import OutlineKind
from ck_kernels._arrays.view import Layout, View
from ck_kernels._errors import ArgumentError, DtypeError
from ck_kernels._record import Op, Record, Value

Views = list[View | None]

_ANY_DTYPE = _dtypes.Dtype(0, "", "", 1, 0)  # CK_ABSENT


class Request(NamedTuple):
    """All of a call but its arrays. The fast path builds it as a plain tuple."""

    op: Op
    values: tuple[Value, ...]  # of the op's parameters
    device: Any = None
    instance: Any = None
    out_dtype: Any = None
    out_shape: tuple[int, ...] | None = None  # where the inputs do not settle it
    matmul: Op | None = None  # for the rules of `a @ b`: the op that takes batches


class Call:
    """Runs a request on `arrays`, which has an entry for each slot, and fills in the results."""

    def __init__(self, request: Request, arrays: list[Any]) -> None:
        if request.matmul and max(rank_of(arrays[1], "a"), rank_of(arrays[2], "b")) > 2:
            request = request._replace(op=request.matmul)
        self.request, self.arrays, op = request, arrays, request.op
        self.written = op.written
        self.kinds = {
            slot: kind_of(array, op.operands[slot])
            for slot, array in enumerate(arrays)
            if array is not None or slot in op.required
        }
        # The first input decides the kind and the home of the results, and the stream.
        self.kind = self.kinds[1]
        self.home = self.kind.device(arrays[1], op.operands[1])
        self.device = self.home if request.device is None else _devices.parse(request.device)
        self.stream = 0
        if isinstance(self.kind, NativeKind):
            self.stream = self.kind.stream_getter(self.home)()
        self.allocators: dict[int, Callable[[], Any]] = {}
        self.views: Views = [None] * len(arrays)  # of the caller's arrays
        self.placed: Views = [None] * len(arrays)  # what the kernel gets
        self.other_streams = self._other_streams()

    def run(self) -> Record:
        """Returns the record that ran."""
        for kind in dict.fromkeys(self.kinds.values()):
            if isinstance(kind, NativeKind) and kind.before_read:
                kind.before_read(self.arrays, self._inputs_of(kind))
        runtime = _runtime.library()
        for other in self.other_streams:
            _runtime.check(runtime.ck_stream_wait(self.device, self.stream, other))
        for slot in self.kinds:
            self._take(slot)
        self._provide_results()
        record = self._record(self.placed)
        if isinstance(self.kind, OutlineKind):
            self.arrays[0].record = record
            return record
        self._announce_writes()
        record.run()
        for slot in self.written:
            view, placed = self.views[slot], self.placed[slot]
            if view is not None and placed is not None and placed is not view:
                _staging.write_back(view, placed, self.stream)
        for other in self.other_streams:
            _runtime.check(runtime.ck_stream_wait(self.device, other, self.stream))
        native = all(isinstance(kind, NativeKind) for kind in self.kinds.values())
        if self.device != _devices.HOST and not (native and self._in_place()):
            _runtime.check(runtime.ck_synchronize(self.device, self.stream))
        for slot in self.allocators:
            self.arrays[slot] = self.kind.result(self.arrays[slot], self.arrays[1])
        return record

    @property
    def repeatable(self) -> bool:
        """Whether the record serves other arrays of the same key, given their addresses."""
        return (
            all(kind is self.kind for kind in self.kinds.values())
            and self._in_place()
            and all(v is None or v.owner is a for v, a in zip(self.views, self.arrays, strict=True))
        )

    def _inputs_of(self, kind: NativeKind) -> tuple[tuple[int, str], ...]:
        """The slot and the name of each."""
        slots = (s for s, each in self.kinds.items() if each is kind and s not in self.written)
        return tuple((slot, self.request.op.operands[slot]) for slot in slots)

    def _in_place(self) -> bool:
        return all(placed is view for placed, view in zip(self.placed, self.views, strict=True))

    def _other_streams(self) -> set[int]:
        """The current streams, but the call's own, of the libraries with arrays on the device."""
        streams = {
            kind.stream_getter(self.device)()
            for slot, kind in self.kinds.items()
            if isinstance(kind, NativeKind)
            and kind.device(self.arrays[slot], self.request.op.operands[slot]) == self.device
        }
        return streams - {self.stream}

    def _take(self, slot: int) -> None:
        name, kind = self.request.op.operands[slot], self.kinds.get(slot, self.kind)
        device = kind.device(self.arrays[slot], name)
        if device != self.device and self.request.device is None:
            first = self.request.op.operands[1]
            raise ArgumentError(
                f"{name} is on {_devices.label(device)} and {first} is on "
                f"{_devices.label(self.home)}; the operands must be on one device. "
                "Move one, or pass device= to have host arrays copied"
            )
        if device not in (self.device, _devices.HOST):
            raise ArgumentError(
                f"{name} is on {_devices.label(device)}, and device={self.request.device!r} "
                "copies only host arrays; move it, or leave device out"
            )
        view = kind.view(self.arrays[slot], name, self.stream)
        self.views[slot] = view
        self.placed[slot] = _staging.stand_in(
            view, self.device, self.stream, written=slot in self.written
        )

    def _provide_results(self) -> None:
        request, out = self.request, self.views[0]
        dtype = _ANY_DTYPE
        if request.out_dtype is not None:
            dtype = _dtypes.parse("out_dtype", request.out_dtype)
        if out is None:
            layout = self._infer(0, dtype)
            self._allocate(0, layout)
        else:
            layout = out.layout
            if dtype not in (_ANY_DTYPE, layout.dtype):
                raise DtypeError(
                    f"out is {layout.dtype.name} and out_dtype is {dtype.name}; they must agree"
                )
            wanted = (
                self._infer(0, layout.dtype).shape if self._vector_axes() else request.out_shape
            )
            if wanted not in (None, layout.shape):
                raise ArgumentError(f"out has shape {layout.shape}, and the result has {wanted}")
        for slot in request.op.results:
            if self.arrays[slot] is None:
                self._allocate(slot, self._infer(slot, layout.dtype))

    def _infer(self, slot: int, dtype: _dtypes.Dtype) -> Layout:
        """A result's layout, if `out` has this data type."""
        asked = Layout.dense(dtype, self.request.out_shape or ())
        record = self._record([View(0, asked, self.device, False, None), *self.placed[1:]])
        layout = record.result(slot)
        shape = list(layout.shape)
        for axis in self._vector_axes():
            del shape[len(layout.shape) + axis]
        return layout if len(shape) == len(layout.shape) else Layout.dense(layout.dtype, shape)

    def _allocate(self, slot: int, layout: Layout) -> None:
        self.allocators[slot] = self.kind.allocator(layout, self.home)
        self.arrays[slot] = self.allocators[slot]()
        self._take(slot)

    def _announce_writes(self) -> None:
        for slot in self.written:
            kind = self.kinds.get(slot)
            if isinstance(kind, NativeKind) and kind.before_write:
                kind.before_write(self.arrays[slot], self.request.op.operands[slot])

    def _vector_axes(self) -> list[int]:
        """The axes of a matrix product that its result lacks because b, or a, is a vector."""
        if not self.request.matmul:
            return []
        vectors = ((-1, self.views[2]), (-2, self.views[1]))
        return [axis for axis, view in vectors if view and len(view.layout.shape) == 1]

    def _record(self, views: Views) -> Record:
        views = list(views)
        for axis in self._vector_axes():
            for slot in (0, 1 if axis == -2 else 2):
                views[slot] = _with_axis(views[slot], axis)
        request = self.request
        return Record(request.op, request.values, views, request.instance, self.stream)


def _with_axis(view: View | None, axis: int) -> View | None:
    """Inserts an axis of length one, which `axis`, a negative number, then names."""
    if view is None:
        return None
    dtype, shape, strides = view.layout
    at = max(len(shape) + 1 + axis, 0)
    layout = Layout(dtype, (*shape[:at], 1, *shape[at:]), (*strides[:at], 0, *strides[at:]))
    return view._replace(layout=layout)

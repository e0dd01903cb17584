"""PyTorch tensors. They are read directly: `__dlpack__` is slow, and refuses parameters."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ck_kernels import _devices, _dtypes
from ck_kernels._arrays.kind import NativeKind, default_stream
from ck_kernels._arrays.view import Layout, View
from ck_kernels._errors import ArgumentError, DtypeError


class TorchKind(NativeKind):
    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._core, self._forward_ad = torch._C, torch.autograd.forward_ad
        self._plain_types: set[type] = set()
        self.address = torch.Tensor.data_ptr
        # That form is three times as quick, and itself passes over inference tensors.
        self._takes_many = "Iterable" in str(torch.autograd.graph.increment_version.__annotations__)
        self.before_read = self._check_recorders
        self.before_write = self._record_write

    def key(self, request: Hashable, arrays: Sequence[Any]) -> Hashable:
        if self._forward_ad._current_level >= 0:  # the general path looks for tangents
            return None
        key: list[Any] = [request]
        for t in arrays:
            if t is None:
                key.append(None)
                continue
            if type(t) not in self._plain_types:  # to look at a fake or a proxy has effects
                return None
            storage = t.untyped_storage()
            size = storage.data_ptr() and storage.nbytes()
            key.append((t.shape, t.stride(), t.dtype, t.device, t.is_neg(), size))
        return tuple(key)

    def device(self, array: Any, name: str) -> int:
        device = array.device
        if device.type == "cpu":
            return _devices.HOST
        if device.type == "cuda":
            return _devices.make(_devices.torch_platform(), device.index)
        raise ArgumentError(f"{name} is on the device {device}; kernels run on cpu, hip and cuda")

    def view(self, array: Any, name: str, stream: int) -> View:
        dtype = _dtypes.of_array(name, str(array.dtype).removeprefix("torch."))
        if array.layout != self._torch.strided or array.is_nested:
            raise DtypeError(f"{name} is a sparse or nested tensor; it must be a dense one")
        # The memory of a lazily negated tensor holds the opposite of its values.
        copied = array.is_neg()
        if copied:
            array = array.resolve_neg()
        layout = Layout.counted_in_elements(dtype, array.shape, array.stride())
        _check_memory(array, name, layout)
        self._plain_types.add(type(array))
        return View(array.data_ptr(), layout, self.device(array, name), copied, array)

    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        torch, on_host = self._torch, device == _devices.HOST
        dtype = getattr(torch, layout.dtype.array_name)
        # torch.compile's own allocators take half the time, but know only the current device.
        guards = getattr(getattr(self._core, "_dynamo", None), "guards", None)
        quick = getattr(guards, "_empty_strided_cpu" if on_host else "_empty_strided_cuda", None)
        if quick and (on_host or torch.cuda.device_count() == 1):
            return functools.partial(quick, layout.shape, layout.element_strides, dtype)
        where = (
            torch.device("cpu") if on_host else torch.device("cuda", _devices.ordinal_of(device))
        )
        return functools.partial(
            torch.empty_strided, layout.shape, layout.element_strides, dtype=dtype, device=where
        )

    def stream_getter(self, device: int) -> Callable[[], int]:
        if device == _devices.HOST:
            return default_stream
        ordinal = _devices.ordinal_of(device)
        # The private function, which Triton and torch.compile use too, makes no Stream object.
        if raw_stream := getattr(self._core, "_cuda_getCurrentRawStream", None):
            return functools.partial(raw_stream, ordinal)
        return lambda: self._torch.cuda.current_stream(ordinal).cuda_stream

    def _check_recorders(self, arrays: Sequence[Any], inputs: Sequence[tuple[int, str]]) -> None:
        """For the calls that torch.ops.ck cannot take, which run behind PyTorch's back."""
        if is_making_a_graph(self._torch):
            raise being_traced(inputs[0][1])
        for slot, name in inputs:
            if arrays[slot].requires_grad and self._torch.is_grad_enabled():
                _warn_of_lost_gradient(name)
                break
        if self._forward_ad._current_level >= 0:
            for slot, name in inputs:
                self._refuse_tangent(arrays[slot], name)

    def _refuse_tangent(self, array: Any, name: str) -> None:
        if self._forward_ad.unpack_dual(array).tangent is not None:
            raise ArgumentError(
                f"{name} has a forward-mode gradient, and ck_kernels computes none; "
                "pass its .detach(), or wrap the call in a torch.autograd.Function with a jvp"
            )

    def _record_write(self, array: Any, name: str) -> None:
        """Keeps autograd from using values that a kernel has replaced."""
        if array.requires_grad and self._torch.is_grad_enabled():
            raise ArgumentError(
                f"{name} requires a gradient, and none of the inputs does; "
                "call it under torch.no_grad(), or pass another tensor"
            )
        if self._forward_ad._current_level >= 0:
            self._refuse_tangent(array, name)
        if self._takes_many:
            self._core._increment_version((array,))
        elif not array.is_inference():
            self._torch.autograd.graph.increment_version(array)


def being_traced(name: str) -> DtypeError:
    return DtypeError(
        f"{name} is being traced or exported, and the graph would lack this call of ck_kernels; "
        "make all of its arrays PyTorch tensors"
    )


def is_making_a_graph(torch: Any) -> bool:
    """Other modes, such as a counter of operations, only watch."""
    core, proxies = torch._C, sys.modules.get("torch.fx.experimental.proxy_tensor")
    if core._is_tracing() or core._get_dispatch_mode(core._TorchDispatchModeKey.FAKE) is not None:
        return True
    return proxies is not None and proxies.get_proxy_mode() is not None


def has_transform(torch: Any, tensors: Sequence[Any]) -> bool:
    """Whether torch.func or a forward-mode gradient is at work. No op has a rule for those."""
    if torch._C._are_functorch_transforms_active():
        return True
    forward_ad = torch.autograd.forward_ad
    tangents = (forward_ad.unpack_dual(each).tangent for each in tensors)
    return forward_ad._current_level >= 0 and any(each is not None for each in tangents)


def _check_memory(array: Any, name: str, layout: Layout) -> None:
    """The address of a tensor without memory may be just its offset, and so not null."""
    try:
        storage = array.untyped_storage()
        address, size = storage.data_ptr(), storage.nbytes()
    except RuntimeError:
        address = size = None
    needed = layout.span[1]
    if address is None or (needed and size and not address):
        raise DtypeError(
            f"{name} has no memory of its own: it is a wrapper, such as a DTensor, or is under "
            "torch.func. Pass a plain tensor, such as a DTensor's .to_local() or .full_tensor()"
        )
    end = array.storage_offset() * layout.dtype.bytes + needed
    if needed and size < end:
        raise ArgumentError(
            f"{name} needs {end} bytes of its storage, which has {size}: it was freed or resized"
        )


def _warn_of_lost_gradient(name: str) -> None:
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("ck_kernels."):
        frame, level = frame.f_back, level + 1
    warnings.warn(
        f"{name} requires a gradient, and a call with other kinds of array records none: "
        "backward() will not reach it, or the layers before it. For inference, call it under "
        "torch.no_grad(); to train, make all of its arrays PyTorch tensors",
        stacklevel=level,
    )

"""JAX arrays, and any others that have DLPack."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ck_kernels._arrays import dlpack
from ck_kernels._arrays.kind import Kind
from ck_kernels._arrays.view import Layout, View, allocate
from ck_kernels._errors import ArgumentError


def _library(array: Any) -> str:
    return type(array).__module__.partition(".")[0]


def _is_jax(array: Any) -> bool:
    return _library(array) in ("jax", "jaxlib")


class ForeignKind(Kind):
    """DLPack orders a call after the work that made its inputs, but not before the work that uses
    its result or reuses their memory. So a call on these arrays returns only when it has run.
    """

    def device(self, array: Any, name: str) -> int:
        if _is_jax(array) and array.is_deleted():
            raise ArgumentError(f"{name} has no memory: it was deleted, or donated to a jax.jit")
        return dlpack.device_of(array, name)

    def view(self, array: Any, name: str, stream: int) -> View:
        view = dlpack.view_of(array, name, stream)
        # JAX's arrays are immutable, and its capsules do not say so.
        return view._replace(read_only=True) if _is_jax(array) else view

    def allocator(self, layout: Layout, device: int) -> Callable[[], Any]:
        row_major = Layout.dense(layout.dtype, layout.shape)  # some libraries import no other
        return lambda: dlpack.DLPackArray(allocate(row_major, device))

    def result(self, array: Any, like: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            namespace = like.__array_namespace__()
        else:
            namespace = sys.modules.get(_library(like))
        return namespace.from_dlpack(array) if hasattr(namespace, "from_dlpack") else array

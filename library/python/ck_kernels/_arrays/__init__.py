"""Tells which library an array belongs to. None of them is imported for that, but NumPy."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from ck_kernels._arrays.cupy_kind import CupyKind
from ck_kernels._arrays.foreign_kind import ForeignKind
from ck_kernels._arrays.kind import Kind, NativeKind
from ck_kernels._arrays.numpy_kind import NumpyKind
from ck_kernels._arrays.outline import Outline, OutlineKind
from ck_kernels._arrays.torch_kind import TorchKind, being_traced
from ck_kernels._errors import DtypeError

# NativeKind.key for each type that has been seen.
KEYS: dict[type, Callable[[Hashable, Sequence[Any]], Hashable]] = {}
_KINDS: dict[type, Kind] = {}


def kind_of(array: Any, name: str) -> Kind:
    array_type = type(array)
    if array_type not in _KINDS:
        kind = _the_one(_classify(array, name))
        if isinstance(kind, NativeKind) and not isinstance(array, np.generic):
            KEYS[array_type] = kind.key
        _KINDS[array_type] = kind
    return _KINDS[array_type]


def rank_of(array: Any, name: str) -> int:
    rank = getattr(array, "ndim", None)
    if isinstance(rank, int):
        return rank
    return len(kind_of(array, name).view(array, name, 0).layout.shape)


@functools.cache
def _the_one(kind_type: type[Kind]) -> Kind:
    return kind_type()


def _is_instance(array: Any, module: str, class_name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(module), class_name, ()))


def _classify(array: Any, name: str) -> type[Kind]:
    if _is_instance(array, "numpy.ma", "MaskedArray"):
        raise DtypeError(f"{name} is a masked array, and no kernel reads masks; pass its .filled()")
    if isinstance(array, (np.ndarray, np.generic)):
        return NumpyKind
    if isinstance(array, Outline):
        return OutlineKind
    if _is_instance(array, "torch.fx", "Proxy"):
        raise being_traced(name)
    if _is_instance(array, "torch._subclasses.fake_tensor", "FakeTensor"):
        raise being_traced(f"{name}, a fake tensor without memory,")
    if _is_instance(array, "torch.nn.parameter", "UninitializedTensorMixin"):
        raise DtypeError(f"{name} has no memory yet; run its lazy module once")
    if _is_instance(array, "torch", "Tensor"):
        return TorchKind
    if _is_instance(array, "cupy", "ndarray"):
        return CupyKind
    if _is_instance(array, "jax.core", "Tracer"):
        raise DtypeError(f"{name} is being traced; ck_kernels cannot run under jax.jit or jax.grad")
    if hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        return ForeignKind
    raise DtypeError(
        f"{name} is of type {type(array).__name__}; it must be a NumPy array or an array with "
        "DLPack (PyTorch, CuPy, JAX)"
    )

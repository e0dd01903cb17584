"""The data types, as the runtime, NumPy, PyTorch and DLPack name them."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

import numpy as np

from ck_kernels._errors import DtypeError, suggestion
from ck_kernels._forking import importing


class Dtype(NamedTuple):
    code: int  # ck_dtype
    name: str  # in a pack's index, which does not tell the two 8-bit encodings apart
    array_name: str  # in NumPy, ml_dtypes and PyTorch
    bytes: int
    dlpack_code: int


DTYPES: Final = (
    Dtype(1, "fp64", "float64", 8, 2),
    Dtype(2, "fp32", "float32", 4, 2),
    Dtype(3, "fp16", "float16", 2, 2),
    Dtype(4, "bf16", "bfloat16", 2, 4),
    Dtype(5, "fp8", "float8_e4m3fn", 1, 10),
    Dtype(6, "bf8", "float8_e5m2", 1, 12),
    Dtype(7, "int8", "int8", 1, 0),
    Dtype(8, "int32", "int32", 4, 0),
    Dtype(9, "fp8", "float8_e4m3fnuz", 1, 11),
    Dtype(10, "bf8", "float8_e5m2fnuz", 1, 13),
)
BY_CODE: Final = {dtype.code: dtype for dtype in DTYPES}
BY_ARRAY_NAME: Final = {dtype.array_name: dtype for dtype in DTYPES}
FP32: Final = BY_ARRAY_NAME["float32"]

_BY_NAME: Final = {dtype.name: dtype for dtype in reversed(DTYPES)}  # OCP wins
_OTHER_SPELLINGS: Final = {
    "fp64": "f64 double",
    "fp32": "f32 float single",
    "fp16": "f16 half",
    "bf16": "b16 bhalf",
    "fp8": "f8 e4m3",
    "bf8": "e5m2",
    "int8": "i8",
    "int32": "i32",
}
_SPELLINGS: Final = {
    **_BY_NAME,
    **BY_ARRAY_NAME,
    **{word: _BY_NAME[name] for name, words in _OTHER_SPELLINGS.items() for word in words.split()},
}


def unsupported(operand: str, name: str) -> DtypeError:
    return DtypeError(
        f"{operand} has the data type {name}, which no kernel takes; "
        f"convert it to one of {', '.join(BY_ARRAY_NAME)}"
    )


def of_array(operand: str, name: str) -> Dtype:
    """The type that an array library calls `name`."""
    if name not in BY_ARRAY_NAME:
        raise unsupported(operand, name)
    return BY_ARRAY_NAME[name]


def parse(argument: str, value: Any) -> Dtype:
    """Reads a name such as "fp16" or "half", or a NumPy, PyTorch or JAX data type."""
    try:
        word = value if isinstance(value, str) else np.dtype(value).name
    except TypeError:
        word = str(value)
    word = word.strip().lower().rpartition(".")[2]
    if word not in _SPELLINGS:
        hint = suggestion(word, _SPELLINGS) or f"; use one of {', '.join(sorted(_BY_NAME))}"
        raise DtypeError(f"{argument} is {value!r}, which is no data type of ck_kernels{hint}")
    return _SPELLINGS[word]


def to_numpy(dtype: Dtype) -> np.dtype[Any]:
    if hasattr(np, dtype.array_name):
        return np.dtype(dtype.array_name)
    try:
        with importing:
            import ml_dtypes
    except ImportError:
        raise DtypeError(
            f"NumPy has no {dtype.array_name} of its own; run `pip install ml_dtypes`"
        ) from None
    result: np.dtype[Any] = np.dtype(getattr(ml_dtypes, dtype.array_name))
    return result

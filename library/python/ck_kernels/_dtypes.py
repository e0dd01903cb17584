"""The data types, as the runtime, NumPy, PyTorch and DLPack name them."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

import numpy as np

from ck_kernels._dtype_rows import ROWS
from ck_kernels._errors import DtypeError, suggestion
from ck_kernels._forking import importing


class Dtype(NamedTuple):
    code: int  # ck_dtype
    name: str  # in a pack's index, which does not tell the two 8-bit encodings apart
    array_name: str  # in NumPy, ml_dtypes and PyTorch
    bytes: int
    dlpack_code: int


DTYPES: Final = tuple(
    Dtype(code, name, array, bits // 8, dlpack) for code, name, array, bits, dlpack, _ in ROWS
)
BY_CODE: Final = {dtype.code: dtype for dtype in DTYPES}
BY_ARRAY_NAME: Final = {dtype.array_name: dtype for dtype in DTYPES}

_BY_NAME: Final = {dtype.name: dtype for dtype in reversed(DTYPES)}  # OCP wins
_SPELLINGS: Final = {
    **_BY_NAME,
    **BY_ARRAY_NAME,
    **{word: BY_CODE[code] for code, *_, words in ROWS for word in words.split()},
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

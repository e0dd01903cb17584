"""The data types and their other spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence

from buildcfg.base.errors import InputError, nearest, quote

DESCRIPTIONS = {
    "fp64": "IEEE double precision",
    "fp32": "IEEE single precision",
    "fp16": "IEEE half precision",
    "bf16": "bfloat16",
    "fp8": "8-bit float, e4m3",
    "bf8": "8-bit float, e5m2",
    "int8": "signed 8-bit integer",
}
DTYPES = tuple(DESCRIPTIONS)
EIGHT_BIT_FLOATS = ("fp8", "bf8")

# An instance may write these, but none reads them, so they cannot be selected.
OUTPUT_ONLY = ("int32",)

SPELLINGS = {
    "fp64": ("f64", "float64", "double"),
    "fp32": ("f32", "float32", "float", "single"),
    "fp16": ("f16", "float16", "half"),
    "bf16": ("b16", "bfloat16", "bhalf"),
    "fp8": ("f8", "float8", "e4m3", "fp8_e4m3", "float8_e4m3fn", "float8_e4m3fnuz"),
    "bf8": ("b8", "bfloat8", "e5m2", "fp8_e5m2", "float8_e5m2", "float8_e5m2fnuz"),
    "int8": ("i8", "s8", "int8_t"),
}
_CANONICAL = {other: name for name, others in SPELLINGS.items() for other in others}
_LIBRARY_PREFIX = re.compile(r"^(torch|np|numpy|jnp|jax\.numpy|cp|cupy|tf|tl|ml_dtypes)\.")


def parse_dtype(word: str, known: Sequence[str] = DTYPES) -> str:
    """The data type that `word` spells."""
    bare = _LIBRARY_PREFIX.sub("", word.lower())
    name = bare if bare in known else _CANONICAL.get(bare)
    if name is not None:
        return name
    if bare in OUTPUT_ONLY:
        hint = "only the types of an instance's inputs are selected; int8 inputs give int32"
    elif close := nearest(bare, known) or nearest(bare, _CANONICAL):
        hint = f"did you mean {quote(_CANONICAL.get(close, close))}?"
    else:
        hint = f"choose from {', '.join(known)}"
    raise InputError(f"unknown data type {quote(word)}", hint=hint)

"""The data types and their other spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import tomli

from buildcfg.base.errors import InputError, nearest, quote
from buildcfg.base.version import source_root


class DtypeRow(NamedTuple):
    """library/dtypes.toml says what the keys mean."""

    name: str
    about: str
    code: int
    bits: int
    array: str
    dlpack: int
    spellings: Sequence[str] = ()
    encoding: str = ""
    same_as: str = ""
    input: bool = True
    type: str = ""

    @property
    def other_names(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.spellings, self.array) if name != self.name)


_TABLE = tomli.loads((source_root() / "library" / "dtypes.toml").read_text(encoding="utf-8"))
ROWS = tuple(DtypeRow(name, **row) for name, row in _TABLE.items())
BY_ARRAY_NAME = {row.array: row.same_as or row.name for row in ROWS}

_SELECTED = [row for row in ROWS if row.input and not row.same_as]
DESCRIPTIONS = {row.name: row.about for row in _SELECTED}
DTYPES = tuple(DESCRIPTIONS)
EIGHT_BIT_FLOATS = tuple(row.name for row in _SELECTED if row.encoding)

# An instance may write these, but none reads them, so they cannot be selected.
OUTPUT_ONLY = tuple(row.name for row in ROWS if not row.input)

SPELLINGS = {
    name: tuple(word for row in ROWS if name in (row.name, row.same_as) for word in row.other_names)
    for name in DTYPES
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

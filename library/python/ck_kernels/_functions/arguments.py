"""Checks the arguments that are not arrays, and turns them into values for a record."""

from __future__ import annotations

import functools
import numbers
import operator
import struct
from typing import Any, Final, TypeAlias, TypeVar

from ck_kernels import _abi
from ck_kernels._arrays import KEYS, rank_of
from ck_kernels._devices import Device
from ck_kernels._errors import ArgumentError, DtypeError, suggestion
from ck_kernels._inventory import Instance, instances
from ck_kernels._record import Op

# The array libraries have no common type, and only NumPy is imported.
Array: TypeAlias = Any
ArrayT = TypeVar("ArrayT")
DeviceLike: TypeAlias = str | Device | None
InstanceLike: TypeAlias = str | Instance | None

_INT32_LIMIT: Final = 2**31
_packed: Final = struct.Struct("d").pack


def integer(name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise DtypeError(f"{name} is {value!r}; it must be an integer") from None
    if not -_INT32_LIMIT <= number < _INT32_LIMIT:
        raise ArgumentError(f"{name} is {number}, which is past the limit of 2^31 - 1")
    return number


def integers(name: str, value: Any) -> int | tuple[int, ...]:
    if not isinstance(value, (tuple, list)) and getattr(value, "ndim", 0) == 0:
        return integer(name, value)
    if not 0 < len(value) <= _abi.MAX_RANK:
        raise ArgumentError(f"{name} has {len(value)} values; give one value, or one for each axis")
    return tuple([integer(name, each) for each in value])


def integers_or_choice(name: str, value: Any, op: Op) -> int | tuple[int, ...] | str:
    return choice(name, value, op) if isinstance(value, str) else integers(name, value)


def flag(name: str, value: Any) -> bool:
    return bool(value)


def real(name: str, value: Any) -> bytes:
    if type(value) is float:
        return _packed(value)
    try:
        if not isinstance(value, (str, bytes)):
            return _packed(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise DtypeError(f"{name} is {value!r}; it must be a real number")


def choice(name: str, value: Any, op: Op) -> str:
    if isinstance(value, str) and (value in op.choices[name] or value in _all_choices(name, op)):
        return value
    options = _all_choices(name, op)
    hint = suggestion(str(value), options)
    raise ArgumentError(f"{name} is {value!r}; it must be one of {', '.join(options)}{hint}")


@functools.cache
def _all_choices(name: str, op: Op) -> dict[str, None]:
    """With those that only the instances of an installed pack have."""
    built = (str(each.axes[name]) for each in instances(op.name) if name in each.axes)
    return dict.fromkeys((*op.choices[name], *built))


def axes(name: str, value: Any, operand: str, array: Array) -> tuple[int, ...]:
    rank = rank_of(array, operand)
    if rank > _abi.MAX_RANK:
        raise ArgumentError(f"{operand} has {rank} axes; the limit is {_abi.MAX_RANK}")
    if type(value) is int and -rank <= value < rank:
        return (value % rank,)
    if value is None:
        return tuple(range(rank))
    found: list[int] = []
    for each in value if isinstance(value, (tuple, list, range)) else (value,):
        number = integer(name, each)
        if not -rank <= number < rank:
            raise ArgumentError(f"{name} {number} is out of range, as {operand} has {rank} axes")
        if number % rank in found:
            raise ArgumentError(f"{name} is {value!r}, which names axis {number % rank} twice")
        found.append(number % rank)
    return tuple(found)


def shape(name: str, value: Any) -> tuple[int, ...]:
    try:
        given = list(value)
    except TypeError:
        raise DtypeError(f"{name} is {value!r}; it must be a sequence of integers") from None
    lengths = tuple([integer(f"a length in {name}", length) for length in given])
    if len(lengths) > _abi.MAX_RANK:
        raise ArgumentError(f"{name} has {len(lengths)} axes; the limit is {_abi.MAX_RANK}")
    if min(lengths, default=0) < 0:
        raise ArgumentError(f"{name} is {lengths}; no length may be negative")
    return lengths


def array_or_number(name: str, value: Any, required: bool) -> tuple[Array | None, bytes | None]:
    if value is None and required:
        raise DtypeError(f"{name} is None; it must be a number or an array")
    if value is None or type(value) in KEYS or not isinstance(value, numbers.Real):
        return value, None
    return None, real(name, value)


def results(out: Any, op: Op) -> tuple[Any, ...]:
    """`out` of an op with several results, as an array or None for each."""
    if not isinstance(out, tuple):
        return (out,) + (None,) * (len(op.results) - 1)
    if len(out) != len(op.results):
        names = ", ".join(op.operands[slot] for slot in op.results)
        raise ArgumentError(f"out has {len(out)} items; it must be ({names})")
    return out

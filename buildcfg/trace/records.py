"""Reads trace and tuning files: a header, then one `call key=value ...` record a line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place, Problems, quote
from buildcfg.base.version import VERSION
from buildcfg.inputs.reading.text import INVISIBLE, read_as_typed

MOST_BYTES = 128 << 20  # of one file; about 500,000 distinct calls
_HEADERS = {"trace": formats.TRACE, "tuning": formats.TUNING}
_JOINT = re.compile(rf"\ufeff(?=#|(?:{'|'.join(_HEADERS)})\s)", re.IGNORECASE)
_WRITERS = "CK_TRACE=FILE records a trace, and ck-profiler saves a tuning file"
_REQUIRED = ("op", "inputs", "output", "shape", "target", "instance")


@dataclass(frozen=True)
class Demand:
    """What a call asks of an instance. A field that does not apply is empty."""

    op: str
    inputs: tuple[str, ...]
    output: str
    epilogue: str
    layouts: tuple[str, ...]  # all that the strides fit
    via: str  # the composed op that made the call


@dataclass(frozen=True)
class Call:
    demand: Demand
    shape: str
    target: str
    instance: str
    tuned: bool  # whether the profiler chose the instance; else dispatch did
    place: Place = field(compare=False)


def _fields(words: Iterable[str], place: Place) -> dict[str, str]:
    fields: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals and value):
            hint = "write no space around = or inside a value"
            raise InputError(f"{quote(word)} is not key=value", place.narrowed(word), hint)
        if key in fields:
            hint = "two records may have run together; each needs its own line"
            raise InputError(f"the record has {quote(key)} twice", place, hint)
        fields[key] = value
    return fields


def _check_header(kind: str, fields: dict[str, str], place: Place) -> None:
    number, newest = fields.get("format", ""), _HEADERS[kind]
    if not re.fullmatch(r"[0-9]{1,9}", number) or not int(number):
        raise InputError(f"the header must be `{kind} format={newest}`", place)
    if int(number) > newest:
        raise InputError(
            f"the file has format {number}, and buildcfg {VERSION} reads only format {newest}",
            place,
            "upgrade ck-kernels",
        )


def _call(fields: dict[str, str], tuned: bool, place: Place) -> Call:
    if missing := [key for key in _REQUIRED if key not in fields]:
        hint = "if the line was cut short, remove it"
        raise InputError(f"the record lacks {', '.join(f'{k}=' for k in missing)}", place, hint)
    layouts = fields.get("layouts") or fields.get("layout", "")
    demand = Demand(
        op=fields["op"],
        inputs=tuple(fields["inputs"].split(",")),
        output=fields["output"],
        epilogue=fields.get("epilogue", ""),
        layouts=tuple(layouts.split(",")),
        via=fields.get("via", ""),
    )
    return Call(demand, fields["shape"], fields["target"], fields["instance"], tuned, place)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Where files were joined, a byte-order mark starts a line even if no line feed came before."""
    for number, line in enumerate(read_as_typed(path, MOST_BYTES).split("\n"), 1):
        for piece in [line] if line.isascii() else _JOINT.split(line):
            yield number, piece.translate(INVISIBLE)


def _calls(path: Path, problems: Problems) -> Iterator[Call]:
    header = ""
    for number, line in _lines(path):
        words = line.partition("#")[0].lower().split()
        if not words:
            continue
        place = Place(str(path), number, 1, len(line), line)
        if words[0] in _HEADERS:  # files that were joined have several
            header = words[0]
            _check_header(header, _fields(words[1:], place), place)
        elif not header:
            headers = " or ".join(f"`{kind} format={newest}`" for kind, newest in _HEADERS.items())
            raise InputError(f"the first record must be {headers}", place, _WRITERS)
        else:
            with problems.caught():
                if words[0] != "call":
                    raise InputError("a record must start with `call`", place)
                yield _call(_fields(words[1:], place), header == "tuning", place)
    if not header:  # going on without it would drop kernels that its program needs
        raise InputError("the file is empty", Place(str(path)), _WRITERS)


def read_calls(paths: Iterable[Path]) -> list[Call]:
    """In the order of the files and their lines, for a later winner replaces an earlier one."""
    problems = Problems()
    calls: list[Call] = []
    for path in paths:
        with problems.caught():
            calls += _calls(path, problems)
    problems.raise_any()
    if not calls:
        raise InputError("the files hold no call", hint=_WRITERS)
    return calls

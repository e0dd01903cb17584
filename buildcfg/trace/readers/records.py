"""Trace and tuning files: a header, then one `call key=value ...` record a line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place, Problems, quote
from buildcfg.base.version import VERSION
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import TILE
from buildcfg.inputs.reading.text import INVISIBLE
from buildcfg.trace.demands import Call, Demand

HEADER = f"trace format={formats.TRACE}"
_HEADERS = {"trace": formats.TRACE, "tuning": formats.TUNING}
_JOINT = re.compile(rf"\ufeff(?=#|(?:{'|'.join(_HEADERS)})\s)", re.IGNORECASE)
WRITERS = (
    "`buildcfg trace` or CK_TRACE=FILE records a trace, and ck-profiler saves a tuning file\n"
    "a log must hold commands of MIOpenDriver, hipblaslt-bench or rocblas-bench"
)
_REQUIRED = ("op", "inputs", "output", "shape")
_CHOICE = ("target", "instance")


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


def _axes(fields: dict[str, str], catalog: Catalog) -> tuple[tuple[str, str], ...]:
    """Those that the record spells out, and else those of its instance."""
    at = catalog.position_of(fields.get("instance", ""))
    chosen = None if at is None else catalog.instances[at]
    found = {k: str(v) for k, v in chosen.variant} if chosen and chosen.op == fields["op"] else {}
    found |= {key: value for key, value in fields.items() if key in catalog.by_axis and key != TILE}
    return tuple(sorted(found.items()))


def _call(fields: dict[str, str], tuned: bool, place: Place, catalog: Catalog) -> Call:
    required = _REQUIRED + _CHOICE * (tuned or "instance" in fields)
    if missing := [key for key in required if key not in fields]:
        hint = "if the line was cut short, remove it"
        raise InputError(f"the record lacks {', '.join(f'{k}=' for k in missing)}", place, hint)
    layouts = fields.get("layouts") or fields.get("layout", "")
    demand = Demand(
        op=fields["op"],
        inputs=tuple(fields["inputs"].split(",")),
        output=fields["output"],
        layouts=tuple(layouts.split(",")),
        axes=_axes(fields, catalog),
        via=fields.get("via", ""),
    )
    target, instance = (fields.get(key, "") for key in _CHOICE)
    return Call(demand, fields["shape"], place, target, instance, tuned, "cast" in fields)


def record_of(call: Call) -> str:
    demand = call.demand
    fields = {"op": demand.op, "inputs": ",".join(demand.inputs), "output": demand.output}
    fields |= {**dict(demand.axes), "layouts": ",".join(demand.layouts), "shape": call.shape}
    fields |= {"target": call.target, "layout": demand.layouts[0], "instance": call.instance}
    fields |= {"via": demand.via, "cast": "1" * call.cast}
    return " ".join(["call", *(f"{key}={value}" for key, value in fields.items() if value)])


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Where files were joined, a byte-order mark starts a line even if no line feed came before."""
    for number, line in enumerate(text.split("\n"), 1):
        for piece in [line] if line.isascii() else _JOINT.split(line):
            yield number, piece.translate(INVISIBLE)


def recorded_calls(path: Path, text: str, catalog: Catalog, problems: Problems) -> Iterator[Call]:
    header = ""
    for number, line in _lines(text):
        words = line.partition("#")[0].lower().split()
        if not words:
            continue
        place = Place(str(path), number, 1, len(line), line)
        if words[0] in _HEADERS:  # files that were joined have several
            header = words[0]
            _check_header(header, _fields(words[1:], place), place)
        elif not header:
            headers = " or ".join(f"`{kind} format={newest}`" for kind, newest in _HEADERS.items())
            raise InputError(f"the first record must be {headers}", place, WRITERS)
        else:
            with problems.caught():
                if words[0] != "call":
                    raise InputError("a record must start with `call`", place)
                yield _call(_fields(words[1:], place), header == "tuning", place, catalog)
    if not header:  # going on without it would drop kernels that its program needs
        raise InputError("the file is empty", Place(str(path)), WRITERS)

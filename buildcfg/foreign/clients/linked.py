"""The symbols that a compiled client refers to."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildcfg.base.errors import BuildError, InputError, Place, printable
from buildcfg.foreign.clients.evaluation import Evaluator
from buildcfg.foreign.clients.lexing import inside, lex, outermost
from buildcfg.foreign.clients.offers import Offer, Offers, narrowed
from buildcfg.foreign.clients.terms import UNKNOWN, Arguments, may_match

_MAGIC = (b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde")  # the last is LLVM's, for LTO
_LINKED = (b"\x02\x00", b"\x03\x00")  # ELF's e_type of a program and of a shared library
_LINE = re.compile(r"(?m)^([^\s@]+)\S* ([A-Za-z])(?: [0-9a-f ]*)?$")
_UNDEFINED = "Uvw"
_STUB = "__device_stub__"  # clang's name for the host side of a kernel


class Symbols(NamedTuple):
    wanted: frozenset[str]  # undefined
    defined: frozenset[str]
    contained: frozenset[str]  # defined in a linked file, which may have taken them from a library


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _MAGIC


def _tool(variable: str, default: str, *arguments: str, text: str = "") -> tuple[str, str]:
    """Its output, and its complaint if it failed."""
    command = [*shlex.split(os.environ.get(variable) or default), *arguments]
    try:
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
            check=False,
        )
    except OSError:
        hint = f"install binutils, or set {variable}"
        raise BuildError(f"reading a binary needs {printable(command[0])}", hint) from None
    # nm goes on after a member of an archive that it cannot read.
    complaints = [line for line in done.stderr.splitlines() if not line.endswith("no symbols")]
    failed = done.returncode or any("not recognized" in c or "plugin" in c for c in complaints)
    return done.stdout, "\n".join(map(printable, complaints[:3])) if failed else ""


def read_symbols(path: Path) -> Symbols:
    with path.open("rb") as file:
        head = file.read(18)
    linked = head.startswith(_MAGIC[0]) and head[16:] in _LINKED
    found: list[tuple[str, str]] = []
    for table in (["--dynamic"], []) if linked else ([],):  # stripping leaves only the first
        output, complaint = _tool("NM", "nm", "-P", *table, str(path.absolute()))
        if complaint:
            hint = f"{complaint}\nNM names another program, such as llvm-nm"
            raise InputError("its symbols cannot be read", Place(str(path)), hint)
        found += _LINE.findall(output)
    defined = frozenset(name for name, kind in found if kind not in _UNDEFINED)
    wanted = frozenset(name for name, kind in found if kind in _UNDEFINED)
    exported = frozenset(name for name, kind in found if kind.isupper()) & defined
    return Symbols(wanted - exported, exported, defined if linked else frozenset())


def named_in_strings(path: Path, names: Collection[str]) -> Iterator[str]:
    """The symbols that a client may look up with dlsym."""
    for match in re.finditer(rb"(?<!\w)\w+(?=\0)", path.read_bytes()):
        if (text := match[0].decode()) in names or text.startswith("_Z"):
            yield text


def path_of(symbol: str) -> list[str]:
    """The namespaces, classes and name of a symbol, up to its first template arguments."""
    if not (mangled := re.match(r"_Z(?:T[VIST])?(N[rVKRO]*)?", symbol)):
        return [symbol]
    names, at = [], mangled.end()
    while length := re.compile(r"\d{1,4}").match(symbol, at):
        at = length.end() + int(length[0])
        names.append(symbol[length.end() : at].removeprefix(_STUB))
        if not mangled[1]:
            break
    return names


def demangled(symbols: Sequence[str]) -> list[str]:
    """One that the demangler does not know stays as it is."""
    lines = _tool("CXXFILT", "c++filt", text="\n".join(symbols))[0].splitlines() if symbols else []
    return lines if len(lines) == len(symbols) else list(symbols)


def _arguments(text: str, name: str) -> tuple[Arguments, Arguments]:
    """Of the template, and the types of the parameters."""
    tokens = lex(text.replace(_STUB, ""))
    outer = list(outermost(tokens))
    call = next((at for at in outer if tokens[at] == "("), len(tokens))
    places = [at for at in outer if tokens[at] == name and at < call]
    if len(places) != 1:
        return UNKNOWN, UNKNOWN
    evaluator = Evaluator()
    listed = inside(tokens, places[0] + 1, "<")
    return evaluator.arguments(listed), evaluator.arguments(inside(tokens, call, "("))


def definers(symbol: str, text: str, offers: Offers) -> tuple[list[Offer], bool]:
    """The definitions that a symbol may be, given its demangled `text`, and whether any fits."""
    path = path_of(symbol)
    named = [
        offer
        for name in dict.fromkeys(path)
        for offer in offers.by_name.get(name, ())
        if (name == path[-1] or offer.is_member or offer.entity.kind == "class")
        and (text == symbol == name or offer.namespaces <= set(path))
    ]
    fitting: list[Offer] = []
    for name in {offer.name for offer in named}:
        given, types = _arguments(text, name)
        same = [offer for offer in named if offer.name == name]
        fitting += narrowed([o for o in same if may_match(o.parameter_types, types)], given)
    return fitting or named, bool(fitting)

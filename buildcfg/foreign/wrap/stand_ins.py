"""The shim's work for a file that is left out: its object of stubs, and its dependency file."""

from __future__ import annotations

import gc
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from buildcfg.foreign.symbols.invocation import Invocation
from buildcfg.foreign.symbols.mangled import compile_plain, compile_stubs
from buildcfg.foreign.symbols.preprocessing import host_pass, included, preprocessed
from buildcfg.foreign.symbols.stubs import NoStubError, Style


class StandIn(NamedTuple):
    source: str  # as the command names it
    text: str  # the file whose symbols are stubbed: the source, or a part of it
    stubs: str  # the object to write
    empty: str  # a further object to write, which defines nothing
    style: tuple[Any, ...]  # a Style


def _for_make(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


def _write_dependencies(call: Invocation, source: str, text: str) -> None:
    """What the compiler would have written, from the line markers of the preprocessed text."""
    output = call.output(source)
    headers = list(map(_for_make, included(text, call.folder, system=call.has("-MD"))))
    targets = [*call.values("-MT"), *map(_for_make, call.values("-MQ"))] or [_for_make(output)]
    lines = [" \\\n ".join([f"{' '.join(targets)}: {_for_make(source)}", *headers])]
    lines += [f"{header}:" for header in headers if call.has("-MP")]
    path = [Path(output).with_suffix(".d"), *map(Path, call.values("-MF"))][-1]
    path.write_bytes(os.fsencode("\n".join([*lines, ""])))


def make_stand_ins(words: Sequence[str], wanted: Sequence[tuple[Any, ...]], address: str) -> str:
    """Returns what stands in the way, if anything does."""
    gc.disable()  # it makes many small objects and no cycles, and ends soon
    call = Invocation(words, Path.cwd())
    shared = Path(address).parent
    try:
        for source, part, stubs, empty, style in map(StandIn._make, wanted):
            text = compile_stubs(call, part, Style(*style), Path(stubs), shared)
            if empty and (error := compile_plain(host_pass(call, source), "", False, Path(empty))):
                return error
            if call.has("-MD", "-MMD"):
                if part != source:
                    text = preprocessed(host_pass(call, source), source)
                _write_dependencies(call, source, text)
    except NoStubError as error:
        return str(error)
    return ""

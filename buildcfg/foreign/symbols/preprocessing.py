"""Preprocesses a file for the host. Files that start with the same includes read those once."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from buildcfg.foreign.symbols.invocation import DEPENDENCY_FLAGS, Invocation
from buildcfg.foreign.symbols.sharing import shared_result
from buildcfg.foreign.symbols.stubs import NoStubError

_OF_MODULES = ("-fmodules-ts", "-fmodule-mapper", "-fdeps-format")
_OF_OUTPUTS = ("", "-o", "-c", "-dc", "-save-temps", "--keep", *DEPENDENCY_FLAGS, *_OF_MODULES)
_OPENING = re.compile(rb'(?:\s|//[^\n\\]*\n|/\*.*?\*/|#[ \t]*include[ \t]*["<][^">\n]+[">])*', re.S)
_INCLUDE = re.compile(rb'//.*|/\*(?s:.*?)\*/|#[ \t]*include[ \t]*(["<][^">\n]+[">])')
# The standard library's headers mean the same wherever they stand.
_STANDARD_INCLUDE = re.compile(rb"(?m)^#[ \t]*include[ \t]*(<[a-z_]+>)")
_NEEDS_FILES = re.compile(rb"#\s*(?:include|import|embed)|__has_include|pop_macro|__COUNTER__")
_MACRO = re.compile(r"\n#(?:define|undef) .*")
_MARKER = re.compile(r'\n# \d+ "((?:[^"\\\n]|\\.)*)" 1( 3)?')


class Headers(NamedTuple):
    text: str
    macros: str
    times: dict[Path, int]  # of the files that were read

    def are_current(self) -> bool:
        return all(p.exists() and p.stat().st_mtime_ns == time for p, time in self.times.items())


def included(text: str, folder: Path, system: bool = True) -> list[str]:
    """The files that the line markers of a preprocessed text name."""
    entered = {name: None for name, of_system in _MARKER.findall(text) if system or not of_system}
    names = (re.sub(r"\\(.)", r"\1", name).removeprefix("./") for name in entered)
    return [name for name in names if (folder / name).is_file()]


def first_error(output: str) -> str:
    lines = output.splitlines() or ["no message"]
    return next((line for line in lines if "error" in line), lines[-1])[:300]


def host_pass(call: Invocation, source: str) -> Invocation:
    """The command that reads `source` for the host. nvcc's own -E reads it for a GPU."""
    if call.is_nvcc:
        result = call.run([*call.without(*_OF_OUTPUTS), "--dryrun", "-c", source])
        for line in result.stderr.splitlines():
            if re.match(r"#\$ .* -[Ec] -x c", line) and "-D__CUDA_ARCH__=" not in line:
                return Invocation(shlex.split(line[3:]), call.folder)
    return call


def _expanded(host: Invocation, source: str, flags: Sequence[str] = ()) -> str:
    words = [*host.without(*_OF_OUTPUTS, "-P"), *flags, "-w", "-E", source]
    # hipcc hands the flag to whichever compiler is behind it, and only clang knows it.
    sides = [["--cuda-host-only"], []] if host.language(source) in ("hip", "cuda") else [[]]
    for side in sides:
        result = host.run([*words, *side])
        # An #error says that the file cannot be built here, which is a reason to leave it out.
        if result.returncode == 0 or (result.stdout and "fatal error" not in result.stderr):
            return result.stdout
    raise NoStubError(f"it cannot be preprocessed: {first_error(result.stderr)}")


def _includes_and_rest(path: Path) -> tuple[bytes, bytes]:
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    end = opening.end() if (opening := _OPENING.match(text)) else 0
    names = [*filter(None, _INCLUDE.findall(text[:end])), *_STANDARD_INCLUDE.findall(text[end:])]
    lines = []
    for name in names:
        beside = path.parent / os.fsdecode(name[1:-1])
        own = name.startswith(b'"') and beside.is_file()
        lines.append(b"#include %s\n" % (b'"%s"' % bytes(beside) if own else name))
    return b"".join(lines), _STANDARD_INCLUDE.sub(b"", text[end:])


def _headers(host: Invocation, includes: bytes, suffix: str) -> Headers:
    with TemporaryDirectory() as folder:
        Path(folder, f"includes{suffix}").write_bytes(includes)
        text = _expanded(host, f"{folder}/includes{suffix}", ["-dD"])
    paths = (host.folder / name for name in included(text, host.folder))
    times = {path: path.stat().st_mtime_ns for path in paths}
    return Headers(_MACRO.sub("", text), "".join(_MACRO.findall(text)), times)


def preprocessed(host: Invocation, source: str, shared: Path | None = None) -> str:
    includes, rest = _includes_and_rest(host.folder / source)
    if not shared or not includes or _NEEDS_FILES.search(rest):
        return _expanded(host, source)
    suffix, c = Path(source).suffix, host.language(source) == "c"
    key = repr((host.folder, host.compiler, host.without(*_OF_OUTPUTS), suffix, includes))
    headers = shared_result(
        shared, key, lambda: _headers(host, includes, suffix), Headers.are_current
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "rest.c" if c else "rest.cpp")
        path.write_bytes(b"\n".join([headers.macros.encode(errors="surrogateescape"), rest]))
        result = host.run([*host.plain_flags, "-E", "-P", "-x", "c" if c else "c++", str(path)])
    return _expanded(host, source) if result.returncode else headers.text + result.stdout

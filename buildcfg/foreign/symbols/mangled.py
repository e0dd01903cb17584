"""Has the compiler turn a file's stubs into an object, which gives them their mangled names."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from buildcfg.base.errors import BuildError
from buildcfg.foreign.symbols.invocation import Invocation
from buildcfg.foreign.symbols.preprocessing import first_error, host_pass, preprocessed
from buildcfg.foreign.symbols.stubs import NoStubError, Stubber, Style


def compile_plain(host: Invocation, text: str, c: bool, output: Path) -> str:
    """Returns the first error, if there is one."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "left_out.c" if c else "left_out.cpp")
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
        flags = [*host.plain_flags, "-O1", "-fPIC", "-x", "c" if c else "c++"]
        result = host.run([*flags, "-c", str(path), "-o", os.fspath(output)])
    return first_error(result.stderr) if result.returncode else ""


def compile_stubs(
    call: Invocation, source: str, style: Style, output: Path, shared: Path | None = None
) -> str:
    """Writes the object, and returns the preprocessed text. Raises NoStubError."""
    host, language = host_pass(call, source), call.language(source)
    text = preprocessed(host, source, shared)
    style = style._replace(
        c=language == "c",
        hip=language == "hip",
        exceptions=not host.has("-fno-exceptions"),
        device_links=call.has("-dc", "-fgpu-rdc") or "true" in call.values("-rdc"),
    )
    error = ""
    for stubs in Stubber(text, style, shared).texts():
        if not (error := compile_plain(host, stubs, style.c, output)):
            return text
    raise NoStubError(f"its declarations do not compile by themselves: {error}")


def defined_symbols(source: Path, compiler: Sequence[str]) -> set[str]:
    """The symbols that `compiler`, a command with its flags, would define for other files."""
    with TemporaryDirectory() as folder:
        output = Path(folder, "stubs.o")
        try:
            compile_stubs(Invocation(compiler, Path.cwd()), os.fspath(source), Style(), output)
        except NoStubError as error:
            raise BuildError(f"the symbols of {source} are unknown: {error}") from None
        listed = subprocess.check_output(["nm", "--defined-only", "-gP", output], text=True)
    return {line.split()[0] for line in listed.splitlines()}

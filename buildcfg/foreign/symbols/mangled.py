"""Has the compiler turn a file's stubs into an object, which gives them their mangled names."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from buildcfg.base.errors import BuildError
from buildcfg.foreign.symbols.invocation import DEPENDENCY_FLAGS, Invocation
from buildcfg.foreign.symbols.stubs import NoStubError, Stubber, Style

_OF_MODULES = ("-fmodules-ts", "-fmodule-mapper", "-fdeps-format")
_NOT_FOR_PREPROCESSING = (
    *_OF_MODULES,
    "",
    "-o",
    "-c",
    "-dc",
    "-save-temps",
    "--keep",
    *DEPENDENCY_FLAGS,
)
# The flags that bear on names, visibility and the object's format.
_OF_THE_ABI = re.compile(
    r"-B.*|--?(?:std|stdlib|target|sysroot|gcc-toolchain|driver-mode|rocm-path)"
    r"|-m(?:32|64|x32|abi|arch|cmodel|float-abi)"
    r"|-f(?:no-)?(?:pi[ce]|PI[CE]|visibility.*|exceptions|rtti|(?:clang-)?abi-.*|char8_t|common"
    r"|(?:un)?signed-char|short-.*|ms-extensions|permissive|function-sections|cf-protection)"
)


def _run(command: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def _first_error(output: str) -> str:
    lines = output.splitlines() or ["no message"]
    return next((line for line in lines if "error" in line), lines[-1])[:300]


def host_pass(call: Invocation, source: str) -> Invocation:
    """The command that reads `source` for the host. nvcc's own -E reads it for a GPU."""
    if not call.is_nvcc:
        return call
    words = [*call.compiler, *call.without(*_NOT_FOR_PREPROCESSING), "--dryrun", "-c", source]
    result = _run(words, call.folder)
    for line in result.stderr.splitlines():
        if re.match(r"#\$ .* -[Ec] -x c", line) and "-D__CUDA_ARCH__=" not in line:
            return Invocation(shlex.split(line[3:]), call.folder)
    return call


def preprocessed(host: Invocation, source: str) -> str:
    command = [*host.compiler, *host.without(*_NOT_FOR_PREPROCESSING, "-P"), "-w", "-E", source]
    # hipcc hands the flag to whichever compiler is behind it, and only clang knows it.
    sides = [["--cuda-host-only"], []] if host.language(source) in ("hip", "cuda") else [[]]
    for side in sides:
        result = _run([*command, *side], host.folder)
        # An #error says that the file cannot be built here, which is a reason to leave it out.
        if result.returncode == 0 or (result.stdout and "fatal error" not in result.stderr):
            return result.stdout
    raise NoStubError(f"it cannot be preprocessed: {_first_error(result.stderr)}")


def compile_plain(host: Invocation, text: str, c: bool, output: Path) -> str:
    """Returns the first error, if there is one."""
    flags = [w for o in host.options if _OF_THE_ABI.fullmatch(o.flag) for w in o.words]
    with TemporaryDirectory() as folder:
        path = Path(folder, "left_out.c" if c else "left_out.cpp")
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
        words = [
            *flags,
            "-w",
            "-Wno-everything",
            "-O1",
            "-fPIC",
            "-x",
            "c" if c else "c++",
            "-c",
            str(path),
        ]
        # Without a target, hipcc would ask the machine for its GPUs.
        words += [f"--offload-arch={name}" for name in host.values("--offload-arch")[:1]]
        result = _run([*host.compiler, *words, "-o", os.fspath(output)], host.folder)
    return _first_error(result.stderr) if result.returncode else ""


def compile_stubs(
    call: Invocation, source: str, style: Style, output: Path, shared: Path | None = None
) -> str:
    """Writes the object, and returns the preprocessed text. Raises NoStubError."""
    host, language = host_pass(call, source), call.language(source)
    text = preprocessed(host, source)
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
        listed = _run(["nm", "--defined-only", "--extern-only", "-P", str(output)], Path.cwd())
    return {line.split()[0] for line in listed.stdout.splitlines()}

"""The compiler of CPU units and kinds: the one that CMake finds, or else the one that it would."""

import os
import platform
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.build.toolchain.gpu import find_clang, find_linker
from buildcfg.build.toolchain.programs import find_program, named_program, output_of
from buildcfg.build.toolchain.scripts import (
    LAUNCHER,
    TOOLCHAIN,
    write_bare_compiler,
    write_manylinux_compiler,
)

Words = tuple[str, ...]

# Kernels count on NaN, infinities and the order of their sums. These options follow the user's
# flags, and take back -ffast-math, its parts and that share of -Ofast. On a link line, any of them
# would add start-up code that flushes denormals in the whole of the caller's process.
EXACT_MATH = ("-fno-fast-math",)
EXACT_MATH_GNU = ("-fno-allow-store-data-races", "-fno-single-precision-constant")
EXACT_MATH_LINK = ("-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations")
# These add such code too, and no later flag takes them back in every compiler.
DROPPED_FLAGS = "-m(daz-ftz|pc32|pc64|pc80)( |$)"
DEBUG_FLAGS = " -g[^0]"
# A unit uses no C++ library, and these keep it small. Zig's linker has not all of them.
_SMALL = ("-nostartfiles", "-Wl,--as-needed", "-Wl,-z,noseparate-code", "-Wl,-z,norelro")


@dataclass(frozen=True)
class HostCompiler:
    command: Words
    flags: Words = ()
    link_flags: Words = ()
    exact_math: Words = ()  # what only this compiler needs, beyond EXACT_MATH
    launcher: Words = (LAUNCHER,)
    bare_linker: Words = ()  # links in place of `command`, and with no library
    scripts: Words = ()  # in the build folder; their text changes with the compiler


def cmake_host(manylinux: bool) -> HostCompiler:
    """Stands for whatever CMake finds: cmake/units.cmake sets these variables."""
    return HostCompiler(
        command=("${CK_CXX}",),
        flags=("${CK_CXX_FLAGS}",),
        link_flags=(*(() if manylinux else _SMALL), "${CK_LINK_FLAGS}", "${CK_STRIP}"),
        exact_math=("${CK_EXACT_MATH_HERE}",),
        launcher=("${CMAKE_CXX_COMPILER_LAUNCHER}",),
    )


def find_host(folder: Path, manylinux: bool, gpu_compiler: str) -> HostCompiler:
    """For the build folder `folder`. With no host compiler, the clang of the GPU units serves."""
    if manylinux:
        script = f"{TOOLCHAIN}/{write_manylinux_compiler(folder / TOOLCHAIN).name}"
        return _with_settings((script,), (), gnu=False, scripts=(script,))
    if command := _system_compiler():
        gnu = "__clang__" not in output_of(*command, "-dM", "-E", "-xc++", os.devnull)
        return _with_settings(command, _SMALL, gnu=gnu)
    clang = find_clang(gpu_compiler)
    linker = find_linker(clang, bool(gpu_compiler))
    script = f"{TOOLCHAIN}/{write_bare_compiler(folder / TOOLCHAIN, clang, linker).name}"
    flags: Words = (
        f"--target={platform.machine()}-linux-gnu",
        "-ffreestanding",
        "-fbuiltin",
        "-DNDEBUG",
    )
    flags += ("-nostdlibinc", "-fno-threadsafe-statics")
    return HostCompiler((script,), flags, bare_linker=(script, "--link"), scripts=(script,))


def _system_compiler() -> Words:
    if words := _words("CXX"):
        whole = find_program(os.environ["CXX"])  # a path with a space in it
        return (str(whole),) if whole else (str(named_program(words[0], "CXX")), *words[1:])
    found = next(filter(None, map(find_program, ("c++", "g++", "clang++"))), None)
    return (str(found),) if found else ()


def _with_settings(command: Words, small: Words, *, gnu: bool, scripts: Words = ()) -> HostCompiler:
    flags = (*_words("CXXFLAGS"), "-O3", "-DNDEBUG")  # as in CMake's Release
    # Stripped in every install: stripping later would break the checksum in the pack's index.
    strip = () if re.search(DEBUG_FLAGS, f" {' '.join(flags)} ") else ("-s",)
    link_flags = (*small, *_words("LDFLAGS"), *strip)
    return HostCompiler(command, flags, link_flags, EXACT_MATH_GNU if gnu else (), scripts=scripts)


def _words(variable: str) -> Words:
    try:
        return tuple(shlex.split(re.sub(DROPPED_FLAGS, "", os.environ.get(variable, ""))))
    except ValueError as error:
        raise InputError(f"{variable} cannot be split into words: {error}") from None

"""The shell scripts through which a build runs the compilers.

They hold every local path and setting. So the command lines in build.ninja are the same on every
machine, and installing a compiler cache rebuilds nothing.
"""

import platform
import shlex
from dataclasses import replace
from pathlib import Path

from buildcfg.base.files import write_file
from buildcfg.base.version import source_root
from buildcfg.build.toolchain.gpu import GpuToolchain, Program
from buildcfg.build.toolchain.launcher import Launcher
from buildcfg.build.toolchain.packages import ZIG

MANYLINUX_GLIBC = (2, 28)
TOOLCHAIN = "toolchain"
LAUNCHER = f"{TOOLCHAIN}/ck-launch"


def gpu_compiler(name: str) -> str:
    """The script of a platform, below the build folder."""
    return f"{TOOLCHAIN}/ck-{name}-clang++"


def write_gpu_compilers(folder: Path, toolchain: GpuToolchain) -> list[Path]:
    """One for each platform."""
    return [
        _write_compiler(folder / Path(gpu_compiler(name)).name, name, toolchain.clang, second)
        for name, second in (("amd", toolchain.linker), ("nvidia", toolchain.ptxas))
        if toolchain.clang and second
    ]


def write_bare_compiler(folder: Path, clang: Program, linker: Program) -> Path:
    """The clang of the GPU units as a host compiler, for code that needs no library."""
    headers = Path(clang.command[0]).parent / "lib/include"  # Zig's clang does not find its own
    if (headers / "stddef.h").is_file():
        clang = replace(clang, command=(*clang.command, "-isystem", str(headers)))
    return _write_compiler(folder / "ck-host-clang++", "amd", clang, linker)


def _write_compiler(script: Path, template: str, clang: Program, second: Program) -> Path:
    """Its text names the versions, for caches to hash, but no path."""
    versions = " ".join(f"{clang.version}; {second.version}".split())
    programs = [("run_clang", clang), ("run_second_stage", second)]
    functions = [f'{key}() {{ {shlex.join(p.command)} "$@"; }}\n' for key, p in programs]
    write_file(script.with_name(f"{script.name}.programs"), "".join(functions))
    _write_script(script, f'# {versions}\n. "$0.programs"\n{_template(template)}')
    return script


def write_launcher(folder: Path, launcher: Launcher) -> None:
    exports = [f"export {key}={shlex.quote(text)}\n" for key, text in launcher.environment.items()]
    run = f'exec {shlex.join(launcher.command)} "$compiler" "$@"\n'
    _write_script(folder / Path(LAUNCHER).name, "".join([_template("launch"), *exports, run]))


def write_manylinux_compiler(folder: Path) -> Path:
    """A host compiler that links against an old glibc and its own static C++ library."""
    major, minor = MANYLINUX_GLIBC
    script = folder / "ck-manylinux-clang++"
    target = f"{platform.machine()}-linux-gnu.{major}.{minor}"
    write_file(folder / f"{script.name}.programs", f"zig={shlex.quote(str(ZIG.require()))}\n")
    run = f'exec "$zig" c++ -target {target} -g0 "$@"\n'
    _write_script(script, f'# {ZIG.requirement}\n. "$0.programs"\n{run}')
    return script


def _template(name: str) -> str:
    return (source_root() / "cmake" / "scripts" / f"{name}.sh").read_text(encoding="utf-8")


def _write_script(path: Path, body: str) -> None:
    write_file(path, f"#!/bin/sh\n{body}")
    path.chmod(0o755)

"""What this machine has for building and running kernels. Nothing is fetched or changed."""

import importlib.util
import os
import platform
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from buildcfg.base.errors import BuildcfgError, BuildError
from buildcfg.base.version import VERSION, commit
from buildcfg.build.toolchain import gpu
from buildcfg.build.toolchain.jobs import probe_machine, requested_jobs
from buildcfg.build.toolchain.launcher import find_launcher
from buildcfg.build.toolchain.packages import NVCC, ZIG, Package
from buildcfg.build.toolchain.programs import find_program, output_of, require_build_tool
from buildcfg.build.toolchain.project import build_extra_hint
from buildcfg.inputs.targets import TARGETS, native_targets


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    stops_builds: bool = False


def examine(compiler: str = "") -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "ck-kernels": lambda: f"{VERSION}, commit {commit()}",
        "Python": lambda: f"{platform.python_version()} ({sys.executable})",
        "build extra": _build_packages,
        "CMake": partial(_build_tool, "cmake"),
        "Ninja": partial(_build_tool, "ninja"),
        "host compiler": _host_compiler,
        "GPU compiler": partial(_gpu_compiler, gpu.compiler_setting(compiler)),
        "ptxas": lambda: str(gpu.system_ptxas() or NVCC.find() or _to_be_fetched(NVCC)),
        "compiler cache": lambda: str(find_launcher().cache or "none (ccache and sccache serve)"),
        "distcc farm": lambda: find_launcher().hosts or "none",
        "jobs": _jobs,
        "GPUs": _gpus,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, check())
        except BuildcfgError as error:
            yield Finding(subject, _one_line(error), True)


def _one_line(error: BuildcfgError) -> str:
    return "; ".join(text for p in error.problems for text in (p.message, p.hint) if text)


def _build_packages() -> str:
    modules = ("elftools", "msgpack", "pyproject_metadata")
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise BuildError(f"missing {', '.join(missing)}: {build_extra_hint()}")
    return "installed"


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _build_tool(name: str) -> str:
    path = require_build_tool(name)
    return f"{_first_line(output_of(path, '--version'))} ({path})"


def _host_compiler() -> str:
    name, *flags = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    path = find_program(name)
    if path is None:
        raise BuildError(f"{name} is missing", hint="install g++ 12 or clang, or set CXX")
    return f"{_first_line(output_of(path, *flags, '--version'))} ({path})"


def _gpu_compiler(compiler: str) -> str:
    if not compiler and ZIG.find() is None:
        return _to_be_fetched(ZIG)
    clang = gpu.find_clang(compiler)
    known = {"cpu"}.union(*(gpu.known_processors(clang, name) for name in gpu.TRIPLES))
    unknown = [name for name, target in TARGETS.items() if target.compiled_for not in known]
    return f"{clang}; " + (f"lacks {', '.join(unknown)}" if unknown else "knows every target")


def _to_be_fetched(package: Package) -> str:
    return f"none yet; a build that needs it fetches {package.requirement}"


def _jobs() -> str:
    machine = probe_machine()
    jobs = requested_jobs() or machine.default_jobs(0)
    return f"{jobs} ({machine.cores} cores, {machine.memory / 1e9:.1f} GB of memory free)"


def _gpus() -> str:
    try:
        names = [target.name for target in native_targets() if target.platform != "cpu"]
    except BuildcfgError as error:
        return error.problems[0].message
    return ", ".join(names) or "none found"

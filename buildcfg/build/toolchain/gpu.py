"""The compilers for GPU units, and the flags of each target."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.build.toolchain.packages import NVCC, ZIG, Package
from buildcfg.build.toolchain.programs import find_program, named_program, output_of
from buildcfg.inputs.targets import Target

TRIPLES = {"amd": "amdgcn-amd-amdhsa", "nvidia": "nvptx64-nvidia-cuda"}
OLDEST_PTXAS = (12, 4)  # the first that reads PTX 8.4

# Before version 21, clang takes a workgroup size only from OpenCL and HIP kernels, and would leave
# ours the few registers that 1024 threads can have. No AMD tile has more than 256 threads.
_WORKGROUP_SIZE_FLAGS = (
    "-Damdgpu_flat_work_group_size(...)=",
    *("-Xclang", "-default-function-attr", "-Xclang", "amdgpu-flat-work-group-size=1,256"),
)


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    version: str

    def __str__(self) -> str:
        return f"{self.version} ({self.command[0]})"


@dataclass(frozen=True)
class GpuToolchain:
    """A program that no selected target needs is None."""

    clang: Program | None = None
    linker: Program | None = None
    ptxas: Program | None = None

    @property
    def versions(self) -> tuple[str, ...]:
        return tuple(program.version for program in (self.clang, self.ptxas) if program)


def find_toolchain(targets: Sequence[Target], compiler: str = "") -> GpuToolchain:
    """Finds or fetches what the targets need, and fails if it does not know one of them."""
    platforms = {target.platform for target in targets} & TRIPLES.keys()
    if not platforms:
        return GpuToolchain()
    compiler = compiler_setting(compiler)
    clang = find_clang(compiler)
    for platform in sorted(platforms):
        known = known_processors(clang, platform)
        unknown = [
            t.name for t in targets if t.platform == platform and t.compiled_for not in known
        ]
        if unknown:
            raise InputError(
                f"the GPU compiler does not know {', '.join(unknown)}: it is {clang}",
                hint="name a newer clang with CK_GPU_COMPILER, or unset that to use the pinned one",
            )
    return GpuToolchain(
        clang,
        find_linker(clang, bool(compiler)) if "amd" in platforms else None,
        (system_ptxas(targets) or _ptxas(NVCC.require())) if "nvidia" in platforms else None,
    )


def needed_packages(targets: Sequence[Target], compiler: str = "") -> list[Package]:
    """The packages that `find_toolchain` would use."""
    platforms = {target.platform for target in targets}
    packages = [ZIG] if platforms & TRIPLES.keys() and not compiler_setting(compiler) else []
    return [*packages, NVCC] if "nvidia" in platforms and not system_ptxas(targets) else packages


def compiler_setting(flag: str = "") -> str:
    return flag or os.environ.get("CK_GPU_COMPILER", "")


def find_clang(compiler: str) -> Program:
    command: tuple[str, ...]
    if compiler:
        command = (str(named_program(compiler, "CK_GPU_COMPILER")),)
    else:
        command = (str(ZIG.require()), "clang")
    version = re.search(r".*clang version (\d+).*", output_of(*command, "--version"))
    if version is None:
        raise InputError(
            f"the GPU compiler {command[0]} is not a clang",
            hint="CK_GPU_COMPILER takes a clang, such as /opt/rocm/llvm/bin/clang++",
        )
    if int(version[1]) < 21:
        command += _WORKGROUP_SIZE_FLAGS
    return Program(command, version[0])


def known_processors(clang: Program, platform: str) -> set[str]:
    target = f"--target={TRIPLES[platform]}"
    listing = output_of(*clang.command, target, "-nogpulib", "--print-supported-cpus")
    return set(re.findall(r"^\t(\S+)$", listing, re.MULTILINE))


def find_linker(clang: Program, named: bool) -> Program:
    if not named:
        return Program((clang.command[0], "ld.lld"), clang.version)
    linker = find_program(output_of(*clang.command, "-print-prog-name=ld.lld") or "ld.lld")
    if linker is None:
        raise InputError(
            f"AMD code objects need ld.lld, and there is none beside {clang.command[0]} or on PATH",
            hint="install the lld of that clang's version",
        )
    return Program((str(linker),), output_of(linker, "--version"))


def system_ptxas(targets: Sequence[Target] = ()) -> Program | None:
    """The ptxas that CK_PTXAS names, or else that of a toolkit which is new enough."""
    oldest = max([OLDEST_PTXAS, *(target.oldest_cuda for target in targets if target.ptx)])
    if name := os.environ.get("CK_PTXAS"):
        ptxas = _ptxas(named_program(name, "CK_PTXAS"))
        if _version(ptxas) < oldest:
            release = ".".join(map(str, oldest))
            raise InputError(
                f"CK_PTXAS names {name}, which is not the ptxas of CUDA {release} or later",
                hint=f"name a newer one, or unset it to use {NVCC.requirement}",
            )
        return ptxas
    toolkits = filter(None, [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")])
    places = [*(f"{root}/bin/ptxas" for root in toolkits), "ptxas", "/usr/local/cuda/bin/ptxas"]
    found = map(_ptxas, filter(None, map(find_program, places)))
    return next((ptxas for ptxas in found if _version(ptxas) >= oldest), None)


def _ptxas(path: Path) -> Program:
    version = re.search(r"V(\d+\.\d+\S*)", output_of(path, "--version"))
    return Program((str(path),), f"ptxas {version[1] if version else '0.0'}")


def _version(ptxas: Program) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", ptxas.version)))


def compile_flags(target: Target) -> list[str]:
    """Always -O3: a call that is left standing costs scratch memory, which the audit refuses."""
    flags = [f"--target={TRIPLES[target.platform]}", "-std=c++20", "-O3", "-nogpulib", "-nostdinc"]
    flags += ["-fno-exceptions", "-fno-rtti", "-Wno-unused-command-line-argument"]
    if target.platform == "nvidia":
        flags += ["-DCK_KEEP_PTX"] if target.is_ptx else []  # for cmake/scripts/nvidia.sh
        return [*flags, f"-march={target.compiled_for}", f"--cuda-feature=+ptx{target.ptx}"]
    # Version 5 loads on every ROCm 6; only generic targets need version 6.
    version = 6 if target.generic else 5
    return [*flags, f"-mcpu={target.name}", f"-mcode-object-version={version}", "-fPIC"]

"""Kept files are compiled only for their targets. No GPU runs anything here."""

import re
from pathlib import Path

import pytest

from buildcfg.build.toolchain.programs import find_program
from buildcfg.foreign.symbols.invocation import Invocation
from buildcfg.foreign.wrap.retargeting import retargeted
from buildcfg.inputs.targets import parse_targets
from tests.foreign.libraries import shell, write

GENCODE = "-gencode=arch=compute_{0},code=sm_{0}".format
KERNEL = """
template <class T> __global__ void fill(T* data) { data[threadIdx.x] = 1; }
__global__ void kernel_@(float* data) { *data = 2; }
void launch_@(float* data) { fill<<<1, 32>>>(data); }
"""
BOTH_SIDES = """
#include <hip/hip_runtime.h>
__device__ static int unknown = 0;
__constant__ int scale = 2;
struct Tile {
  template <int N> __host__ __device__ static constexpr auto size() {
    if constexpr (N == 1) return 4; else return unknown * scale;
  }
  __host__ __device__ int lane() { return __builtin_amdgcn_readfirstlane(1); }
};
int lanes = 64;
void go(float (&)[Tile::size<1>()]) {}
"""
CLIENT = """
#include <cstdio>
#include <stdexcept>
__global__ void kernel_f32(float*);
void launch_f32(float*);
int main(int many, char**) {
  if (many > 1) kernel_f32<<<1, 1>>>(nullptr);
  try { launch_f32(nullptr); } catch (const std::runtime_error& e) { std::puts(e.what()); }
}
"""
CALLER = """
#include <cstdio>
#include <stdexcept>
void kernel();
int main() { try { kernel(); } catch (const std::runtime_error& e) { std::puts(e.what()); } }
"""


@pytest.mark.parametrize(
    ("command", "targets", "flags"),
    [
        ("hipcc --offload-arch=gfx90a --offload-arch=gfx942", "gfx942", "--offload-arch=gfx942"),
        ("hipcc --offload-arch=gfx90a:xnack-,gfx1101", "gfx90a", "--offload-arch=gfx90a:xnack-"),
        ("hipcc --amdgpu-target=gfx90a --amdgpu-target=gfx1101", "gfx11", "--offload-arch=gfx1101"),
        ("hipcc --offload-arch=gfx90a", "gfx942,sm_80", "--offload-arch=gfx942"),
        ("hipcc --offload-arch=native", "gfx942", "--offload-arch=gfx942"),
        ("clang++ -x hip", "gfx942", "--offload-arch=gfx942"),
        ("clang++ -x cuda --cuda-gpu-arch=sm_80", "sm_90", "--offload-arch=sm_90"),
        ("g++", "gfx942", ""),
        (f"nvcc {GENCODE(80)} -gencode arch=compute_90a,code=sm_90a", "sm_90", GENCODE("90a")),
        ("nvcc -x cu -arch=native", "sm_89", GENCODE(89)),
        ("nvcc -arch sm_80", "sm_80", "-arch sm_80"),
        (
            f"nvcc --generate-code=arch=compute_80,code=[compute_80,sm_80] {GENCODE(90)}",
            "sm_80",
            f"-gencode=arch=compute_80,code=compute_80 {GENCODE(80)}",
        ),
    ],
)
def test_flags(command, targets, flags):
    call = Invocation([*command.split(), "a.cpp"], Path())
    options = retargeted(call, parse_targets(targets, foreign=True), named=True)
    words = [word for o in options if o.flag not in ("", "-x") for word in o.words]
    assert " ".join(words) == flags


@pytest.mark.parametrize(
    ("asked", "flags", "folder", "result"),
    [
        ("gfx90a gfx942", "--gpu-targets gfx1100", "gen", "gfx90a, gfx942"),
        ("gfx90a gfx1100", "--gpu-targets gfx1100", "gen", ""),
        ("gfx90a", "--gpu-targets gfx1100", "kernels", ""),
        ("gfx90a", "", "gen", ""),
        ("native", "--gpu-targets gfx1100", "gen", ""),
        ("sm_80", "--gpu-targets sm_89", "gen", ""),
        ("sm_90a", "--gpu-targets sm_80,sm_120", "gen", "sm_90"),
        ("gfx90a", "--exclude dtype=fp16,target=gfx90a", "kernels", "gfx90a"),
        ("gfx90a gfx942", "--exclude dtype=fp16,target=gfx90a", "kernels", ""),
        ("gfx9999", "--exclude dtype=fp16,target=gfx90a", "kernels", ""),
    ],
)
def test_a_file_that_the_build_compiles_only_for_other_targets(
    run, wrap, asked, flags, folder, result
):
    """The compiler is g++, behind a script that drops the GPU flags."""
    script = 'for a; do shift; case $a in --offload*) ;; *) set -- "$@" "$a";; esac; done'
    write({"gpucc": f'#!/bin/sh\n{script}\nexec g++ "$@"\n', "main.cpp": CALLER})
    Path("gpucc").chmod(0o755)
    write({f"{top}/{top}_f16.cpp": "void kernel() {}" for top in ("kernels", "gen")})
    write({"kernels/kernels_f32.cpp": ""})
    write({"catalog.rules.toml": 'format = 1\ntargets = ["amd", "nvidia"]'})
    run("scan", "kernels", "--out", "catalog.toml")
    targets = " ".join(f"--offload-arch={name}" for name in asked.split())
    said = wrap(flags, f"./gpucc {targets} {folder}/{folder}_f16.cpp main.cpp")
    assert ("only for targets that are not selected" in said) == bool(result)
    assert "".join(re.findall(r"only for (.*?)\. To bring", shell("./a.out"))) == result


def gpu_library(run, suffix, header=""):
    write({f"kernels/k_{n}.{suffix}": header + KERNEL.replace("@", n) for n in ("f16", "f32")})
    write({f"client.{suffix}": header + CLIENT})
    run("scan", "kernels", "--out", "catalog.toml")


@pytest.mark.system
def test_hipcc(run, wrap, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    gpu_library(run, "hip", "#include <hip/hip_runtime.h>\n")
    hipcc = "hipcc -fPIC --offload-arch=gfx90a"
    rule = f"%.o: kernels/%.hip\n\t{hipcc} --offload-arch=gfx1030 -c $< -o $@\n"
    write({"Makefile": rule})
    wrap("--dtypes fp16 --gpu-targets gfx90a", "make k_f16.o k_f32.o")
    assert set(re.findall(rb"amdhsa--(gfx\w{3})", Path("k_f16.o").read_bytes())) == {b"gfx90a"}
    assert b"amdhsa" not in Path("k_f32.o").read_bytes()
    shell("make -q k_f16.o", status=1)  # a plain build would add the other target again
    shell(f"{hipcc} -c client.hip && {hipcc} client.o k_f16.o k_f32.o -o client")
    assert "launch_f32(float *) was left out" in shell("./client")


@pytest.mark.system
def test_data_and_signatures_that_lean_on_code_for_both_sides(run, wrap, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    gpu_library(run, "hip")
    write({"kernels/k_f32.hip": BOTH_SIDES})
    build = "hipcc -std=c++17 --offload-arch=gfx90a -c kernels/k_f32.hip"
    assert "skipped 1 file" in wrap("--dtypes fp16", build)
    defined = shell("nm -gC --defined-only k_f32.o").splitlines()
    assert sorted(line.split(maxsplit=2)[2] for line in defined) == ["go(float (&) [4])", "lanes"]


@pytest.mark.system
def test_nvcc(run, wrap):
    nvcc = find_program("nvcc") or pytest.fail("nvcc is missing")
    gpu_library(run, "cu")
    with Path("kernels/k_f32.cu").open("a") as file:
        file.write("int lanes = 32;\n")  # data brings the standard library into the stubs
    build = f"{nvcc} {GENCODE(80)} {GENCODE(90)} -MD -MF $n.d -c kernels/$n.cu -o $n.o"
    wrap("--dtypes fp16 --gpu-targets sm_90", f"for n in k_f16 k_f32; do {build}; done")
    assert set(re.findall(rb"-arch (sm_\d+)", Path("k_f16.o").read_bytes())) == {b"sm_90"}
    assert "cuda_runtime.h" in Path("k_f32.d").read_text()
    shell(f"{nvcc} client.cu k_f16.o k_f32.o -o client")
    assert "launch_f32(float*) was left out" in shell("./client")

"""Small libraries, one for each way in which real ones spread their kernels over files.

Each has kernels/gemm_f16.cpp and gemm_f32.cpp, and a client that prints what each gives.
"""

import subprocess
import sys
from pathlib import Path

TYPES = """
#pragma once
namespace lib {
struct half { short bits; };
using f16 = half;
typedef float f32;
template <class T> const char* kernel() { return sizeof(T) == 2 ? "real16" : "real32"; }
}
"""

CLIENT = """
#include <cstdio>
#include <exception>
#include <initializer_list>
#include "lib.hpp"
int main() {
  for (auto call : {+[] { return CALL(f16); }, +[] { return CALL(f32); }}) {
    try { std::puts(call()); } catch (const std::exception& e) { std::puts(e.what()); }
  }
}
"""

# The header, and a kernel's file, in which @ is its data type.
PATTERNS = {
    "factory": (
        """
        #include <memory>
        #include <vector>
        namespace lib {
        template <class T, int Tile = 64>
        struct Op { virtual const char* name() = 0; virtual ~Op() {} };
        template <class T>
        struct Tiled : Op<T> { const char* name() override { return kernel<T>(); } };
        template <class T> using Ops = std::vector<std::unique_ptr<Op<T>>>;
        void add_gemm_f16_instances(Ops<f16>&), add_gemm_f32_instances(Ops<f32>&);
        }
        #define CALL(T) [] { lib::Ops<lib::T> all; lib::add_gemm_##T##_instances(all); \\
                             return all.empty() ? "none" : all[0]->name(); }()
        """,
        """
        namespace lib {
        void add_gemm_@_instances(Ops<@>& all) { all.push_back(std::make_unique<Tiled<@>>()); }
        }
        """,
    ),
    "launcher": (
        """
        namespace lib { template <class T, int N, bool Causal = false> const char* run(const T*); }
        #define CALL(T) lib::run<lib::T, 64>(nullptr)
        """,
        "template <> const char* lib::run<lib::@, 8 * 8>(const @*) { return kernel<@>(); }",
    ),
    "macro": (
        """
        #define DECLARE(T) const char* launch_##T(lib::T* data)
        #define DEFINE(T) static int unused_##T = 1; DECLARE(T) { return lib::kernel<lib::T>(); }
        DECLARE(f16); DECLARE(f32);
        #define CALL(T) launch_##T(nullptr)
        """,
        "DEFINE(@)",
    ),
    "extern template": (
        """
        namespace lib {
        template <class T, int Bytes>
        __attribute__((noinline)) const char* run() { return kernel<T>(); }
        extern template const char* run<f16, 2>();
        extern template const char* run<f32, 4>();
        }
        #define CALL(T) lib::run<lib::T, sizeof(lib::T)>()
        """,
        "namespace lib { template const char* run<@, sizeof(@)>(); }",
    ),
    "extern class": (
        """
        namespace lib {
        template <class T>
        struct Gemm { Gemm(); virtual ~Gemm(); virtual const char* run() const; int n; };
        template <class T> Gemm<T>::Gemm() : n{1} {}
        template <class T> Gemm<T>::~Gemm() {}
        template <class T> const char* Gemm<T>::run() const { return kernel<T>(); }
        extern template struct Gemm<f16>;
        extern template struct Gemm<f32>;
        }
        #define CALL(T) lib::Gemm<lib::T>().run()
        """,
        "template struct lib::Gemm<lib::@>;",
    ),
    "member": (
        """
        namespace lib { template <class T> class Gemm { public: static const char* run(); }; }
        #define CALL(T) lib::Gemm<lib::T>::run()
        """,
        "namespace lib { template <> const char* Gemm<@>::run() { return kernel<@>(); } }",
    ),
    "table": (
        """
        struct Entry { const char* name; const char* (*run)(); };
        extern const Entry entry_f16, entry_f32;
        #define CALL(T) entry_##T.run()
        """,
        'const Entry entry_@ = {"}; @", &lib::kernel<lib::@>};',
    ),
}

CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(lib CXX)
file(GLOB kernels kernels/*.cpp)
add_library(lib ${kernels})
target_include_directories(lib PUBLIC .)
add_executable(client client.cpp)
target_link_libraries(client lib)
"""

MAKE = """
CPPFLAGS = -I. -MMD -MP
OBJECTS = $(patsubst %.cpp,%.o,$(wildcard kernels/*.cpp))
client: client.o lib.a
\t$(CXX) -o $@ $^
lib.a: $(OBJECTS)
\trm -f $@ && ar rcs $@ $^
-include $(OBJECTS:.o=.d)
"""

MESON = """
project('lib', 'cpp')
lib = shared_library('lib', 'kernels/gemm_f16.cpp', 'kernels/gemm_f32.cpp')
executable('client', 'client.cpp', link_with: lib)
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def library(run, pattern="launcher", suffix="cpp"):
    header, kernel = PATTERNS[pattern]
    kernels = {
        f"kernels/gemm_{name}.{suffix}": '#include "lib.hpp"\n' + kernel.replace("@", name) + "\n"
        for name in ("f16", "f32")
    }
    builds = {"CMakeLists.txt": CMAKE, "Makefile": MAKE, "meson.build": MESON}
    write({"lib.hpp": TYPES + header + "\n", "client.cpp": CLIENT, **kernels, **builds})
    run("scan", "kernels", "--out", "catalog.toml")


def shell(command, status=0):
    result = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def results(client="./client"):
    """For fp16 and fp32: real, none, or out."""
    lines = shell(client).splitlines()
    assert len(lines) == 2
    return " ".join(
        "real" if line == real else "out" if "was left out" in line else line
        for line, real in zip(lines, ("real16", "real32"), strict=True)
    )


PYTHON = sys.executable

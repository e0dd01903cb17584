"""`buildcfg wrap` around each build system, compiler and launcher."""

import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.foreign.libraries import CMAKE, PYTHON, library, results, shell, write

system = pytest.mark.system
# How to configure, how to build, and the client.
BUILDS = {
    "ninja": (
        "cmake -GNinja -B build -DBUILD_SHARED_LIBS=ON",
        "cmake --build build",
        "build/client",
    ),
    "makefiles": ("cmake -B build", "cmake --build build", "build/client"),
    "make": ("true", "make CXX=$(command -v g++)", "./client"),
    # Without CXX, meson would start the machine's own sccache server.
    "meson": ("CXX=g++ meson setup build", "ninja -C build", "build/client"),
    "setuptools": (
        "true",
        f"{PYTHON} setup.py -q build_ext --inplace",
        f"{PYTHON} -c 'import ext'",
    ),
}
EXTENSION = """
#include <Python.h>
#define main client
#include "client.cpp"
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext"};
PyMODINIT_FUNC PyInit_ext() { client(); return PyModule_Create(&module); }
"""
SETUP = """
from glob import glob
from setuptools import Extension, setup
setup(name="ext", py_modules=[], ext_modules=[Extension("ext", SOURCES, include_dirs=[HERE])])
"""


def extension(setup=SETUP):
    names = {"SOURCES": '["ext.cpp", *glob("kernels/*.cpp")]', "HERE": repr(str(Path.cwd()))}
    setup = re.sub("SOURCES|HERE", lambda match: names[match[0]], setup)
    write({"ext.cpp": EXTENSION, "setup.py": setup})
    client = Path("client.cpp")
    client.write_text(client.read_text().rstrip()[:-1] + "return std::fflush(stdout); }\n")


def snapshot():
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("kernels").glob("*.cpp")
    }


@system
@pytest.mark.parametrize("name", BUILDS)
def test_one_folder_through_plain_and_changing_builds(run, wrap, name):
    library(run)
    extension()
    before = snapshot()
    configure, build, client = BUILDS[name]
    shell(f"{configure} && {build}")
    assert results(client) == "real real"
    wrap("--dtypes fp16", build)
    assert results(client) == "real out"
    again = wrap("--dtypes fp16", build)
    assert "compiled 0 files" in again
    assert "skipped 0 files" in again
    wrap("--dtypes fp32", build)
    assert results(client) == "out real"
    shell(build)
    assert results(client) == "real real"
    assert snapshot() == before


@system
@pytest.mark.parametrize(
    "rules",
    [
        "lib.a: $(SOURCES)\n\tg++ -I. -c $^ && ar rcs $@ gemm_*.o",
        "lib.a: $(SOURCES:.cpp=.o)\n\tar rcs $@ $^\n.INTERMEDIATE: $(SOURCES:.cpp=.o)",
    ],
    ids=["one step", "deleted objects"],
)
def test_a_rule_that_hides_its_objects(run, wrap, rules):
    library(run)
    top = "CPPFLAGS = -I.\nSOURCES = $(wildcard kernels/*.cpp)\n"
    top += "client: client.o lib.a\n\tg++ -o $@ $^"
    write({"Makefile": f"{top}\n{rules}\n"})
    wrap("--dtypes fp16", "make")
    assert results() == "real out"
    shell("make")
    assert results() == "real real"


@system
def test_a_library_keeps_its_date_for_its_clients(run, wrap):
    library(run)
    wrap("--dtypes fp16", "make lib.a")
    assert Path("lib.a").stat().st_mtime > Path("catalog.toml").stat().st_mtime


@system
def test_a_stub_follows_its_header_and_a_wider_selection(run, wrap):
    library(run)
    wrap("--dtypes fp16", "cmake -GNinja -B build && cmake --build build")
    Path("lib.hpp").write_text(Path("lib.hpp").read_text().replace("float f32", "int f32"))
    wrap("--dtypes fp16", "ninja -C build")
    assert results("build/client") == "real out"
    assert "compiled 1 file" in wrap("", "ninja -C build")
    assert results("build/client") == "real real"


def test_pytorchs_extension_builder(run, wrap):
    library(run)
    extension(
        "from glob import glob\nfrom setuptools import Extension, setup\n"
        "from torch.utils.cpp_extension import BuildExtension\n"
        'setup(name="ext", py_modules=[], cmdclass={"build_ext": BuildExtension},\n'
        '      ext_modules=[Extension("ext", SOURCES, include_dirs=[HERE])])'
    )
    _, build, client = BUILDS["setuptools"]
    wrap("--dtypes fp16", build)
    assert list(Path("build").rglob("build.ninja"))
    assert results(client) == "real out"


def test_the_command_is_passed_as_it_is(run, wrap):
    library(run)
    flags = ["--catalog=catalog.toml", "--dtypes=fp16", "--"]
    command = ["g++", "-I.", "--std=c++17", "-c", "kernels/gemm_f32.cpp", "--output=My_File.o"]
    assert "skipped 1 file" in run("wrap", *flags, *command).err
    assert Path("My_File.o").exists()
    assert (
        run("wrap", *flags, "sh", "-c", "echo $0 $1; exit 7", "--", "--A_b", status=7).out
        == "-- --A_b\n"
    )


@pytest.mark.parametrize(
    "compiler", ["env -i PATH=/usr/bin g++", "./odd", "./script", "g++ @flags", "nice g++ -x c++"]
)
def test_a_compiler_is_found_however_it_is_started(run, wrap, compiler):
    library(run)
    Path("odd").symlink_to(Path("/usr/bin/g++").resolve())
    write({"script": '#!/bin/sh\nexec /usr/bin/g++ "$@"\n', "flags": '-DA="b c"'})
    Path("script").chmod(0o755)
    wrap("--dtypes fp16", f"{compiler} -I. client.cpp kernels/*.cpp -o client")
    assert results() == "real out"


def test_an_unknown_compiler_is_refused_until_it_is_named(run, wrap):
    library(run)
    shutil.copy("/usr/bin/g++", "driver")
    prefix = Path(shell("g++ -print-prog-name=cc1plus").strip()).parent
    build = f"./driver -B{prefix} -I. -c kernels/gemm_f32.cpp"
    assert "name that program with --compiler" in wrap("--dtypes fp16", build, status=2)
    assert not Path("gemm_f32.o").exists()
    assert "skipped 1 file" in wrap("--dtypes fp16 --compiler driver", build)


def test_a_command_that_compiles_none_of_the_files(run, wrap):
    library(run)
    assert "compiled none of the catalog's files" in wrap("", "g++ -c client.cpp", status=2)
    assert "no command is given" in run("wrap", "--catalog", "catalog.toml", status=2).err
    assert "is not a program" in run("wrap", "--", "make all", status=2).err
    assert "no catalog of source files" in run("wrap", "--", "true", status=2).err


def test_a_failed_build_gives_its_status_and_no_advice(run, wrap):
    library(run)
    line = "g++ -I. -c kernels/gemm_f32.cpp"
    assert "did not compile 1 selected file" in wrap("--dtypes fp16", line)
    assert "note:" not in wrap("--dtypes fp16", f"{line}; exit 3", status=3)


def test_a_tree_that_has_moved(run, wrap):
    library(run)
    Path("kernels").rename("moved")
    for line in ("g++ -I. -c moved/gemm_f32.cpp", "true"):
        assert "run `buildcfg scan` on it again" in wrap("--dtypes fp16", line, status=2)
    assert not Path("gemm_f32.o").exists()


def test_a_copy_of_the_tree_is_trimmed_and_a_namesake_is_not(run, wrap):
    library(run)
    shutil.copytree("kernels", "copy")
    write({"tests/gemm_f32.cpp": "int main() {}"})
    wrap("--dtypes fp16", "g++ -I. client.cpp copy/*.cpp -o client && g++ tests/gemm_f32.cpp")
    assert results() == "real out"
    shell("./a.out")


GENERATOR = """
foreach(name f16 f32)
  add_custom_command(OUTPUT made/gemm_${name}.cpp COMMAND sed s/@/${name}/g
                     ${CMAKE_SOURCE_DIR}/kernel.in > made/gemm_${name}.cpp)
endforeach()
file(WRITE ${CMAKE_BINARY_DIR}/made/version.cpp "int version() { return 1; }")
set(kernels made/gemm_f16.cpp made/gemm_f32.cpp ${CMAKE_BINARY_DIR}/made/version.cpp)
"""


@pytest.mark.parametrize("scanned", [False, True])
def test_generated_sources(run, wrap, scanned):
    """The catalog has either other files, or those of an earlier generation that is gone."""
    library(run)
    write({"kernel.in": Path("kernels/gemm_f16.cpp").read_text().replace("f16", "@")})
    write({"CMakeLists.txt": CMAKE.replace("file(GLOB kernels kernels/*.cpp)", GENERATOR)})
    shutil.rmtree("kernels")
    if not scanned:
        write({"kernels/norm_f16.cpp": "", "kernels/norm_f32.cpp": ""})
        run("scan", "kernels", "--out", "catalog.toml")
    assert "skipped 1 file" in wrap("--dtypes fp16", "cmake -GNinja -B out && ninja -C out")
    assert results("out/client") == "real out"
    wrap("--dtypes fp32", "ninja -C out")
    assert results("out/client") == "out real"


@system
def test_the_objects_of_shards_join(run, wrap):
    library(run)
    write({"kernels/gemm_f64.cpp": "int unwanted() { return 0; }"})
    run("scan", "kernels", "--out", "catalog.toml")
    seen = set()
    for number in (1, 2):
        wrap(f"--dtypes fp16,fp32 --shard {number}/2", f"make && cp lib.a {number}.a")
        seen.add(results())
    assert seen == {"real out", "out real"}
    for archives in ("1.a 2.a", "-Wl,--whole-archive 2.a 1.a -Wl,--no-whole-archive"):
        shell(f"g++ client.o {archives} -o joined")
        assert results("./joined") == "real real"


@system
def test_ccache_serves_the_kept_files(run, wrap, monkeypatch, tmp_path):
    library(run)
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "cache"))
    time.sleep(1)  # ccache distrusts a file that is as new as the compile
    build = "rm -f kernels/*.o && make CXX='ccache g++'"
    wrap("--dtypes fp16", build)
    costs = Path("catalog.costs.tsv").read_text()
    wrap("--dtypes fp16", build)
    assert results() == "real out"
    assert re.search(r"_cache_hit\t1", shell("ccache --print-stats"))
    assert Path("catalog.costs.tsv").read_text() == costs
    shell(build)
    assert results() == "real real"


@system
def test_sccache_serves_the_kept_files(run, wrap, monkeypatch, tmp_path):
    library(run)
    monkeypatch.setenv("SCCACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SCCACHE_SERVER_PORT", str(free_port()))
    try:
        for _ in range(2):
            wrap("--dtypes fp16", "rm -f kernels/*.o && make CXX='sccache g++'")
    finally:
        statistics = shell("sccache --stop-server")
    assert ["Cache", "hits", "1"] in map(str.split, statistics.splitlines())
    assert results() == "real out"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@system
def test_distcc_gets_only_the_kept_files(run, wrap, monkeypatch, tmp_path):
    library(run)
    port = free_port()
    settings = {"DISTCC_HOSTS": f"127.0.0.1:{port}", "DISTCC_FALLBACK": "0", "DISTCC_DIR": tmp_path}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    flags = f"--daemon --no-detach --listen=127.0.0.1 --port={port} --allow=127.0.0.1 --jobs=1"
    command = ["distccd", *flags.split(), "--log-stderr", "--log-level=info", "--lifetime=60"]
    environment = {"PATH": os.defpath}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr if "listening on" in line)
            wrap("--dtypes fp16", "make CXX='distcc g++' lib.a")
        finally:
            server.terminate()
        log = server.stderr.read()
    assert "gemm_f16.cpp" in log
    assert "gemm_f32.cpp" not in log

"""C and C++ programs against an install: headers, find_package and the examples."""

import re
import shutil
import sys

import pytest

from tests.runtime.programs import NATIVE, ROOT, client_flags, compile_cpp, run

EXAMPLES = ROOT / "examples" / "cpp"


@pytest.fixture(scope="module")
def trimmed(tmp_path_factory):
    """A system install of fp32 gemm and quantisation, made with DESTDIR and then moved."""
    build, folder = ROOT / "build" / "tests" / "system-install", tmp_path_factory.mktemp("install")
    selection = [
        "-DDTYPES=fp32;int8",
        "-DOPS=gemm;gemm_quant",
        "-DCK_LAYOUTS=mk_kn",
        "-DGPU_TARGETS=cpu",
    ]
    tools = ["-GNinja", f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_INSTALL_PREFIX=/opt/ck"]
    run("cmake", "-S", ROOT, "-B", build, *tools, *selection)
    run("cmake", "--build", build)
    run("cmake", "--install", build, DESTDIR=folder)
    return (folder / "opt" / "ck").rename(folder / "moved here")


def configure(folder, prefix, text, status=0):
    head = "cmake_minimum_required(VERSION 3.19)\nproject(client LANGUAGES NONE)\n"
    (folder / "CMakeLists.txt").write_text(head + text)
    shutil.rmtree(folder / "build", ignore_errors=True)
    package = next(prefix.rglob("ck_kernels-config.cmake")).parent
    result = run(
        "cmake",
        "-GNinja",
        "-S",
        folder,
        "-B",
        folder / "build",
        f"-Dck_kernels_DIR={package}",
        status=status,
    )
    return " ".join(result.stderr.split())


def run_examples(prefix, build):
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wundef -Wpedantic -Werror"
    log = run(
        "cmake", "-GNinja", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", flags
    )
    run("cmake", "--build", build)
    names = [source.stem for source in sorted(EXAMPLES.glob("*.cpp"))]
    built = [name for name in names if (build / name).exists()]
    for name in built:
        assert run(build / name).stdout.endswith("The result is right.\n")
    return built, log.stdout


def test_every_op_has_a_cpp_call(cpu_root, tmp_path):
    warnings = ["-Wundef", "-Wpedantic", "-Wconversion", "-Wshadow"]
    compile_cpp(*warnings, NATIVE / "every_op.cpp", *client_flags(cpu_root), "-o", tmp_path / "ops")
    assert run(tmp_path / "ops").stdout == "0 failures\n"


def test_examples_build_against_the_layout_of_a_wheel(cpu_root, tmp_path):
    built, _ = run_examples(cpu_root, tmp_path)
    assert built == ["conv_bwd_data", "gemm", "gemm_add_add_layernorm", "quantization"]


def test_clients_of_a_trimmed_install(trimmed, cpu_root, tmp_path):
    """One test, so that parallel workers do not build the same folder."""
    check_examples(trimmed, tmp_path / "examples")
    check_components(trimmed, tmp_path)
    check_left_out_ops(trimmed, cpu_root, tmp_path)
    assert run(trimmed / "bin" / "ck-profiler", "list").stdout.split() == ["gemm", "gemm_quant"]
    assert (
        "gemm_quant_int8"
        in run(trimmed / "bin" / "ck-profiler", "gemm_quant", "--m=8", "--time-ms=0").stdout
    )


def check_examples(trimmed, build):
    built, log = run_examples(trimmed, build)
    assert built == ["gemm", "quantization"]
    assert "Skipping conv_bwd_data: conv2d_bwd_data: " in log
    assert "Skipping gemm_add_add_layernorm:" in log


def check_components(trimmed, folder):
    found = (
        "find_package(ck_kernels 0.1 REQUIRED COMPONENTS gemm int8)\nmessage(${ck_kernels_TARGETS})"
    )
    assert configure(folder, trimmed, found) == "cpu"
    missing = configure(
        folder, trimmed, "find_package(ck_kernels REQUIRED softmax gemmm)", status=1
    )
    assert re.search(r"softmax: [^:]*is not in ops", missing)
    assert "gemmm: it is none of the installed ops (gemm, gemm_quant)" in missing
    assert "0.2" in configure(folder, trimmed, "find_package(ck_kernels 0.2 REQUIRED)", status=1)


def check_left_out_ops(trimmed, cpu_root, folder):
    include = f"-I{trimmed / 'include' / 'ck_kernels'}"
    compile_cpp(include, "-Wundef", "-c", NATIVE / "trimmed_client.cpp", "-o", folder / "client.o")
    lacking = shutil.copytree(cpu_root, folder / "lacking")
    index = lacking / "packs" / "cpu" / "index.txt"
    index.write_text(index.read_text().replace(" op=gemm_quant ", " op=another "))
    outputs = []
    for root in (trimmed, cpu_root, lacking):
        library = next(root.rglob("libck_kernels.so.1"))
        compile_cpp(
            folder / "client.o", library, f"-Wl,-rpath,{library.parent}", "-o", folder / "client"
        )
        outputs.append(run(folder / "client").stdout)
    assert outputs[0].startswith("0 instances: softmax of fp32 to fp32 is not built for cpu")
    assert re.fullmatch(r"[1-9]\d* instances: \n", outputs[1])
    assert outputs[2].startswith("this program was compiled with the ck/config.h of another build")
    assert "expects gemm_quant/int8/cpu, which is not installed" in outputs[2]


def test_find_package_sees_split_packs(cpu_root, tmp_path):
    core = shutil.copytree(cpu_root, tmp_path / "site [1]" / "ck_kernels")
    pack = (core / "packs" / "cpu").rename(tmp_path / "pack")
    wanted = "find_package(ck_kernels REQUIRED COMPONENTS softmax)\nmessage(${ck_kernels_TARGETS})"
    assert "softmax: no pack is installed" in configure(tmp_path, core, wanted, status=1)
    pack.rename(core.parent / "ck_kernels_pack_cpu")
    assert configure(tmp_path, core, wanted) == "cpu"
    assert "softmax" in run(core / "bin" / "ck-profiler", "list").stdout


def test_the_first_call_of_the_manual(cpu_root, tmp_path):
    program = (ROOT / "docs" / "cpp.md").read_text().split("```cpp\n")[1].split("```")[0]
    (tmp_path / "first.cpp").write_text(program)
    compile_cpp(tmp_path / "first.cpp", *client_flags(cpu_root), "-o", tmp_path / "first")
    assert run(tmp_path / "first").stdout == "4 5 10 11\n"


def test_a_static_destructor_may_call_a_cpu_kernel(cpu_root, tmp_path):
    compile_cpp(NATIVE / "call_at_exit.cpp", *client_flags(cpu_root), "-o", tmp_path / "late")
    # Freed scratch memory is then unmapped, so a use of it cannot pass unseen.
    assert run(tmp_path / "late", MALLOC_MMAP_THRESHOLD_=4096).stdout == "256 256 "


def test_the_callers_floating_point_mode_is_kept_and_changes_no_result(cpu_root, tmp_path):
    compile_cpp(NATIVE / "float_mode.cpp", *client_flags(cpu_root), "-o", tmp_path / "mode")
    assert run(tmp_path / "mode", CK_NUM_THREADS=3).stdout == "kept=1 same=1 subnormal=1"


def test_the_c_call_of_the_manual(cpu_root, tmp_path):
    call = (ROOT / "docs" / "cpp.md").read_text().split("```c\n")[1].split("```")[0]
    (tmp_path / "call.c").write_text(
        "#include <ck/ck.h>\n#include <ck/config.h>\n#include <stdio.h>\n"
        f'int main(void) {{ float x[32] = {{0}}, out[32];\n{call}printf("%g", out[31]);\n'
        "return ck_check_config(CK_CONFIG_NEEDS); }\n"
    )
    flags = ["-std=c99", "-Wall", "-Wpedantic", "-Werror", *client_flags(cpu_root)]
    run("cc", tmp_path / "call.c", *flags, "-o", tmp_path / "call")
    assert run(tmp_path / "call").stdout == "0.125"

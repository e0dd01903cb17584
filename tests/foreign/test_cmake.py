"""Buildcfg.cmake, and the example that uses it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.foreign.trees import FILES, scanned_project, selected, touch

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "foreign"
# pip puts cmake and ninja beside Python.
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def command(*arguments, fails=False):
    result = subprocess.run(
        arguments, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (result.returncode != 0) == fails, result.stdout
    return result.stdout


def cmake(*flags, source=".", fails=False):
    python = f"-DPython_EXECUTABLE={sys.executable}"
    return command("cmake", "-GNinja", "-S", source, "-B", "build", python, *flags, fails=fails)


def configure(text, *flags, fails=False):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(client NONE)\n"
        f'include("{ROOT}/cmake/modules/Buildcfg.cmake")\n{text}\n'
    )
    return " ".join(cmake(*flags, fails=fails).split())


def written(name):
    return list(filter(None, Path("build", name).read_text().split(";")))


def keys(paths):
    return {key for key, source in FILES.items() if str(Path("tree", source).resolve()) in paths}


WRITE_SOURCES = 'file(WRITE "${CMAKE_BINARY_DIR}/sources" "${k_SOURCES}")'


def test_sources_with_their_targets(run):
    scanned_project(run)
    configure(f"""
        set(nothing "")
        buildcfg_select(k DTYPES fp16 int8 GPU_TARGETS "gfx90a:xnack+;gfx11" OPS ${{nothing}}
          EXCLUDE "op=conv_bwd,dtype=int8" "family=dpp|dl")
        {WRITE_SOURCES}
        file(WRITE "${{CMAKE_BINARY_DIR}}/others" "${{k_LEFT_OUT_SOURCES}}")
        file(WRITE "${{CMAKE_BINARY_DIR}}/macros" "${{k_MACROS}}")
        foreach(source {" ".join(FILES[key] for key in ("gemm_xdl", "untyped", "gemm_dl"))})
          buildcfg_source_targets(k tree/${{source}} targets)
          file(APPEND "${{CMAKE_BINARY_DIR}}/targets" "(${{targets}})")
        endforeach()
    """)
    kept = {"gemm_xdl", "gemm_wmma", "fwd_int8", "data_fp16", "pool_int8", "untyped"}
    assert keys(written("sources")) == kept
    assert keys(written("others")) == set(FILES) - kept
    assert {"CK_ENABLE_INT8", "CK_USE_XDL"} <= set(written("macros"))
    assert Path("build/targets").read_text() == "(gfx90a:xnack+)(gfx11-generic;gfx90a:xnack+)()"


def test_filtering_a_list_in_a_subdirectory(run):
    scanned_project(run)
    touch("gemm/added_later.cpp")
    Path("link").symlink_to("tree")
    wmma, xdl, dl = (Path(FILES[key]).name for key in ("gemm_wmma", "gemm_xdl", "gemm_dl"))
    kept = [wmma, "added_later.cpp", "../../main.cpp", "$<$<BOOL:1>:x.cpp>", f"../gemm/{dl}"]
    dropped = [xdl, str(Path("link", FILES["reduce_fp32"]).absolute())]
    Path("tree/gemm/CMakeLists.txt").write_text(f"""
        set(sources "{";".join([dropped[0], *kept, dropped[1]])}")
        buildcfg_filter_sources(k sources)
        file(WRITE "${{CMAKE_BINARY_DIR}}/sources" "${{sources}}")
    """)
    output = configure(
        "buildcfg_select(k DTYPES fp16 GPU_TARGETS gfx11)\nadd_subdirectory(tree/gemm)"
    )
    assert written("sources") == kept
    assert output.count("not in the catalog") == 1
    assert "added_later.cpp is not in the catalog" in output


def test_a_list_may_have_any_name(run):
    scanned_project(run)
    module = (ROOT / "cmake/modules/Buildcfg.cmake").read_text()
    own = {"ARGN", "ARGV", "ARGC", "ARGV0", "ARGV1", "ARGV2"}
    names = sorted(own.union(re.findall(r"\b[a-z_]+\b", module)))
    kept = [f"tree/{FILES['gemm_wmma']}", "main.cpp"]
    calls = (
        f"""
        function(filter)
          set({name} "tree/{FILES["gemm_xdl"]};{";".join(kept)}")
          buildcfg_filter_sources(k {name})
          file(WRITE "${{CMAKE_BINARY_DIR}}/list_{name}" "${{{name}}}")
        endfunction()
        filter()
        """
        for name in names
    )
    select = "buildcfg_select(k DTYPES fp16 bf16 GPU_TARGETS gfx11)"
    configure(select + "".join(calls), "-Dtargets=x", "-Droot=x", "-Dknown=x")
    assert [name for name in names if written(f"list_{name}") != kept] == []


def test_a_matrix_job_wins_over_the_projects_arguments(run):
    scanned_project(run)
    flags = ["--gpu-targets", "gfx942,gfx1100", "--exclude", "op=gemm,dtype=fp16|bf16"]
    job = json.loads(run("matrix", "--shards", "2", *flags).out)["include"][1]
    call = "buildcfg_select(k DTYPES fp32 GPU_TARGETS gfx1030 EXCLUDE op=reduce)"
    configure(f"{call}\n{WRITE_SOURCES}", f"-DBUILDCFG_ARGS={job['args']}")
    assert keys(written("sources")) == selected(run, *flags, "--shard", "2/2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("buildcfg_select(k DTYPES pf16)", 'did you mean "fp16"?'),
        ("buildcfg_select(k DTYPE fp16)", "unknown arguments: DTYPE;fp16"),
        ("buildcfg_select(k GPU_TARGETS gfx942)", "run `buildcfg scan` on it again"),
        ("set(s a.cpp)\nbuildcfg_filter_sources(k s)", "call buildcfg_select(k) first"),
    ],
)
def test_mistakes_stop_the_configuration(run, text, message):
    scanned_project(run)
    Path("tree", FILES["gemm_xdl"]).unlink()
    assert message in configure(text, fails=True)


def test_the_examples_catalog_is_up_to_date(run):
    run("scan", EXAMPLE / "instances", "--out", EXAMPLE / "catalog.toml", "--check")


def test_the_example_builds_trimmed_with_the_installed_module(run, cpu_root):
    source = shutil.copytree(EXAMPLE, "my library", ignore=shutil.ignore_patterns("build"))
    cmake(f"-Dck_kernels_DIR={cpu_root}/lib/cmake/ck_kernels", source=source)
    command("cmake", "--build", "build", "-j", "2")
    both = "gfx11-generic,gfx90a"
    assert dict(line.split()[:2] for line in command("build/client").splitlines()) == {
        "gemm_xdl_f32_mk_kn": "gfx90a",
        "gemm_wmma_i8_mk_kn": "gfx11-generic",
        "gemm_dl_f32_mk_kn": both,
        "conv1d_fwd_dl_f32": both,
        "conv1d_fwd_dl_i8": both,
        "conv1d_bwd_data_dl_f32": both,
        "reduce_f32_f64_f32": both,
    }
    assert len(list(Path("build/CMakeFiles/tiny.dir").rglob("*.o"))) == 7

    # An edit configures again. No macro hides this file, so the client sees what the docs say.
    with Path(source, "ck.toml").open("a") as config:
        config.write('[[exclude]]\nop = "reduce"\n')
    output = command("cmake", "--build", "build", fails=True)
    assert "may still call them: reduce/reduce_f32_f64_f32.cpp" in output
    assert "undefined" in output

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
# The flags of the `cpu_root` build.
EVERYTHING = (
    "--gpu-targets",
    "cpu",
    "--dtypes",
    "fp64,fp32,fp16,bf16,fp8,bf8,int8",
    "--ops",
    "all",
)
FEATURES = {
    "baseline": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
    "amx": {"avx512f", "amx_tile", "amx_bf16", "amx_int8"},
}
WORDS = set(Path("/proc/cpuinfo").read_text().split())
AVAILABLE = [name for name, needed in FEATURES.items() if needed <= WORDS]


@pytest.mark.parametrize("level", AVAILABLE)
def test_each_level_is_right_across_block_boundaries(scenario, level):
    assert level in scenario("check_workload", CK_CPU_ISA=level, CK_NUM_THREADS="3")


@pytest.mark.parametrize("cap", ["", "amx", " AMX\r"])
def test_the_best_level_is_the_one_that_linux_reports(scenario, cap):
    assert AVAILABLE[-1] in scenario("describe", CK_CPU_ISA=cap)


def test_an_unknown_level_is_refused(scenario):
    message = scenario("describe", CK_CPU_ISA="sse9")
    assert 'CK_CPU_ISA is "sse9", but must be baseline, avx2, avx512 or amx' in message


@pytest.mark.parametrize("level", ["avx2", "avx512"] if platform.machine() == "x86_64" else [])
def test_wide_loops_export_nothing_that_the_linker_could_share(staged_build_dir, level):
    """A shared copy of an inline function would run its instructions on a CPU without them."""
    (compiled,) = staged_build_dir(*EVERYTHING).rglob(f"loops_{level}.cpp.o")
    command = ["nm", "--demangle", "--defined-only", "--extern-only", compiled]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [line.split()[-1] for line in symbols.splitlines()] == [f"ck::cpu::{level}::loops"]


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.sweep
def test_the_shapes_of_avx512_and_amx_are_right_on_any_machine(scenario, tmp_path):
    """Builds the baseline with 64-byte vectors, which the compiler splits into what it has.

    A model takes the place of the dot instructions, and any machine is said to have them.
    """
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "build", "dist"))
    shutil.copytree(REPOSITORY / "buildcfg", source / "buildcfg", dirs_exist_ok=True)
    folder = source / "library/runtime/cpu"
    shutil.copy(REPOSITORY / "tests/cpu/dot_model.hpp", folder / "simd/dot_instructions.hpp")
    wide = (folder / "loops_avx512.cpp").read_text()
    (folder / "loops_baseline.cpp").write_text(wide.replace("avx512", "baseline"))
    amx = "machine.instruction_set == InstructionSet::amx"
    replace_in(folder / "product.cpp", amx, "machine.threads == 3")
    replace_in(folder / "machine.cpp", "false, false};", "true, true};")
    command = [sys.executable, "-m", "buildcfg", "build", *EVERYTHING, "--stage", "stage"]
    subprocess.run(command, cwd=source, check=True)
    root = source / "stage/ck_kernels"
    for threads, used in (("2", {"vdpbf16ps", "vpdpbusd"}), ("3", {"tdpbf16ps", "tdpbssd"})):
        said = scenario("check_workload", root, CK_CPU_ISA="baseline", CK_NUM_THREADS=threads)
        assert used <= set(said.split())

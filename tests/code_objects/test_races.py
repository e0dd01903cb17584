"""Every barrier in AMD machine code is reached with shared memory at rest."""

import re
import shutil
import subprocess

import pytest

from buildcfg.build.toolchain.gpu import compile_flags, find_clang
from buildcfg.inputs.targets import TARGETS
from buildcfg.outputs.emit.units import unit_source
from tests.code_objects.disassembly import Instruction, amd_code
from tests.code_objects.races import races
from tests.conftest import ROOT
from tests.simulator.architectures import find, plan_of_instances

# One target for each encoding of waits and barriers. Clang 19 knows all but the last.
GENERATIONS = ["gfx906", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]


def program(text):
    """Instructions of one word each, so that a branch by N skips N of them."""
    parts = (line.strip().partition(" ") for line in f"{text}; s_endpgm".split(";"))
    return [Instruction(opcode, rest, 4 * at) for at, (opcode, _, rest) in enumerate(parts)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("ds_write_b32; s_barrier", "a store in flight"),
        ("ds_add_u32; s_barrier", "a store in flight"),
        ("ds_read_b32; s_barrier", "a load in flight"),
        ("ds_write_b32; s_waitcnt vmcnt(0); s_barrier", "a store in flight"),
        ("ds_write_b32; ds_read_b32; s_waitcnt lgkmcnt(1); s_barrier", "a load in flight"),
        ("ds_write_b32; s_load_dword; s_waitcnt lgkmcnt(1); s_barrier", "a store in flight"),
        ("ds_write_b32; s_cbranch_execz 1; s_waitcnt lgkmcnt(0); s_barrier", "a store in flight"),
        (
            "ds_write_b32; s_cbranch_scc0 1; ds_bpermute_b32; s_waitcnt lgkmcnt(1); s_barrier",
            "a store in flight",
        ),
        ("s_waitcnt lgkmcnt(0); s_barrier; ds_write_b32; s_cbranch_scc1 65533", "a store in"),
        ("ds_store_b32; s_wait_kmcnt 0x0; s_barrier_signal -1", "a store in flight"),
        ("ds_load_b32; s_wait_loadcnt_dscnt 0x1; s_barrier_signal -1", "a load in flight"),
        ("s_barrier_signal -1; s_wait_dscnt 0x0; ds_load_b32; s_barrier_wait", "between"),
        ("flat_store_dword", "out of order"),
        ("global_load_lds_dword", "out of order"),
        ("buffer_load_dword v0, s[0:3], 0 offen lds", "out of order"),
        ("s_setpc_b64", "cannot be followed"),
        (".long 0xffffffff", "cannot be followed"),
    ],
)
def test_a_race_is_found(text, fault):
    (found,) = races(program(text))
    assert fault in found


@pytest.mark.parametrize(
    "text",
    [
        "ds_write_b32; ds_read_b32; s_waitcnt vmcnt(3) lgkmcnt(0); s_barrier",
        "ds_write_b32; ds_bpermute_b32; s_waitcnt lgkmcnt(1); s_barrier",
        "s_waitcnt lgkmcnt(0); s_barrier; ds_write_b32; s_cbranch_scc1 65532",
        "s_branch 1; ds_write_b32; s_barrier",
        "ds_store_b32; s_wait_loadcnt_dscnt 0x300; s_barrier_signal; s_barrier_wait; ds_load_b32",
    ],
)
def test_sound_code_passes(text):
    assert list(races(program(text))) == []


def compiled(target, folder, compiler="", include=ROOT / "include"):
    """The code of the two places that have barriers: the tile loop, and a row op's team."""
    product = find(target, op="gemm", inputs=("fp16", "fp16"), layout="mk_nk", vector_bytes=16)
    rows = find(target, op="softmax", inputs=("fp16",))
    (pack,) = plan_of_instances(target, [product, rows]).packs
    (folder / "units.cpp").write_text("".join(map(unit_source, pack.units)))
    command = [*find_clang(compiler).command, *compile_flags(TARGETS[target]), f"-I{include}"]
    command.append(f"-I{ROOT / 'library'}")
    subprocess.run([*command, "-c", "units.cpp", "-o", "units.o"], cwd=folder, check=True)
    code = amd_code(folder / "units.o")
    return code[product.symbol], code[rows.symbol]


def is_barrier(instruction):
    return instruction.opcode in ("s_barrier", "s_barrier_signal")


def without_waits_before_barriers(code):
    """Blanks each wait that no ds_ instruction or branch parts from the next barrier."""
    blanking = False
    for each in reversed(code):
        blanking = is_barrier(each) or (blanking and not re.match("ds_|s_c?branch", each.opcode))
        yield each._replace(opcode="s_nop") if blanking and "s_wait" in each.opcode else each


@pytest.mark.system
@pytest.mark.parametrize(
    ("target", "compiler"),
    [*((each, "") for each in GENERATIONS), *((each, "clang++-19") for each in GENERATIONS[:-1])],
)
def test_each_generation_and_compiler_waits_and_needs_to(target, compiler, tmp_path):
    for code in compiled(target, tmp_path, compiler):
        assert any(map(is_barrier, code))
        assert list(races(code)) == []
        blanked = list(without_waits_before_barriers(code))[::-1]
        assert any("a store in flight" in fault for fault in races(blanked))


@pytest.mark.system
@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx1201"])
def test_a_kernel_that_is_compiled_without_the_wait_fails(target, tmp_path):
    """With the fence alone. Should a later pinned clang pass, take the fence out here too."""
    include = shutil.copytree(ROOT / "include", tmp_path / "include")
    header = include / "ck" / "arch" / "amd" / "device.hpp"
    header.write_text(header.read_text().replace("  wait_shared();\n", ""))
    product, _ = compiled(target, tmp_path, include=include)
    assert any("a store in flight" in fault for fault in races(product))

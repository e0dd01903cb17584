"""The simulator is worth something only if it fails wrong kernels. These are made wrong."""

import re
import shutil
from typing import NamedTuple

import pytest

from tests.simulator import checks, packs
from tests.simulator.architectures import find, plan_of_instances

FP16 = ("fp16", "fp16")
GEMM = {"op": "gemm", "inputs": FP16, "layout": "mk_nk", "vector_bytes": 0}
GEMM_FP64 = {**GEMM, "inputs": ("fp64", "fp64")}
GEMM_FP8 = {**GEMM, "inputs": ("fp8", "fp8")}
SOFTMAX = {"op": "softmax", "inputs": ("fp32",), "vector_bytes": 0}
ATTENTION = {"op": "attention", "inputs": ("fp16",), "head_dim": 64}
WRONG = "elements of out are wrong"
TEAMS = "../../library/kinds/rows/teams.hpp"
BARRIER, WAVE_BARRIER = "arch::barrier();", "arch::wave_barrier();"


class Fault(NamedTuple):
    target: str
    instance: dict
    header: str
    right: str
    wrong: str
    complaint: str
    occurrence: int = 0


# fmt: off
FAULTS = {
    "RDNA 3 with the result rows of RDNA 4": Fault(
        "gfx11-generic", GEMM, "arch/amd/wmma.hpp",
        "element * 2 + lane / 16", "lane / 16 * 8 + element", WRONG),
    "RDNA 4 with the result rows of RDNA 3": Fault(
        "gfx12-generic", GEMM, "arch/amd/wmma.hpp",
        "lane / 16 * 8 + element", "element * 2 + lane / 16", WRONG),
    "fp64 with the result rows of fp32": Fault(
        "gfx90a", GEMM_FP64, "arch/amd/mfma.hpp",
        "element * 4 + lane / 16", "lane / 16 * 4 + element", WRONG),
    "a wrong lane for the rows of A": Fault(
        "gfx908", GEMM, "arch/amd/square_unit.hpp",
        "return lane % 16;", "return lane % 16 ^ 1;", WRONG),
    "RDNA 3 with different operands in the halves of a wave": Fault(
        "gfx11-generic", GEMM, "arch/amd/square_unit.hpp",
        "return lane % 16;", "return lane / 2;", "needs the same operands in lanes"),
    "a shuffle that counts lanes, not bytes": Fault(
        "gfx9-generic", SOFTMAX, "arch/amd/device.hpp", "^ mask) * 4", "^ mask)", WRONG),
    "gfx942 with OCP fp8": Fault(
        "gfx942", {**GEMM, "inputs": ("fp16", "fp8")}, "core/types.hpp",
        "using fp8 = fp8_fnuz;", "using fp8 = fp8_ocp;", WRONG),
    "the instruction of bf8 for fp8": Fault(
        "gfx950", GEMM_FP8, "arch/amd/mfma.hpp", "32_fp8_fp8", "32_bf8_bf8", WRONG),
    "no barrier in the tile loop": Fault(
        "gfx942", GEMM, "tile/loop.hpp", BARRIER, "", "race|nothing has written"),
    "no barrier between the tile loop and the epilogue": Fault(
        "gfx942", GEMM, "tile/loop.hpp", BARRIER, "", "race", -1),
    "values in the order of the keys, and not of the weights": Fault(
        "gfx942", ATTENTION, "arch/amd/mfma.hpp", "(k & 4) << 2 | (k & 24) >> 1", "k & 28", WRONG),
    "no wave barrier in the epilogue": Fault(
        "gfx11-generic", GEMM, "tile/store.hpp", WAVE_BARRIER, "", "race"),
    "no barrier between two sums over a row": Fault(
        "gfx10-3-generic", SOFTMAX, TEAMS, BARRIER, "", "race", -1),
    "a barrier that one wave never reaches": Fault(
        "gfx10-3-generic", SOFTMAX, TEAMS,
        BARRIER, f"if (arch::thread_index() < 32) return value; {BARRIER}", "at a barrier"),
    "too little shared memory": Fault(
        "gfx9-generic", SOFTMAX, TEAMS,
        "shared_bytes = ", "shared_bytes = -4 + ", "outside its .* of shared memory"),
    "a store past the last column": Fault(
        "gfx12-generic", GEMM, "tile/store.hpp",
        "n < destination.columns;", "n <= destination.columns;", "around out|outside a buffer"),
    "a load past the last row, whose value is never used": Fault(
        "gfx12-generic", GEMM, "tile/stager.hpp",
        "(source.rows - 1) &", "source.rows &", "reads .* outside a buffer"),
}
# fmt: on


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_it_catches(simulate, tmp_path, fault):
    for folder in ("include", "library/kinds", "library/ops"):
        shutil.copytree(packs.ROOT / folder, tmp_path / folder)
    header = tmp_path / "include/ck" / fault.header
    text = header.read_text()
    places = list(re.finditer(re.escape(fault.right), text))
    assert places, f"{fault.header} has changed: plant this fault in another way"
    start, end = places[fault.occurrence].span()
    header.write_text(text[:start] + fault.wrong + text[end:])

    instance = find(fault.target, **fault.instance)
    machine = simulate(plan_of_instances(fault.target, [instance]), source=tmp_path)
    assert re.search(fault.complaint, str(machine.run(checks.compare_with_float64)[instance.id]))

"""Registers, occupancy and loop lengths of the AMD kernels, read from their code objects.

Nothing is run, so this needs no GPU and says nothing of speed. It builds the kernels that it needs,
unless CK_KERNELS_ROOT names a build.
"""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY))

from tests.code_objects.disassembly import MATRIX, tile_loop  # noqa: E402
from tests.code_objects.kernels import Kernel, read_kernels  # noqa: E402


class Limits(NamedTuple):
    """Of a compute unit, or on RDNA of a workgroup processor. Either has four SIMDs."""

    registers: int  # for each lane of a SIMD
    granule: int  # in which registers are handed out
    waves: int  # on a SIMD
    shared_kb: int


LIMITS = {
    "gfx906": Limits(256, 4, 10, 64),
    "gfx908": Limits(256, 4, 10, 64),
    "gfx90a": Limits(512, 8, 8, 64),
    "gfx942": Limits(512, 8, 8, 64),
    "gfx950": Limits(512, 8, 8, 160),
    "gfx1030": Limits(1024, 16, 16, 128),
    "gfx1100": Limits(1536, 24, 16, 128),
    "gfx1201": Limits(1536, 24, 16, 128),
}
SIMDS = 4


def waves_per_simd(kernel: Kernel, limits: Limits) -> int:
    """Whole workgroups only, as far as vector registers and shared memory allow."""
    granules = -(-kernel.registers // limits.granule)
    by_registers = min(limits.registers // (granules * limits.granule), limits.waves)
    waves = kernel.threads // kernel.wave
    by_shared = limits.shared_kb * 1024 // max(kernel.shared_bytes, 1)
    return min(by_registers * SIMDS // waves, by_shared) * waves // SIMDS


def span(values: Iterable[int]) -> str:
    lowest, *_, highest = sorted([*values] * 2)
    return str(lowest) if lowest == highest else f"{lowest} to {highest}"


def build(arguments: argparse.Namespace) -> Path:
    folder = REPOSITORY / "build" / "bench" / "amd_resources"
    command = [sys.executable, "-m", "buildcfg", "build", f"--gpu-targets={arguments.gpu_targets}"]
    command += [f"--ops={arguments.ops}", f"--dtypes={arguments.dtypes}"]
    command += [f"--build-dir={folder / 'build'}", f"--stage={folder / 'stage'}"]
    return Path(subprocess.check_output(command, cwd=REPOSITORY, text=True).strip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu-targets", default="gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201")
    parser.add_argument("--ops", default="gemm,conv2d_fwd,softmax")
    parser.add_argument("--dtypes", default="fp16")
    parser.add_argument("--by-layout", action="store_true", help="a row for each")
    arguments = parser.parse_args()
    root = Path(os.environ.get("CK_KERNELS_ROOT") or build(arguments))

    # A row of the table covers all layouts and data types.
    rows: dict[tuple[str, ...], list[Kernel]] = defaultdict(list)
    for kernel in read_kernels(root):
        if kernel.target.platform == "amd":
            op, family, tile = (kernel.record[key] for key in ("op", "family", "tile"))
            layout = kernel.record.get("layout", "") * arguments.by_layout
            rows[kernel.target.name, f"{op} {layout}".strip(), family, tile].append(kernel)
    if not rows:
        sys.exit(f"{root} has no AMD pack")

    print(
        "| Target | Op | Family | Tile | VGPRs | SGPRs | LDS, KB | Waves per SIMD "
        "| Instructions in the tile loop | Of the matrix unit | Moves "
        "| Scratch bytes (target 0) | Spills (target 0) |"
    )
    print("|---" * 13 + "|")
    for key, kernels in sorted(rows.items()):
        # A generic target is shown on one of its chips.
        limits = next(filter(None, map(LIMITS.get, kernels[0].target.runs_on)), None)
        waves = limits and f"{span(waves_per_simd(k, limits) for k in kernels)} of {limits.waves}"
        loops = [tile_loop(k) for k in kernels]
        cells = [
            span(k.registers for k in kernels),
            span(k.scalar_registers for k in kernels),
            span(-(-k.shared_bytes // 1024) for k in kernels),
            waves or "not known",
            span(map(len, loops)),
            span(sum(bool(MATRIX.match(each)) for each in loop) for loop in loops),
            span(sum(each.startswith("v_mov") for each in loop) for loop in loops),
            span(k.scratch_bytes for k in kernels),
            span(k.spills for k in kernels),
        ]
        print(f"| {' | '.join([*key, *cells])} |")


if __name__ == "__main__":
    main()

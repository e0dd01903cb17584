"""Checks the cost estimates against cold builds of selections that did not calibrate them.

It takes some minutes. `buildcfg calibrate` measures the figures afresh.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import buildcfg
from buildcfg.base.quantities import format_duration, format_size
from buildcfg.build.calibration.bench import Bench
from buildcfg.build.calibration.measuring import SIZE_TOLERANCE, TIME_TOLERANCE

# Calibration samples single units, and none for these GPU targets.
SELECTIONS = [
    {"gpu_targets": "gfx11", "dtypes": "fp16,bf16"},
    {"gpu_targets": "gfx950,gfx1031", "dtypes": "fp32,int8", "ops": "conv,softmax"},
    {"gpu_targets": "cpu,sm_89", "dtypes": "bf16", "ops": "inference"},
]


def main() -> None:
    print(
        f"| Selection | Size: estimated, real | Ratio (target: within {SIZE_TOLERANCE:.0%}) "
        f"| CPU time: estimated, real | Ratio (target: within {TIME_TOLERANCE} x) |"
    )
    print("|---|---|---|---|---|")
    for selection in SELECTIONS:
        plan = buildcfg.resolve(buildcfg.load(os.devnull, environ={}, **selection))
        with tempfile.TemporaryDirectory() as folder:
            real = Bench(Path(folder)).wheel(plan)
        cost = buildcfg.estimate(plan)
        print(
            f"| {'; '.join(selection.values())} "
            f"| {format_size(cost.bytes)}, {format_size(real.bytes)} "
            f"| {cost.bytes / real.bytes:.2f} "
            f"| {format_duration(cost.seconds)}, {format_duration(real.seconds)} "
            f"| {cost.seconds / real.seconds:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

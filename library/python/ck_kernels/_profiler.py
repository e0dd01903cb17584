"""The `ck-profiler` console script."""

from __future__ import annotations

import os
import sys

from ck_kernels import _installation, _pip_rocm
from ck_kernels._errors import PackError


def main() -> int:
    """Becomes the profiler program, and tells it of the packs and the HIP in other wheels."""
    paths = {
        "CK_PACK_PATH": [*_installation.split_pack_folders(), os.environ.get("CK_PACK_PATH", "")],
        "CK_HIP_PATH": [os.environ.get("CK_HIP_PATH", ""), _pip_rocm.hip_path()],
    }
    environment = os.environ | {key: os.pathsep.join(filter(None, paths[key])) for key in paths}
    try:
        os.execve(
            _installation.find("bin/ck-profiler"), ["ck-profiler", *sys.argv[1:]], environment
        )
    except (PackError, OSError) as error:
        print(f"ck-profiler: error: {error}", file=sys.stderr)
        return 1

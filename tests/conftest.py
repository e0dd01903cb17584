"""Builds that all tests share. Their folders stay in build/tests/, so a second run is quick."""

import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ALL_DTYPES = "fp64,fp32,fp16,bf16,fp8,bf8,int8"

# The references are small, and idle BLAS threads would spin on the cores of other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A developer's own selection must not reach the builds of the tests.
for name in (
    "DTYPES",
    "GPU_TARGETS",
    "OPS",
    "PRESET",
    "LAYOUTS",
    "FAMILIES",
    "AXIS",
    "EXCLUDE",
    "INCLUDE",
):
    os.environ.pop(f"CK_{name}", None)
for name in (
    "GPU_TARGETS",
    "AMDGPU_TARGETS",
    "GPU_ARCHS",
    "PYTORCH_ROCM_ARCH",
    "TORCH_CUDA_ARCH_LIST",
    "CUDAARCHS",
):
    os.environ.pop(name, None)


def _build_dir(*flags):
    return ROOT / "build" / "tests" / hashlib.sha256("\0".join(flags).encode()).hexdigest()[:12]


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    """staged(*flags) builds with those flags of `buildcfg build`, and gives a CK_KERNELS_ROOT.

    Its parent is a whole install, for PYTHONPATH. Tests share it, so they must not change it.
    """

    @functools.cache
    def build(*flags):
        folders = [
            f"--build-dir={_build_dir(*flags)}",
            f"--stage={tmp_path_factory.mktemp('stage')}",
        ]
        command = [sys.executable, "-m", "buildcfg", "build", *flags, *folders]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    def stage(*flags):
        result = build(*flags)
        if result.returncode != 0:
            pytest.fail(f"buildcfg build {' '.join(flags)}\n{result.stderr[-6000:]}", pytrace=False)
        return Path(result.stdout.strip())

    return stage


@pytest.fixture(scope="session")
def staged_build_dir(staged):
    """staged_build_dir(*flags) is the build folder behind staged(*flags)."""

    def build_dir(*flags):
        staged(*flags)
        return _build_dir(*flags)

    return build_dir


@pytest.fixture(scope="session")
def cpu_root(staged):
    """Every op and data type, for the CPU."""
    return staged("--gpu-targets", "cpu", "--dtypes", ALL_DTYPES, "--ops", "all")

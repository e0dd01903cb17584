import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ops.fixtures import ck
from tests.simulator.conftest import simulate, stand_in

__all__ = ["ck", "simulate", "stand_in"]

ROOT = Path(__file__).parents[2]


@pytest.fixture
def verify(cpu_root, tmp_path):
    """verify(*flags, **environment) runs in tmp_path. Its result also has `report`."""

    def run(*flags, **settings):
        environment = {
            **os.environ,
            "PYTHONPATH": f"{ROOT}:{ROOT / 'library/python'}",
            "CK_KERNELS_ROOT": str(cpu_root),
            **{name: str(value) for name, value in settings.items()},
        }
        command = [sys.executable, "-m", "buildcfg", "verify", *flags]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        report = tmp_path / "ck-verify.txt"
        done.report = report.read_text() if report.exists() else None
        return done

    return run

import os
import shutil

import pytest

from tests.simulator import packs
from tests.simulator.architectures import GPUS
from tests.simulator.machine import Machine


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return packs.build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def simulate(stand_in, cpu_root, tmp_path_factory):
    """simulate(plan) gives a Machine with the plan's packs, and by default a GPU for the first."""
    folders = []

    def machine(plan, gpus=None, **options):
        folders.append(tmp_path_factory.mktemp("packs"))
        built = packs.build_packs(plan, folders[-1], stand_in, cpu_root, **options)
        return Machine(
            {
                "CK_KERNELS_ROOT": str(cpu_root),
                "CK_PACK_PATH": str(built),
                "CK_HIP_LIBRARY": str(stand_in),
                # A real GPU must not be taken for the one under test.
                "CK_CUDA_LIBRARY": os.devnull,
                "SIMULATED_GPUS": ",".join(gpus or [GPUS[plan.targets[0].name]]),
            }
        )

    yield machine
    for folder in folders:
        shutil.rmtree(folder)

import json
import os
import sys
from pathlib import Path

import pytest

from tests.hip.topology import write_topology
from tests.runtime.programs import ROOT, compile_cpp, run


@pytest.fixture(scope="session")
def hip_library():
    return Path(os.environ["CK_TEST_HIP_LIBRARY"])


@pytest.fixture(scope="session")
def standin(tmp_path_factory, hip_library):
    """It is compiled against the kernel's headers, and those that come with that HIP."""
    library, include = tmp_path_factory.mktemp("kfd") / "kfd.so", hip_library.parents[1] / "include"
    source = Path(__file__).parent / "standin" / "files.cpp"
    (library.parent / "drm").symlink_to(include / "libdrm")  # the name that kfd_ioctl.h uses
    headers = [f"-isystem{each}" for each in (include, include / "libdrm", library.parent)]
    compile_cpp("-std=c++20", "-shared", "-fPIC", *headers, source, "-o", library)
    return library


@pytest.fixture(scope="session")
def root(staged):
    selection = ["--ops", "gemm,gemm_reduce", "--dtypes", "fp16", "--layouts", "mk_nk"]
    return staged("--gpu-targets", "gfx942,gfx1100,gfx12", *selection)


@pytest.fixture
def on_machine(tmp_path, hip_library, standin, root):
    """on_machine(chips, name) runs that function of scenarios.py, and returns what it does."""

    def start(chips, scenario):
        settings = {
            "LD_PRELOAD": standin,
            "LD_LIBRARY_PATH": hip_library.parent,  # conda's build needs conda's libstdc++
            "KFD_TOPOLOGY": write_topology(tmp_path / "topology", chips),
            "KFD_DISPATCHES": tmp_path / "dispatches",
            "HSA_ENABLE_SDMA": 0,  # the stand-in has no copy engines
            "CK_HIP_LIBRARY": hip_library,
            "CK_KERNELS_ROOT": root,
            "PYTHONPATH": ROOT,
        }
        command = ["timeout", 120, sys.executable, "-m", "tests.hip.scenarios", scenario]
        return json.loads(run(*command, **settings).stdout)

    return start

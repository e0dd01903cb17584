"""The copies of HIP that come in Python packages."""

import os
from importlib.machinery import PathFinder

# PyTorch for ROCm either has its own copy, or loads that of AMD's `rocm` package (rocm_sdk).
_PACKAGES = ("torch", "_rocm_sdk_core")


def hip_path() -> str:
    """The folders that may hold one, found without an import.

    The runtime prefers them to the system's ROCm, so that a later `import torch` shares its copy.
    """
    specs = filter(None, map(PathFinder.find_spec, _PACKAGES))
    folders = (folder for spec in specs for folder in spec.submodule_search_locations or ())
    return os.pathsep.join(os.path.join(folder, "lib") for folder in folders)  # noqa: PTH118

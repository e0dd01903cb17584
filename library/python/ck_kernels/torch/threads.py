"""Runs the CPU kernels on PyTorch's threads, so that two pools do not compete for the cores."""

import ctypes
import functools

import torch

from ck_kernels import _runtime


@functools.cache
def share() -> None:
    if torch.backends.openmp.is_available():
        torch.get_num_threads()  # at which PyTorch tells OpenMP how many it wants
        linked = ctypes.CDLL(torch._C.__file__)  # a look-up reaches all that it depends on
        _runtime.library().ck_use_openmp(linked.GOMP_parallel, linked.omp_get_max_threads)

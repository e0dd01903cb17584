"""Runs PyTorch models on the kernels. Importing this imports PyTorch.

It also defines `torch.ops.ck.NAME` for every op, and the backend "ck" of torch.compile.
"""

import contextlib

from ck_kernels._errors import PackError
from ck_kernels.torch import backend, operators, threads
from ck_kernels.torch.acceleration import accelerate
from ck_kernels.torch.reports import FallbackWarning, Report

__all__ = ["FallbackWarning", "Report", "accelerate"]

backend.register()
with contextlib.suppress(PackError):  # the mapping needs no runtime; accelerate() will say so
    operators.define_all()
    threads.share()

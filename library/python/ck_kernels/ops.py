"""Every installed op as a function: the library's, and those of users' packs.

An op is also here by each name that selections use, so `conv2d_fwd` is `conv_fwd`.
"""

# A name in lower case would hide an op of that name.
from typing import Any

from ck_kernels._functions import installed as _installed
from ck_kernels._functions.generated import *  # noqa: F403
from ck_kernels._functions.matmul import batched_gemm as batched_gemm
from ck_kernels._functions.matmul import gemm as gemm


def __getattr__(name: str) -> Any:
    return __dir__() if name == "__all__" else _installed.function(name, __name__, globals())


def __dir__() -> list[str]:
    return _installed.names(globals())

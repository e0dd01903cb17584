from buildcfg.verify import Array
from buildcfg.verify.library.ops.gemm_reduce.reference import further_results

__all__ = ["further_results", "reference"]


def reference(a: Array, b: Array, bias: Array, d: Array) -> Array:
    return a @ b + bias + d

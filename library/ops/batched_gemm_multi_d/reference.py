from buildcfg.verify.library.ops.gemm_multi_d.reference import reference

__all__ = ["reference"]

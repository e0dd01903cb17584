from buildcfg.verify import Array
from buildcfg.verify.library import epilogues


def reference(a: Array, b: Array, epilogue: str, **others: object) -> Array:
    return epilogues.apply(epilogue, a @ b, **others)

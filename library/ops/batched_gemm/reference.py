from buildcfg.verify import Array


def reference(a: Array, b: Array) -> Array:
    return a @ b

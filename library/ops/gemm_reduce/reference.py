from buildcfg.verify import Array


def reference(a: Array, b: Array) -> Array:
    return a @ b


def further_results(out: Array) -> tuple[Array, Array]:
    return out.mean(-1), (out**2).mean(-1)

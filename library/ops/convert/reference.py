from buildcfg.verify import Array


def reference(x: Array) -> Array:
    return x


def slack(out: Array) -> Array:
    return abs(out)  # for the way through fp32

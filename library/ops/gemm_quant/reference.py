from buildcfg.verify import Array
from buildcfg.verify.library import epilogues


def reference(
    a: Array, b: Array, scale: Array, bias: Array | None, zero_point: int, relu: bool
) -> Array:
    return epilogues.requantize(a @ b, scale, bias, zero_point, relu)


def inputs(scale: Array, terms: int) -> dict[str, Array]:
    return {"scale": epilogues.telling_scale(scale, terms)}

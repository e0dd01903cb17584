"""The calls of a rocblas-bench or hipblaslt-bench command. Defaults are those programs' own.

BLAS is column-major. Read by rows, its D = op(A) op(B) is D' = op(B)' op(A)', so that its B is our
`a` and its n our m. A linear layer, which is TN there, is mk_nk here.
"""

from __future__ import annotations

import re
from dataclasses import replace

from buildcfg.base.errors import quote
from buildcfg.trace.demands import Call, Demand
from buildcfg.trace.readers.bench_commands import Command, UnreadableError
from buildcfg.trace.readers.gathering import NO_SUCH_OP, Gathering
from buildcfg.trace.readers.problems import product_layouts, product_shape

_DTYPES = {"h": "fp16", "s": "fp32", "d": "fp64", "f16": "fp16", "f32": "fp32", "f64": "fp64"}
_DTYPES |= {"xf32": "fp32", "f8": "fp8", "i8": "int8", "i32": "int32"}
_DTYPES |= {"c": "complex64", "f32_c": "complex64", "z": "complex128", "f64_c": "complex128"}
_PRODUCT = re.compile(r"(?:matmul|gem(?P<shape>[mv]))(?P<batched>(?:_strided)?_batched)?(?:_ex3?)?")
_ACTIVATIONS = {
    "none": "bias",
    "gelu": "bias_fastgelu",
    "swish": "bias_silu",
}  # gelu: the tanh form


def _dtype(command: Command, flags: str, default: str) -> str:
    name = re.sub(r"(_fnuz)?_r$", "", command.text(flags, default))
    return _DTYPES.get(name, name)


def _transposed(command: Command, operand: str) -> bool:
    letter = command.text(f"trans{operand} transpose{operand}", "n")
    if letter not in ("n", "t", "c"):
        raise UnreadableError(f"the transpose of {operand} is {quote(letter)}, and not N or T")
    return letter != "n"


def _epilogue(command: Command) -> str:
    activation = command.text("activation_type", "none")
    adds = not re.fullmatch(r"-?0*\.?0*", command.text("beta", "0"))
    if activation != "none" or "bias_vector" in command.flags:
        plain = _ACTIVATIONS.get(activation, f"bias_{activation}")
        return plain.replace("bias", "add_add") if adds else plain
    return "bilinear" if adds else ""


def read_blas(command: Command, found: Gathering) -> None:
    newer = command.program == "hipblaslt-bench"
    if command.flags.keys() & {"yaml", "data"}:
        raise UnreadableError("its problems are in another file; pass the commands of a bench log")
    function = command.text("function f", "matmul" if newer else "")
    if not function:
        raise UnreadableError("it names no function, as -f gemm does")
    what, product = f"{command.program} {function}", _PRODUCT.fullmatch(function)
    if not product:
        found.leave(what, NO_SUCH_OP)
        return
    precision = command.text("precision r", "f16_r" if newer else "f32_r")
    inputs = (_dtype(command, "b_type", precision), _dtype(command, "a_type", precision))
    m, n, k = (command.number(f"size{name} {name}", 128) for name in "nmk")
    if product["shape"] == "v":
        m, n, k = (1, m, n) if _transposed(command, "A") else (1, n, m)
    of_a = ["km" if _transposed(command, "B") else "mk"]
    layouts = product_layouts(of_a, ["nk" if _transposed(command, "A") else "kn"])
    batch = command.number("batch_count batch", 1)
    op = "batched_gemm" if batch > 1 or product["batched"] else "gemm"
    wish = Demand(op, inputs, _dtype(command, "d_type c_type", ""), layouts)
    call = Call(wish, product_shape(batch, m, n, k), command.place)
    # The plain product stays beside the fused one, for a caller may add the rest by itself.
    if found.add(call, what) and (epilogue := _epilogue(command)):
        fused = replace(wish, op=f"{op}_multi_d", axes=(("epilogue", epilogue),))
        found.add(replace(call, demand=fused), f"the epilogue of {what}")

"""Bad arguments are refused before any launch, with the operand and the rule."""

import ctypes

import numpy as np
import pytest

from tests.runtime.interface import HIP, Failure, Status, call, view

BIG = 2**31
v = view


def i8(*shape):
    return view(*shape, dtype="int8")


def product(op="gemm", *more, out=None, a=None, b=None, **fields):
    return call(op, out or v(4, 6), a or v(4, 5), b or v(5, 6), *more, **fields)


def conv(*more, out=None, x=None, w=None, **fields):
    operands = out or v(2, 6, 6, 6), x or v(2, 4, 8, 8), w or v(6, 4, 3, 3)
    return call("conv_fwd", *operands, *more, **fields)


def multi_d(variant, *more):
    return product("gemm_multi_d", *more, variant=variant)


def statistics(mean, **operands):
    return product("gemm_reduce", None, None, mean, v(4), **operands)


BAD_ARGUMENTS = [
    (call("gemm", v(4, 6), v(4, 5)), 2, "operand b is required"),
    (product("gemm", v(6)), -1, "slot 3 must be absent"),
    (product(a=v(5)), 1, "a has shape (5,), but must have 2 axes"),
    (product(b=v(3, 5, 6)), 2, "must have 2 axes"),
    (product(b=v(7, 6)), 2, "b has shape (7, 6), but must have 5 rows"),
    (product(out=v(6, 4)), 0, "out has shape (6, 4), but must have shape (4, 6)"),
    (product(out=v(4, 6, flags=1)), 0, "out is read-only"),
    (product(b=v(5, 6, device=HIP)), 2, "b is on hip:0, but a is on cpu"),
    (product(a=v(4, 5, data=0)), 1, "null pointer"),
    (product(a=v(4, -5)), 1, "must be from 0 to"),
    (product(a=v(4, BIG)), 1, "index limit of 2147418112"),
    (product(a=v(4, 5, strides=(2**62, 1))), 1, "limit of 2^50"),
    (
        call("gemm", v(8, 8, strides=(4, 1)), v(8, 8), v(8, 8)),
        0,
        "stride 4 on axis 0, below the minimum of 8",
    ),
    (product(out=v(4, 6, strides=(1, -3))), 0, "stride -3 on axis 1, below the minimum of 4"),
    (product(out=v(4, 6, strides=(0, 1))), 0, "stride 0 on axis 0, below the minimum of 1"),
    (product(out=v(4, 6, strides=(1, 1))), 0, "below the minimum of 6"),
    (product(out=v(4, 6, data=4096), b=v(5, 6, data=4096 + 92)), 0, "out overlaps b"),
    (product("batched_gemm", a=v(2, 4, 5), b=v(3, 5, 6)), 2, "does not broadcast with"),
    (multi_d("biass", v(6)), -1, 'unknown variant "biass"; choose from bias, bias_relu'),
    (multi_d("bias", v(4)), 3, "d0 has shape (4,), which does not broadcast to (4, 6)"),
    (multi_d("bias", v(6), v(6)), 4, "d1 must be absent"),
    (multi_d("add_add", v(6)), 4, "d1 is required by add_add"),
    (statistics(v(6)), 5, "mean has shape (6,), but must have shape (4,)"),
    (statistics(v(4, strides=(2,))), 5, "must be contiguous"),
    (statistics(v(4, data=4096), out=v(4, 6, data=4096)), 0, "out overlaps mean"),
    (statistics(v(4), out=v(4, 0), b=v(5, 0)), 2, "no columns"),
    (call("gemm_quant", i8(4, 6), i8(4, 5), i8(5, 6), zero_point=128), -1, "zero_point is 128"),
    (call("gemm_quant", i8(4, 6), i8(4, 5), i8(5, 6), alpha=np.nan), -1, "must be finite"),
    (product("gemm_add_add_layernorm", v(6), v(6), v(5)), 5, "gamma has shape (5,)"),
    (conv(x=v(2, 4)), 1, "1 to 3 dimensions"),
    (conv(w=v(6, 4, 3)), 2, "w has 3 axes, but must have 4"),
    (conv(w=v(6, 4, 0, 3)), 2, "axis 2 must be from 1"),
    (conv(w=v(6, 3, 3, 3)), 1, "x has 4 channels, but must have 3"),
    (conv(groups=4), 2, "6 filters, which groups = 4 does not divide"),
    (conv(groups=0), -1, "groups is 0"),
    (conv(stride=(1, 0, 0)), -1, "stride is 0"),
    (conv(padding=(-1, 0, 0)), -1, "padding is -1"),
    (conv(dilation=(4, 1, 1)), 1, "length 8 with its padding on axis 2, below the 9"),
    (conv(v(4)), 3, "bias has shape (4,), but must have shape (6,)"),
    (
        conv(out=v(BIG // 64, 6, 6, 6), x=v(BIG // 64, 4, 8, 8)),
        1,
        "batch x positions passes the index limit",
    ),
    (
        call("conv_bwd_data", v(2, 4, 8), v(2, 6, 7), v(6, 4, 3)),
        1,
        "dy has shape (2, 6, 7), but must have shape (2, 6, 6)",
    ),
    (call("conv_bwd_weight", v(6, 4, 3), v(2, 4, 8), v(2, 5, 6)), 2, "dy has shape (2, 5, 6)"),
    (call("elementwise", v(4), v(4), variant="add"), 2, "y is required by add"),
    (call("elementwise", v(4), v(4), v(4), variant="exp"), 2, "y must be absent"),
    (call("elementwise", v(4), v(4), variant="exp", flags=4), 2, "y must be absent"),
    (call("elementwise", v(4), v(4), v(4), variant="add", flags=4), 2, "CK_Y_IS_ALPHA"),
    (call("elementwise", v(4), v(4), v(3), variant="add"), 2, "does not broadcast"),
    (
        call("elementwise", v(4, data=4096), v(4, data=4100), variant="exp"),
        0,
        "the very same view, or apart",
    ),
    (
        call("elementwise", v(4, data=4096), v(4), v(1, data=4096), variant="add"),
        0,
        "out overlaps y",
    ),
    (call("reduce", v(4), v(4, 5), variant="sum", axes=0b100), 1, "no axis 2"),
    (
        call("reduce", v(4), v(4, 0), variant="max", axes=0b10),
        1,
        "empty along axis 1, so it has no max",
    ),
    (call("reduce", v(), v(BIG // 2, 4), variant="sum", axes=0b11), 1, "length of a row passes"),
    (call("softmax", v(4, 5), v(4, 5), axis=-3), 1, "no axis -3"),
    (call("layernorm", v(4, 5), v(4, 5), epsilon=-1.0), -1, "epsilon is -1"),
    (call("normalize", v(4, 5), v(4, 5), v(4), v(5)), 3, "mean_square has shape (5,)"),
    (product(size=0), -1, "ck_call.size is 0"),
    (call("gemm", size=184), 0, "out is required"),
]
BAD_DTYPES = [
    (product(b=v(5, 6, dtype="fp16")), 2, "b has dtype fp16, but must be fp32 when a is fp32"),
    (product(out=v(4, 6, dtype="fp64")), 0, "out has dtype fp64, but must be fp32"),
    (product(out=i8(4, 6), a=i8(4, 5), b=i8(5, 6)), 0, "must be int32"),
    (product(a=v(4, 5, dtype="fp8"), b=v(5, 6, dtype="fp8")), 0, "must be fp16 or bf16"),
    (product(a=v(4, 5, dtype="int32")), 1, "only for results"),
    (product("gemm_quant"), 1, "must be int8"),
    (
        call("gemm_quant", i8(4, 6), i8(4, 5), i8(5, 6), v(6)),
        3,
        "bias has dtype fp32, but must be int32",
    ),
    (statistics(v(4, dtype="fp16")), 5, "must be fp32"),
    (call("layernorm", v(4, 5), v(4, 5), v(5, dtype="fp16")), 2, "gamma has dtype fp16"),
]
CASES = [
    *((Status.INVALID_ARGUMENT, *case) for case in BAD_ARGUMENTS),
    *((Status.INVALID_DTYPE, *case) for case in BAD_DTYPES),
    (Status.UNALIGNED, product(a=v(4, 5, data=4098)), 1, "not aligned to its 4-byte elements"),
]


@pytest.mark.parametrize(("status", "record", "slot", "text"), CASES, ids=[c[3] for c in CASES])
def test_a_broken_rule_is_named(bare, status, record, slot, text):
    with pytest.raises(Failure) as failure:
        bare.run(record)
    assert text in str(failure.value)
    assert (failure.value.status, failure.value.details.operand) == (status, slot)


def test_null_pointers_and_unknown_ops_are_errors(bare):
    record = product()
    record.op = 18
    for arguments in [("run", None), ("run", ctypes.byref(record)), ("packs", None, None)]:
        with pytest.raises(Failure) as failure:
            bare.invoke(*arguments)
        assert failure.value.status == Status.INVALID_ARGUMENT


def test_a_record_may_end_after_its_last_operand(runtime):
    record = product("gemm", v(6), size=184 + 3 * 152)
    assert runtime.choose(record).op == "gemm"


def test_a_longer_record_may_not_use_what_this_library_lacks(runtime):
    size = ctypes.sizeof(product())
    longer = ctypes.create_string_buffer(bytes(product(size=size + 8)), size + 8)
    runtime.result("choose", ctypes.c_void_p, longer)
    longer[size + 7] = 1
    with pytest.raises(Failure, match="sets fields"):
        runtime.result("choose", ctypes.c_void_p, longer)


def test_overlap_is_refused_exactly_when_numpy_finds_shared_memory(runtime):
    random = np.random.default_rng(1)
    memory = np.zeros((6, 8, 10), np.float32)

    def window():
        steps = random.choice([-2, -1, 1, 2], 3)
        part = memory[tuple(slice(None, None, step) for step in steps)]
        starts = [random.integers(length - 1) for length in part.shape]
        return part[tuple(slice(s, s + 2) for s in starts)].transpose(random.permutation(3))

    verdicts = []
    for _ in range(500):
        out, x = window(), window()
        try:
            runtime.run(call("reduce", out, x, variant="sum"))
            refused = False
        except Failure as failure:
            refused = "out overlaps x" in str(failure)
        assert refused == np.shares_memory(out, x)
        verdicts.append(refused)
    assert 20 < sum(verdicts) < 480


def test_halves_of_a_large_matrix_do_not_overlap(bare):
    halves = [v(10**6, 512, strides=(1024, 1), data=4096 + 2048 * i) for i in range(2)]
    with pytest.raises(Failure) as failure:
        bare.run(call("softmax", *halves))
    assert failure.value.status == Status.NO_PACK


CHANNELS_LAST = v(2, 4, 8, 8, strides=(256, 1, 32, 4))


@pytest.mark.parametrize(
    ("record", "result"),
    [
        (call("gemm", None, i8(4, 5), i8(5, 6)), ("int32", [4, 6], [6, 1])),
        (call("gemm", None, v(4, 5, dtype="fp8"), v(5, 6, dtype="fp8")), ("fp16", [4, 6], [6, 1])),
        (
            call("batched_gemm", None, v(3, 1, 4, 5), v(2, 5, 6)),
            ("fp32", [3, 2, 4, 6], [48, 24, 6, 1]),
        ),
        (
            call("conv_fwd", None, v(2, 4, 8, 8), v(6, 4, 3, 3)),
            ("fp32", [2, 6, 6, 6], [216, 36, 6, 1]),
        ),
        (
            call("conv_fwd", None, CHANNELS_LAST, v(3, 4, 3, 3)),
            ("fp32", [2, 3, 6, 6], [108, 1, 18, 3]),
        ),
        (
            call("elementwise", None, CHANNELS_LAST, v(8), variant="add"),
            ("fp32", [2, 4, 8, 8], [256, 1, 32, 4]),
        ),
        (
            call("reduce", None, v(2, 3, 4), variant="sum", axes=0b101, flags=2),
            ("fp32", [1, 3, 1], [3, 1, 1]),
        ),
    ],
)
def test_the_result_is_inferred_without_a_pack(bare, record, result):
    assert bare.infer(record) == result

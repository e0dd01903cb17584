"""Problems that cross the block boundaries of the CPU kernels, which small ones never reach."""

import itertools
from dataclasses import replace

import ck_kernels as ck
from buildcfg.verify import RAGGED, SCATTERED, Subject
from buildcfg.verify.calls import Call
from buildcfg.verify.library.kinds.conv.problems import POINTWISE, SAME, STEM, Window, convolution
from buildcfg.verify.library.kinds.gemm.problems import product
from buildcfg.verify.library.kinds.rows.problems import rows

STRIDED = Window((2, 3, 4), stride=(2, 2, 2), padding=(0, 1, 2))
SPARSE = Window((1, 2, 3), stride=(1, 3, 4), padding=(0, 3, 5), dilation=(1, 3, 2))

# Shapes and axes: along the rows and across them, each in one slice and in several.
REDUCTIONS = [
    ((300_001,), (0,)),
    ((150, 1100), (0,)),
    ((70, 3, 2000), (0, 2)),
    ((50_000, 3), (1,)),
    ((70_000, 3), (0,)),
    ((900, 300), (1,)),
    ((9000, 17), (0,)),
]


def instance(op, dtype, **fields):
    fields = {"dtypes": (dtype,), "tile": "wide" if "layout" in fields else "any", **fields}
    return next(
        Subject.of(each)
        for each in ck.instances(op, dtype, "cpu")
        if tuple(dict.fromkeys(each.dtypes)) == fields["dtypes"]
        and all(getattr(each, key) == value for key, value in fields.items() if key != "dtypes")
    )


def products():
    # (m, n, k): past a strip, a panel and a pass; past a task's rows; its columns; sliced along k.
    shapes = [(101, 83, 530), (1070, 35, 260), (7, 2100, 300), (9, 21, 8201), (205, 3, 70)]
    layouts = ("mk_kn", "mk_nk", "km_nk", "km_kn")
    for turn, dtype in enumerate(("fp32", "fp64", "fp16", "bf16", "int8")):
        for tile in ("wide", "flat", "dot"):
            for index, shape in enumerate(shapes if dtype == "fp32" else shapes[turn % 2 :: 3]):
                layout = layouts[(turn + index) % (3 if tile == "dot" else 4)]
                chosen = instance("gemm", dtype, layout=layout, tile=tile)
                yield chosen, product(chosen, *shape)
    # A layer's weights are read in place: past a vector, a strip, a panel and a task's rows.
    for dtype in ("fp32", "fp16", "bf16"):
        for layout, tile, *shape in [
            ("mk_nk", "dot", 1, 2203, 530),
            ("mk_nk", "dot", 3, 67, 75),
            ("mk_kn", "flat", 1, 2203, 530),
            ("mk_kn", "flat", 4, 67, 75),
            ("mk_nk", "wide", 139, 197, 530),
            ("mk_nk", "wide", 33, 67, 76),
        ]:
            chosen = instance("gemm", dtype, layout=layout, tile=tile)
            yield chosen, product(chosen, *shape)
    for layout, tile, *shape in [("mk_nk", "dot", 3, 2203, 533), ("mk_kn", "flat", 3, 2203, 75)]:
        chosen = instance("gemm", "int8", layout=layout, tile=tile)
        yield chosen, product(chosen, *shape)
    # Dot instructions take words, of which the last is not full. Either operand may be turned.
    for dtype, layout in itertools.product(("bf16", "int8"), layouts):
        chosen = instance("gemm", dtype, layout=layout)
        # The last has whole lines of the cache, which AMX reads in place.
        for shape in ((261, 69, 1031), (13, 199, 1101), (389, 40, 2304)):
            yield chosen, product(chosen, *shape)
    for dtype, layout in itertools.product(("fp32", "bf16", "int8"), layouts[:2]):
        chosen = instance("batched_gemm", dtype, layout=layout)
        for shape in ((3, 131, 48), (2203, 1, 75)):
            yield chosen, product(chosen, *shape, batch=(5,))
    for dtype in ("fp8", "bf8"):
        chosen = instance("gemm", dtype, layout="km_nk")
        yield chosen, product(chosen, *shapes[0])
    for op, dtype, epilogue in [
        ("gemm_multi_d", "fp32", "add_add_fastgelu"),
        ("gemm_multi_d", "int8", "bilinear"),
        ("batched_gemm_multi_d", "bf16", "bias_relu"),
        ("gemm_bias_add_reduce", "fp16", "add_add"),
        ("gemm_quant", "int8", "requantize"),
    ]:
        chosen = instance(op, dtype, layout="mk_nk", epilogue=epilogue)
        yield chosen, product(chosen, 20, 2100, 40, batch=(2,))
        yield chosen, product(chosen, 5, 6, 8300, RAGGED, SCATTERED, batch=(3,), variant=2)


def convolutions():
    for layout in ("channels_first", "channels_last"):
        for op in ("conv2d_fwd", "conv2d_bwd_data", "conv2d_bwd_weight"):
            for dtype, window, batch, size, c, k, groups in [
                ("fp32", SAME, 2, (1, 23, 27), 35, 37, 1),
                ("fp32", POINTWISE, 3, (1, 7, 7), 270, 101, 1),
                ("fp16", STRIDED, 2, (1, 9, 35), 20, 18, 2),
                ("fp64", SPARSE, 1, (1, 8, 19), 5, 9, 1),
                ("bf16", SAME, 5, (1, 41, 43), 1, 1, 3),
                ("fp32", SAME, 2, (1, 23, 27), 1, 1, 70),
                ("fp16", SPARSE, 2, (1, 8, 19), 1, 1, 19),
                ("fp32", STRIDED, 1, (1, 90, 171), 1, 1, 9),
                ("fp64", SAME, 1, (1, 3, 530), 1, 1, 131),
                ("bf16", STEM, 3, (1, 5, 10), 1, 1, 67),
                ("fp16", SAME, 50, (1, 7, 7), 1, 1, 12),
                ("fp32", STRIDED, 2, (1, 29, 33), 2, 2, 19),
                ("bf16", SAME, 1, (1, 60, 131), 4, 3, 5),
                ("fp32", STEM, 2, (1, 9, 21), 7, 35, 1),
                ("bf16", STEM, 2, (1, 2, 1), 3, 9, 1),
                ("bf16", SAME, 2, (1, 9, 35), 33, 37, 1),
                ("bf16", POINTWISE, 3, (1, 7, 11), 64, 32, 1),
                ("bf16", STRIDED, 1, (1, 9, 37), 5, 18, 2),
            ]:
                chosen = instance(op, dtype, layout=layout)
                yield chosen, convolution(chosen, window, batch, size, c, k, groups=groups)
        for tile in ("flat", "dot") if layout == "channels_last" else ("flat",):
            chosen = instance("conv2d_bwd_data", "int8", layout=layout, tile=tile)
            yield chosen, convolution(chosen, STRIDED, 2, (1, 20, 21), 3, 90)
        chosen = instance("conv3d_fwd", "fp32", layout=layout)
        for window in (STRIDED, SPARSE):
            yield chosen, convolution(chosen, window, 2, (5, 9, 11), 1, 1, groups=9)
            yield chosen, convolution(chosen, window, 1, (2, 4, 9), 4, 4, groups=9)
        chosen = instance("conv2d_fwd_quant", "int8", layout=layout)
        yield chosen, convolution(chosen, SAME, 2, (1, 9, 11), 35, 21)
        yield chosen, convolution(chosen, STRIDED, 2, (1, 9, 11), 1, 1, groups=21)
        for window in (STRIDED, POINTWISE):
            chosen = instance("conv3d_bwd_data", "fp32", layout=layout)
            yield chosen, convolution(chosen, window, 2, (5, 6, 7), 9, 30, variant=2)


def row_ops():
    for dtype in ("fp32", "bf16", "fp64"):
        for op in ("softmax", "layernorm", "normalize"):
            chosen = instance(op, dtype)
            for shape in ((2, 70_001), (3, 150, 131)):
                yield chosen, rows(chosen, shape)
        chosen = instance("softmax", dtype)
        yield chosen, rows(chosen, (33_000, 3), axes=(0,))
        yield chosen, rows(chosen, (2, 300, 77), axes=(1,))
        chosen = instance("reduce", dtype)
        for variant, (shape, axes) in enumerate(REDUCTIONS):
            yield chosen, rows(chosen, shape, axes=axes, variant=variant)
        chosen = instance("elementwise", dtype)
        for choice in range(15):
            problem = rows(chosen, (70, 2100) if choice < 2 else (3, 700))
            yield chosen, replace(problem, choice=choice, variant=choice % 2 * 4)


def attention():
    for dtype, mask in (("fp32", "causal"), ("bf16", "array")):
        chosen = instance("attention", dtype, axes={"head_dim": 64, "mask": mask})
        yield from ((chosen, problem) for problem in chosen.function("problems")(chosen, True))


def everything():
    return [Call(*pair) for pair in (*products(), *convolutions(), *row_ops(), *attention())]

"""Each bad argument gets an error that names it and the rule, and nothing is written."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from buildcfg.verify.calls import Tensor
from buildcfg.verify.guards import GuardedBuffer
from tests.ops.samples import integers

A, X, W = integers(8, 8), integers(2, 4, 5, 5), integers(6, 4, 3, 3)
DY, I8 = integers(2, 6, 3, 3), integers(8, 8, dtype=np.int8)
READ_ONLY = np.frombuffer(bytes(256), np.float32).reshape(8, 8)
HUGE = np.broadcast_to(np.float32(1), (2**31, 1))

# The function, its arguments, and a pattern for the message.
BAD_VALUES = [
    ("gemm", (A, A[:5]), {}, r"b has shape \(5, 8\), but must have 8 rows"),
    ("gemm", (A, A, A[:5].copy()), {}, r"out has shape \(5, 8\).*\(8, 8\)"),
    ("gemm", (A, A[0], A[:1].copy()), {}, r"out has shape \(1, 8\).*\(8,\)"),
    ("gemm", (A[0, 0], A), {}, r"a has shape \(\)"),
    (
        "gemm",
        (A, A, as_strided(A.copy(), strides=(16, 4))),
        {},
        "out has .* stride 4 .* minimum of 8",
    ),
    ("gemm", (A, A, as_strided(A.copy(), strides=(0, 4))), {}, "out has .* stride 0 .* minimum"),
    ("gemm", (A, A, READ_ONLY), {}, "out is read-only"),
    ("gemm", (A, A, A.astype(">f4")), {}, "out is read-only"),
    ("gemm", (HUGE, A[:1]), {}, "a has shape .* index limit"),
    ("gemm", (integers(*[1] * 9), A), {}, "a has 9 axes; the limit is 8"),
    ("batched_gemm", (integers(2, 8, 8), integers(3, 8, 8)), {}, "b has .* does not broadcast"),
    ("gemm_multi_d", (A, A, A[:3]), {}, "d0 has .* does not broadcast to"),
    ("gemm_multi_d", (A, A, A), {"epilogue": "add_add"}, "d1 is required"),
    ("gemm_multi_d", (A, A, A, A), {"epilogue": "bias"}, "d1 must be absent"),
    ("gemm_multi_d", (A, A, A), {"epilogue": "bias_rleu"}, 'did you mean "bias_relu"'),
    ("gemm_multi_d", (A, A, A), {"epilogue": "bias", "alpha": 2}, 'belong to .*"bilinear"'),
    ("gemm_reduce", (A, A), {"out": (None, None)}, "out has 2 items"),
    ("gemm_reduce", (A, A), {"out": (None, A[0, :3].copy(), None)}, r"mean has shape \(3,\)"),
    ("gemm_quant", (I8, I8, 1.0), {"zero_point": 300}, "zero_point is 300"),
    ("conv_fwd", (X, W[:, :3]), {}, "x has 4 channels, but must have 3"),
    ("conv_fwd", (X, W), {"groups": 4}, "groups = 4 does not divide"),
    ("conv_fwd", (X, W), {"stride": 0}, "stride is 0"),
    ("conv_fwd", (X, W), {"stride": 2**70}, "stride is .* past the limit"),
    ("conv_fwd", (X, W), {"padding": -1}, "padding is -1"),
    ("conv_fwd", (X, W), {"stride": (1, 1, 1)}, "stride has 3 values, and x has 2 spatial"),
    ("conv_fwd", (X, W), {"dilation": 3}, "below the 7 that the filter spans"),
    ("conv_fwd", (X, W, A[0]), {}, r"bias has shape \(8,\)"),
    ("conv_fwd", (A, A), {}, "x has shape .* 1 to 3 dimensions"),
    ("conv_fwd", (X, W), {"padding": "sane"}, 'one of same, valid; did you mean "same"'),
    ("conv_fwd", (X, W), {"padding": "same", "stride": (1, 2)}, "needs a stride of 1"),
    ("conv_fwd", (X[0, :3], W), {}, "x has 3 channels, but must have 4"),
    ("conv_bwd_data", (DY[0], W, X.shape), {}, "input_shape has 4 axes, but must have 3"),
    ("rmsnorm", (X, A[0]), {}, r"gamma has shape \(8,\)"),
    ("groupnorm", (X, 3), {}, "x has 4 channels, which groups = 3 does not divide"),
    ("groupnorm", (X, 0), {}, "groups is 0"),
    ("groupnorm", (A[0], 1), {}, "must have axes for batch and channels"),
    ("groupnorm", (X, 2, A[0]), {}, r"gamma has shape \(8,\), but must have shape \(4,\)"),
    ("batchnorm", (A, A[0], A[0, :1]), {}, r"variance has shape \(1,\)"),
    ("batchnorm", (A, A[0], A[0]), {"eps": -1}, "eps is -1"),
    ("batchnorm", (np.float64(A), A[0], A[0]), {}, "mean is fp32, but must be fp64"),
    ("max_pool", (X, 0), {}, "window is 0"),
    ("max_pool", (X, 3, 1, 2), {}, "padding is 2, but must be at most half the window of 3"),
    ("max_pool", (X, 3), {"dilation": 3}, "below the 7 that the window spans"),
    ("max_pool", (X, (2, 2), (1, 1, 1)), {}, "window has 2 values, and x has 3 spatial axes"),
    ("max_pool", (X[None], (2, 2)), {}, "window has 2 values, and x has 3 spatial axes"),
    ("max_pool", (X[:, :, :0], 2, 1, 1), {}, "is empty along axis 2"),
    ("max_pool", (A[0], 2), {}, "1 to 3 dimensions"),
    ("max_pool", (X, 1), {"indices": np.int64(X[0])}, "indices has shape"),
    ("avg_pool", (X, 2), {"divisor_override": 0}, "divisor_override must not be zero"),
    ("conv_bwd_data", (DY, W, (2, 4, 6, 5)), {}, r"dy has shape .*\(2, 6, 4, 3\)"),
    ("conv_bwd_data", (DY, W, (2, 3, 5, 5)), {}, ": input_shape has 3 channels, but must have 4"),
    ("conv_bwd_weight", (X, DY, (6, 3, 3, 3)), {}, r"x has 4 .*: weight_shape has shape \(6, 3,"),
    ("conv_bwd_data", (DY, W, (5, 5)), {}, "input_shape has 2 axes"),
    ("conv_bwd_data", (DY, W, (2, 4, -5, 5)), {}, "input_shape is .* negative"),
    ("conv_bwd_data", (DY, W, (2, 4, 6, 6)), {"out": X.copy()}, "out has shape"),
    ("elementwise", ("add", A), {}, "y is required"),
    ("elementwise", ("exp", A, A), {}, "y must be absent"),
    ("elementwise", ("mul", A, A), {}, "function is 'mul'; it must be one of add"),
    ("reduce", (A, "sum", 2), {}, "axis 2 is out of range"),
    ("reduce", (A, "sum", (1, -1)), {}, "names axis 1 twice"),
    ("reduce", (A[:0], "max", 0), {}, "x is empty along axis 0"),
    ("softmax", (A, -3), {}, "no axis -3"),
    ("layernorm", (A, A[0, :3], None), {}, "gamma has shape"),
    ("layernorm", (A, None, None, -1), {}, "eps"),
    ("normalize", (A, A[0, :3], A[0]), {}, "mean has shape"),
]

BAD_TYPES = [
    ("gemm", (A, np.float16(A)), {}, "b has dtype fp16.*fp32"),
    ("gemm", (A, A, np.float16(A)), {}, "out has dtype fp16"),
    ("gemm", (I8, I8, I8.copy()), {}, "out has dtype int8"),
    ("gemm", (A, A, A.copy()), {"out_dtype": "bf16"}, "out is fp32 and out_dtype is bf16"),
    ("gemm", (A, A), {"out_dtype": "fp61"}, "out_dtype is 'fp61'.*did you mean"),
    ("gemm", (np.int64(A), A), {}, "a has the data type int64"),
    ("gemm", (A, np.complex64(A)), {}, "b has the data type complex64"),
    ("gemm", (A.astype(ml_dtypes.float8_e4m3), A), {}, "a has the data type float8_e4m3,"),
    ("gemm", (A.tolist(), A), {}, "a is of type list"),
    ("gemm", (A, None), {}, "b is of type NoneType"),
    ("gemm", (np.ma.masked_array(A), A), {}, "a is a masked array"),
    ("gemm", (A, A), {"instance": ["x"]}, "instance is"),
    ("gemm_multi_d", (A, A, np.float64(A)), {}, "d0 has dtype fp64"),
    ("gemm_quant", (I8, I8, np.ones(8)), {}, "scale has dtype fp64"),
    ("gemm_quant", (I8, I8, None), {}, "scale is None"),
    ("conv_fwd", (X, W), {"stride": "same"}, "stride is 'same'; it must be an integer"),
    ("groupnorm", (A, 2, np.float16(A[0])), {}, "gamma has dtype fp16, but must be fp32"),
    ("max_pool", (X, 1), {"indices": np.int32(X)}, "indices has dtype int32, but must be int64"),
    ("convert", (A,), {"out_dtype": "int8"}, "out has dtype int8, but must be fp32 or"),
    ("conv_fwd", (X, W), {"stride": 1.0}, "stride is 1.0; it must be an integer"),
    ("conv_bwd_weight", (X, DY, 3), {}, "weight_shape is 3"),
    ("layernorm", (A, None, None, "1e-5"), {}, "eps is '1e-5'"),
]


def cases(rows):
    names = [f"{row[0]}-{index}" for index, row in enumerate(rows)]
    return pytest.mark.parametrize(("function", "arguments", "options", "message"), rows, ids=names)


@cases(BAD_VALUES)
def test_bad_values(ck, device, function, arguments, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        getattr(ck, function)(*arguments, **options, device=device)
    assert type(caught.value) is ck.ArgumentError


@cases(BAD_TYPES)
def test_bad_types(ck, device, function, arguments, options, message):
    with pytest.raises(TypeError, match=message) as caught:
        getattr(ck, function)(*arguments, **options, device=device)
    assert type(caught.value) is ck.DtypeError


def test_out_may_not_overlap_an_input(ck, device):
    a = GuardedBuffer("a", Tensor(A.dtype, (8, 8)), device, A)
    with pytest.raises(ck.ArgumentError, match="out overlaps a"):
        ck.gemm(a.array, a.array, a.array)
    assert_array_equal(a.read(), A)


def test_a_remembered_call_is_checked_again(ck):
    a, out = A.copy(), A.copy()
    for _ in range(2):
        ck.gemm(a, a, out)
    with pytest.raises(ck.ArgumentError, match="out overlaps a"):
        ck.gemm(a, a, a)
    out.flags.writeable = False
    with pytest.raises(ck.ArgumentError, match="out is read-only"):
        ck.gemm(a, a, out)


def test_the_other_fp8_encoding_is_refused(ck, device):
    fnuz = any(i.target.startswith("gfx942") for i in ck.instances("gemm", "fp8", device))
    a = A.astype(ml_dtypes.float8_e4m3fn if fnuz else ml_dtypes.float8_e4m3fnuz)
    with pytest.raises(ck.DtypeError, match=r"a has 8-bit floats in the .* encoding"):
        ck.gemm(a, a, device=device)


def test_a_pinned_instance_says_why_it_does_not_fit(ck, device):
    ck.gemm(A, A, device=device)
    other = next(i for i in ck.instances("gemm", "fp32", device) if i.layout == "km_nk")
    with pytest.raises(ck.UnsupportedError, match=f"{other.id} does not take .* layout"):
        ck.gemm(A, A, instance=other, device=device)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cpu:1", "hip:99999999", 0, ""])
def test_a_bad_device_name(ck, name):
    with pytest.raises(ck.ArgumentError, match=r'device is .*"hip:N"'):
        ck.gemm(A, A, device=name)


@pytest.mark.parametrize("name", ["cuda:4000", "hip:4000"])
def test_a_missing_device_is_no_reason_to_use_another(ck, name):
    with pytest.raises(ck.DeviceError):
        ck.gemm(A, A, device=name)


@pytest.mark.parametrize("number", [1, 1000, np.nan])
def test_a_number_beside_an_integer_array_does_not_hide_the_real_fault(ck, number):
    with pytest.raises(ck.NotBuiltError, match="elementwise for int8 is not possible"):
        ck.elementwise("add", I8, number)


@pytest.mark.parametrize("target", ["cpuu", "gfx110X-all", "gfx90a-xnack-on", "mi300", "", 0])
def test_a_word_that_names_no_target_is_not_just_absent(ck, target):
    with pytest.raises(ck.ArgumentError, match=r"target is .* such as"):
        ck.has("gemm", target=target)


def test_the_nearest_op_may_be_a_function(ck):
    with pytest.raises(ck.ArgumentError, match='did you mean "conv_bwd_data"'):
        ck.has("conv_bwd_dta")

"""NumPy and DLPack arrays, and the remembered calls of the fast path."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ck_kernels import _dispatch, _staging
from ck_kernels._arrays import dlpack
from ck_kernels._arrays.cupy_kind import CupyKind
from ck_kernels._arrays.numpy_kind import NumpyKind
from tests.loader.producers import OldProducer, Producer
from tests.ops.samples import REARRANGEMENTS, integers, unaligned

A, B = integers(6, 6), integers(6, 6, seed=1)


def test_a_repeated_call_takes_the_fast_path_with_its_own_arrays(ck):
    first = ck.gemm(A, B)
    with mock.patch.object(_dispatch, "Call", side_effect=AssertionError("the slow path ran")):
        second = ck.gemm(B, A)
    assert_array_equal(first, A @ B)
    assert_array_equal(second, B @ A)


def test_calls_that_differ_in_one_way_are_not_confused(ck):
    variants = [A, A.T, A[::-1], A.astype(">f4"), unaligned(A), np.broadcast_to(A[0], (6, 6))]
    for a in variants * 2:
        assert_array_equal(ck.gemm(a, B), a @ B)


def test_remembered_calls_are_bounded_and_hold_no_array(ck, monkeypatch):
    monkeypatch.setattr(_dispatch, "_MAX_PLANS", 4)
    for rows in range(1, 10):
        a = integers(rows, 13)
        result = ck.gemm(a, a.T)
        assert len(_dispatch._plans) <= 4
    references = weakref.ref(a), weakref.ref(result)
    del a, result
    assert [reference() for reference in references] == [None, None]


def test_threads_share_a_remembered_call(ck):
    def work(seed):
        a = integers(40, 40, seed=seed)
        return all(np.array_equal(ck.gemm(a, a), a @ a) for _ in range(50))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))


@pytest.mark.parametrize("wrap", [np.asarray, Producer, OldProducer])
@pytest.mark.parametrize("how", ["transposed", "negative", "sliced"])
def test_aligned_arrays_are_not_copied(ck, wrap, how):
    a, out = REARRANGEMENTS[how](A), REARRANGEMENTS[how](np.zeros_like(A))
    with mock.patch.object(_staging, "allocate", side_effect=AssertionError("a copy was made")):
        ck.gemm(wrap(a), B, wrap(out))
    assert_array_equal(out, A @ B)


def test_an_unknown_library_gets_a_dlpack_array_that_outlives_the_call(ck):
    result = ck.gemm(Producer(A), Producer(B))
    assert result.shape == (6, 6)
    memory, shared = weakref.ref(result._view.owner), np.from_dlpack(result)
    del result
    gc.collect()
    assert_array_equal(shared, A @ B, strict=True)
    assert memory() is not None
    del shared
    assert memory() is None


def test_the_result_goes_through_the_librarys_from_dlpack(ck):
    class Standard(Producer):
        def __array_namespace__(self):
            return np

    assert_array_equal(ck.gemm(Standard(A), B), A @ B, strict=True)
    assert_array_equal(ck.elementwise("add", Standard(A), 2), A + 2, strict=True)
    assert_array_equal(ck.reduce(Standard(A), "sum", -1), A.sum(-1), strict=True)
    assert ck.softmax(Standard(A[:0])).shape == (0, 6)


def test_a_dlpack_input_is_released(ck):
    a = A.copy()
    reference = weakref.ref(a)
    ck.gemm(Producer(a), B)
    del a
    assert reference() is None


def test_bad_dlpack_arrays(ck):
    class OnVulkan(Producer):
        def __dlpack_device__(self):
            return 7, 0

    with pytest.raises(ck.ArgumentError, match="out is read-only"):
        ck.gemm(A, B, Producer(np.broadcast_to(A.copy(), A.shape)))
    with pytest.raises(ck.DtypeError, match="b has the data type uint8"):
        ck.gemm(A, Producer(np.uint8(abs(B))))
    with pytest.raises(ck.ArgumentError, match="b cannot be shared through DLPack"):
        ck.gemm(A, Producer(B.astype(">f4")))
    with pytest.raises(ck.ArgumentError, match="a is on a device of DLPack type 7"):
        ck.gemm(OnVulkan(A), B)


@pytest.mark.parametrize(
    ("device", "stream", "passed"),
    [((1, 0), 0, None), ((3, 0), 5, None), ((2, 1), 0, 1), ((10, 0), 0, 0), ((2, 0), 4096, 4096)],
)
def test_a_producer_is_told_the_stream_in_dlpacks_terms(device, stream, passed):
    export = mock.Mock(return_value=A.__dlpack__())
    producer = mock.Mock(__dlpack_device__=lambda: device, __dlpack__=export)
    dlpack.view_of(producer, "a", stream)
    assert export.call_args.kwargs["stream"] == passed


def test_operands_on_two_devices_are_refused(ck):
    class OnCuda(Producer):
        ndim = 2

        def __dlpack_device__(self):
            return 2, 1

    with pytest.raises(ck.ArgumentError, match="b is on cuda:1 and a is on cpu"):
        ck.gemm(A, OnCuda(B))
    with pytest.raises(ck.ArgumentError, match="a is on cuda:1, and device='cpu' copies only host"):
        ck.gemm(OnCuda(A), B, device="cpu")


def test_no_numpy_array_has_the_signature_of_a_cupy_array():
    host = np.frombuffer(bytes(17), np.float32, offset=1)  # its flags are a small number
    memory = SimpleNamespace(device_id=host.flags.num)
    gpu = SimpleNamespace(shape=host.shape, strides=host.strides, dtype=host.dtype, data=memory)
    assert CupyKind.key(None, (), [gpu]) != NumpyKind().key((), [host])


def test_the_first_example_of_the_manual(ck):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    names = {}
    exec(manual.split("```python\n")[1].split("```")[0], names)
    assert_array_equal(names["p"], np.full((256, 128), 1 / 128, np.float16), strict=True)

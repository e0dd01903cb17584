"""A call that a thread has made before is not checked again, and must act as if it were."""

import ctypes

import numpy as np
import pytest

from tests.runtime.instances import ANY, FAST, gemm
from tests.runtime.interface import HIP, Status, call, request
from tests.runtime.test_packs import failure_of
from tests.runtime.test_tuning import HEAD, line

NAMES = ("out", "a", "b", "d0", "d1")
RECORDS = {
    "numbered": lambda *arrays: call("gemm_add_add_layernorm", *arrays, epsilon=1e-5),
    "named": lambda *arrays: request(
        "gemm_add_add_layernorm", **dict(zip(NAMES, arrays, strict=True))
    ),
}


@pytest.mark.parametrize("record", RECORDS.values(), ids=RECORDS)
def test_each_repeat_reads_and_writes_its_own_arrays(runtime, record):
    random, made = np.random.default_rng(0), []
    # The long call between the others moves the thread's scratch memory.
    for m in (3, 3, 3, 5000, 3, 3):
        arrays = [random.normal(size=shape).astype("f") for shape in [(m, 8), (m, 4), (4, 8), 8, 8]]
        runtime.run(record(*arrays))
        made.append(arrays)
    for out, a, b, d0, d1 in made:
        c = a @ b + d0 + d1
        expected = (c - c.mean(1, keepdims=True)) / np.sqrt(c.var(1, keepdims=True) + 1e-5)
        np.testing.assert_allclose(out, expected, atol=1e-4)


def test_a_record_that_is_changed_in_place_is_another_call(runtime):
    x, out = np.float32([[1, 2], [3, 8]]), np.zeros((2, 2), "f")
    word = ctypes.create_string_buffer(b"add", 16)
    record = request("elementwise", out=out, x=x, function="add", y=2)
    record.parameters[0].word = ctypes.cast(word, ctypes.c_char_p)
    for function, y in [("add", 2), ("add", 5), ("multiply", 5), ("add", 2), ("multiply", 5)]:
        word.value, record.parameters[1].numbers[0] = function.encode(), y
        runtime.run(record)
        assert (out == getattr(np, function)(x, y)).all()
    record.operands[1].tensor.strides[:2] = 1, 2
    runtime.run(record)
    assert (out == x.T * 5).all()


def test_more_calls_than_are_remembered(runtime):
    x, out = np.arange(600, dtype="f"), np.zeros((), "f")
    for length in [*range(600), *range(600)]:
        runtime.run(request("reduce", out=out, x=x[:length]))
        assert out == length * (length - 1) // 2


def test_addresses_are_checked_each_time(bare, gpu):
    record = gemm(gpu.device)
    out, a = record.operands[0], record.operands[1]
    usual = out.data
    bare.run(record)
    for address, status, text in [
        (a.data + 64, Status.INVALID_ARGUMENT, "overlaps a"),
        (None, Status.INVALID_ARGUMENT, "null pointer"),
        (usual + 1, Status.UNALIGNED, "not aligned"),
    ]:
        out.data = address
        failure = failure_of(bare.run, record)
        assert (failure.status, text in str(failure)) == (status, True)
    out.data, record.stream = usual, 9
    bare.run(record)
    a.data += 2
    bare.run(record)
    assert gpu.take_log()[1:] == [
        "launch ck_fast device=1 stream=0",
        "launch ck_fast device=1 stream=9",
        "launch ck_any device=1 stream=9",
    ]


def test_a_new_pack_tuning_file_or_pin_is_obeyed(bare, write_pack, mock_driver, tmp_path):
    driver = mock_driver("gfx900")
    write_pack("gfx900", ANY)

    def launched(**fields):
        bare.run(gemm(HIP, **fields))
        return driver.take_log()[-1].split()[1]

    assert [launched(), launched()] == ["ck_any"] * 2
    bare.invoke("add_packs", bytes(write_pack("gfx900", FAST, folder=tmp_path / "later")))
    assert [launched(), launched(instance="any"), launched()] == ["ck_fast", "ck_any", "ck_fast"]
    (tmp_path / "tuning.txt").write_text(HEAD + line("any"))
    bare.invoke("set_tuning_file", bytes(tmp_path / "tuning.txt"))
    assert launched() == "ck_any"

"""What the tests run in a process of its own. Each function prints its answer."""

import contextlib
import hashlib
import os
import resource
import signal
import threading
from pathlib import Path

import ml_dtypes
import numpy as np

import ck_kernels as ck
from buildcfg.verify.trials import check_call, random_inputs, run_guarded
from tests.cpu import workload


def describe():
    try:
        cpu = ck.devices()[0]
        print(cpu.compute_units, cpu.name)
    except ck.Error as error:
        print(error)


def describe_on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    describe()


def check_workload():
    for call in workload.everything():
        try:
            assert check_call(call, "cpu")
        except AssertionError as error:
            raise AssertionError(f"{call.subject.id}: {call}: {error}") from None
    check_conversions()
    describe()


def check_conversions():
    """Every code of each narrow type, through the inner loops' own conversions."""
    for dtype in (np.float16, ml_dtypes.bfloat16):
        codes = np.arange(2**16, dtype=np.uint16).view(dtype).reshape(256, 256)
        for x in (codes, codes.T, codes[:, ::2], codes[:, ::3], codes[:, :5]):
            other = np.roll(codes, 7, 1)[:, : x.shape[1]].copy()
            with np.errstate(all="ignore"):
                expected = (x.astype(np.float32) * other.astype(np.float32)).astype(dtype)
                result = ck.elementwise("multiply", x, other, out=np.empty_like(other))
                np.testing.assert_array_equal(np.float32(result), np.float32(expected))
    for dtype in (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.int8):
        codes = np.arange(256, dtype=np.uint8).view(dtype).reshape(1, 256)
        np.testing.assert_array_equal(ck.gemm(np.ones((1, 1), dtype), codes), np.float32(codes))


def hash_workload():
    for call in workload.everything():
        results = run_guarded(call, random_inputs(call), "cpu").values()
        digest = hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest()
        print(call.subject.id, call, digest)


def _pool_threads():
    names = (path.read_text() for path in Path("/proc/self/task").glob("*/comm"))
    return sum(name == "ck-kernels\n" for name in names)


def _multiply(seed, size=200):
    """Small whole numbers make the product exact."""
    a, b = np.random.default_rng(seed).integers(-4, 5, (2, size, size)).astype(np.float32)
    return np.array_equal(ck.gemm(a, b), a @ b)


def count_threads():
    assert _multiply(0, size=8)
    print(_pool_threads(), end=" ")
    assert _multiply(0)
    print(_pool_threads())


def call_concurrently():
    right = []

    def work(seed):
        right.extend([_multiply(seed + turn) for turn in range(10)])

    callers = [threading.Thread(target=work, args=(100 * index,)) for index in range(4)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    print(sum(right), _pool_threads())


def fork_while_busy():
    """Prints each child's number of pool threads."""
    stop = threading.Event()
    ones = np.ones((200, 200), np.float32)

    def keep_busy():
        while not stop.is_set():
            ck.gemm(ones, ones)

    assert _multiply(0)
    busy = threading.Thread(target=keep_busy)
    busy.start()
    for seed in range(5):
        if not (child := os.fork()):
            status = 99
            with contextlib.suppress(BaseException):
                signal.alarm(60)
                status = _pool_threads() if _multiply(seed) else 98
            os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end=" ")
    stop.set()
    busy.join()


def fork_while_loading():
    """The softmax unit is a pipe here, so its first call stays in the loader."""
    unit = Path(os.environ["CK_KERNELS_ROOT"], "packs/cpu/softmax_fp32.so")
    unit.unlink()
    os.mkfifo(unit)
    threading.Thread(target=ck.softmax, args=(np.float32([1]),), daemon=True).start()
    with unit.open("wb"):  # opens once the loader has
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(0 if _multiply(0, size=8) else 98)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        os._exit(0)


def run_out_of_memory():
    """Takes all memory before a call that needs megabytes, and then gives it back."""
    a, out = np.ones((1000, 1000), np.float32), np.empty((1000, 1000), np.float32)
    assert _multiply(0, size=8)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**19, limits[1]))
    hoard = []
    with contextlib.suppress(MemoryError):
        while True:
            hoard.append(bytes(2**20))
    try:
        ck.gemm(a, a, out=out)
    except ck.Error as error:
        print(error, end="; ")
    resource.setrlimit(resource.RLIMIT_AS, limits)
    print(np.unique(ck.gemm(a, a, out=out)))

"""What the tests do in a process that has the real HIP library, over the stand-in driver."""

import ctypes
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int32, c_size_t, c_void_p
from pathlib import Path

from tests.runtime.forking import in_forked_child
from tests.runtime.interface import HIP, Failure, Runtime, call, view

M, N, K = 256, 384, 64


def open_runtime():
    return Runtime(Path(os.environ["CK_KERNELS_ROOT"], "lib", "libck_kernels.so.1"))


def open_hip():
    """As PyTorch would."""
    return ctypes.CDLL(os.environ["CK_HIP_LIBRARY"], ctypes.RTLD_GLOBAL)


def product(runtime, device, op="gemm", **fields):
    def operand(*shape, dtype="fp16", **layout):
        data = runtime.result("allocate", c_void_p, device, c_size_t(4 * M * N)).value
        return view(*shape, dtype=dtype, device=device, data=data, **layout)

    operands = [operand(M, N), operand(M, K), operand(K, N, strides=(1, K))]
    if op == "gemm_reduce":
        operands += [None, None, operand(M, dtype="fp32"), operand(M, dtype="fp32")]
    return call(op, *operands, **fields)


def dispatches():
    lines = Path(os.environ["KFD_DISPATCHES"]).read_text().splitlines()
    return [json.loads(line) for line in lines]


def launch_on_each_device():
    runtime, reports = open_runtime(), []
    for device in range(HIP, HIP + runtime.result("device_count", c_int32, 1).value):
        stream = runtime.result("stream_create", c_void_p, device)
        record = product(runtime, device, stream=stream.value)
        addresses = [operand.data for operand in record.operands[:3]]
        report = vars(runtime.device(device)) | {"addresses": addresses}
        report["owner"] = runtime.result("pointer_device", c_int32, 1, c_void_p(addresses[0])).value
        try:
            runtime.run(record)
            runtime.invoke("stream_wait", device, None, stream)
            runtime.invoke("synchronize", device, stream)
            report |= {"instance": runtime.choose(record).id, "dispatch": dispatches()[-1]}
        except Failure as failure:
            report["failure"] = str(failure)
        reports.append(report)
    version = c_int32()
    open_hip().hipRuntimeGetVersion(byref(version))
    return version.value, reports


def first_workspace_during_a_capture():
    """HIP's answers when the capture ends, after a call of ours and after a plain hipMalloc."""
    runtime, hip = open_runtime(), open_hip()
    captured, other = (runtime.result("stream_create", c_void_p, HIP) for _ in range(2))
    record = product(runtime, HIP, "gemm_reduce", stream=other.value)

    def ours():
        runtime.run(record)
        runtime.invoke("synchronize", HIP, other)
        return 0

    def capture_beside(work):
        assert hip.hipStreamBeginCapture(captured, 0) == 0  # hipStreamCaptureModeGlobal
        with ThreadPoolExecutor(1) as pool:
            status = pool.submit(work).result()
        return status, hip.hipStreamEndCapture(captured, byref(c_void_p()))

    return capture_beside(ours), capture_beside(lambda: hip.hipMalloc(byref(c_void_p()), 4))


def multiply():
    runtime = open_runtime()
    runtime.run(product(runtime, HIP))
    runtime.invoke("synchronize", HIP, None)


def fork_after_our_call():
    multiply()
    return in_forked_child(multiply)


def fork_after_another_library_started_hip():
    assert open_hip().hipInit(0) == 0
    return in_forked_child(multiply)


def fork_before_hip_starts():
    hip = open_hip()
    open_runtime()
    return in_forked_child(lambda: hip.hipInit(0) or multiply())


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))

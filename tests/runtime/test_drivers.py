"""What the runtime asks of HIP and CUDA, seen through mock drivers."""

import ctypes
import itertools
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int32, c_size_t, c_void_p

import pytest

from tests.runtime.instances import ANY, COMPOSED, FAST, composed, gemm, product
from tests.runtime.interface import CUDA, HIP, Failure, Runtime, Status
from tests.runtime.programs import NATIVE, client_flags, compile_cpp, run


def assert_restored(gpu):
    assert gpu.library.mock_current_device() <= 0
    assert gpu.variable("workspaces").value == gpu.variable("events").value == 0


def test_a_device_describes_itself(bare, gpu):
    assert bare.result("device_count", c_int32, gpu.device >> 16).value == 2
    info = bare.device(gpu.device)
    assert (info.name, info.architecture, info.label[-2:]) == ("Mock GPU", gpu.target, ":1")
    assert (info.compute_units, info.memory_bytes) == (60, 1 << 34)
    with pytest.raises(Failure, match="the driver finds 2 device"):
        bare.device(gpu.device + 1)


def test_a_unit_is_loaded_at_its_first_launch_on_each_device(bare, gpu):
    bare.choose(gemm(gpu.device))
    bare.run(gemm(gpu.device, m=0))
    assert gpu.take_log() == []
    for record in (gemm(gpu.device, stream=7), gemm(gpu.device, k=63), gemm(gpu.first)):
        bare.run(record)
    assert gpu.take_log() == [
        f"load image-of-{gpu.target} device=1",
        "launch ck_fast device=1 stream=7",
        "launch ck_any device=1 stream=0",
        f"load image-of-{gpu.target} device=0",
        "launch ck_fast device=0 stream=0",
    ]
    assert_restored(gpu)


@pytest.mark.parametrize(
    ("compiled_for", "driver", "overlapping"), [(90, 12030, 1), (90, 12020, 0), (89, 13000, 0)]
)
def test_only_a_kernel_that_waits_itself_overlaps_the_one_before(
    bare, write_pack, mock_driver, compiled_for, driver, overlapping
):
    write_pack("sm_90", ANY)
    gpu = mock_driver("sm_90")
    gpu.variable("compiled_for").value, gpu.variable("version").value = compiled_for, driver
    bare.run(gemm(CUDA, stream=7))
    assert gpu.take_log()[1:] == ["launch ck_any device=0 stream=7"]
    assert gpu.variable("overlapping_launches").value == overlapping


def test_threads_that_start_together_load_once(bare, gpu):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(bare.run, [gemm(gpu.device)] * 64))
    log = gpu.take_log()
    assert [line.split()[0] for line in log] == ["load"] + ["launch"] * 64


def test_workspace_is_taken_and_freed_in_the_order_of_the_stream(bare, gpu):
    if gpu.first == HIP:
        gpu.variable("capturing").value = 1
    bare.run(composed(gpu.device, stream=7))
    _, *log = gpu.take_log()
    assert all(line.endswith("stream=7") for line in log)
    assert log[0].startswith("allocate")
    assert log[-2:] == ["launch ck_normalize device=1 stream=7", "free stream=7"]
    assert_restored(gpu)


def test_hip_keeps_workspace_for_each_stream_outside_a_capture(bare, write_pack, mock_driver):
    write_pack("gfx900", ANY | FAST | COMPOSED)
    driver = mock_driver("gfx900", "gfx900")

    def allocations(record):
        bare.run(record)
        return [line for line in driver.take_log() if not line.startswith(("load", "launch"))]

    # The statistics and their partial sums are in use at once, so they must not share a block.
    assert allocations(composed(HIP, stream=7)) == ["keep 1 MB device=0"] * 2
    assert allocations(composed(HIP, stream=7)) == []
    assert allocations(composed(HIP, stream=8)) == ["keep 1 MB device=0"] * 2
    assert allocations(composed(HIP + 1, stream=7)) == ["keep 1 MB device=1"] * 2
    assert allocations(composed(HIP, stream=7, m=200_000))[0] == "keep 2 MB device=0"
    assert allocations(composed(HIP, stream=7, m=250_000)) == []

    per_thread = composed(HIP, stream=2)  # hipStreamPerThread
    assert allocations(per_thread) != []
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(allocations, per_thread).result() != []
    assert allocations(per_thread) == []


def use_memory_and_streams(runtime, device):
    stream = runtime.result("stream_create", c_void_p, device)
    memory = runtime.result("allocate", c_void_p, device, c_size_t(4))
    back = ctypes.create_string_buffer(4)
    runtime.invoke("copy", device, memory, b"data", c_size_t(4), stream)
    runtime.invoke("stream_wait", device, None, stream)
    runtime.invoke("copy", device, back, memory, c_size_t(4), None)
    owners = [runtime.result("pointer_device", c_int32, device >> 16, at) for at in (memory, back)]
    runtime.invoke("free", device, memory)
    runtime.invoke("stream_destroy", device, stream)
    return back.raw, [owner.value for owner in owners]


def test_memory_and_streams(bare, gpu):
    assert use_memory_and_streams(bare, gpu.device) == (b"data", [gpu.device, 0])
    assert gpu.take_log() == [
        "copy stream=70",
        "synchronize stream=70",
        "record stream=70",
        "wait stream=0",
        "copy stream=0",
        "synchronize stream=0",
        "destroy stream=70",
    ]
    assert_restored(gpu)


def test_every_failure_of_the_driver_is_reported_and_none_lasts(root, gpu):
    def work(runtime):
        runtime.run(composed(gpu.first))
        use_memory_and_streams(runtime, gpu.first)

    for nth in itertools.count(1):
        copy = shutil.copy(root / "lib" / "libck_kernels.so.1", root / "lib" / f"copy{nth}.so")
        runtime, calls = Runtime(copy), gpu.variable("calls").value
        gpu.fail_call(nth, 999)
        try:
            work(runtime)
        except Failure as failure:
            assert failure.status in (Status.DRIVER_ERROR, Status.NO_DEVICE)
            assert "mockError" in str(failure)
        else:
            assert gpu.variable("calls").value - calls == nth - 1 > 20
            break
        assert_restored(gpu)
        assert gpu.first == CUDA or gpu.variable("last_error").value == 0
        work(runtime)


def test_a_full_device_is_out_of_memory(bare, gpu):
    bare.run(gemm(gpu.first))
    gpu.fail_call(2 if gpu.first == HIP else 3, 2)
    with pytest.raises(Failure, match=r"alloc|Alloc") as failure:
        bare.result("allocate", c_void_p, gpu.first, c_size_t(1))
    assert failure.value.status == Status.OUT_OF_MEMORY


def test_tensor_maps_and_large_shared_memory_reach_the_kernel(bare, write_pack, mock_driver):
    driver = mock_driver("sm_90")
    tile = {"threads": 384, "tile_m": 128, "tile_n": 256, "k_bytes": 128, "stages": 4}
    write_pack("sm_90a", {"wgmma": product(family="wgmma", vector_bytes=16, **tile)})
    bare.run(gemm(CUDA))
    assert driver.take_log()[1:] == [
        "encode 64x128",
        "encode 256x64",
        "launch ck_wgmma device=0 stream=0",
    ]


@pytest.mark.parametrize(("platform", "name"), [(1, "hip"), (2, "cuda")])
def test_the_reason_for_no_device_is_given(bare, root, mock_driver, monkeypatch, platform, name):
    def reason():
        with pytest.raises(Failure) as failure:
            bare.result("device_count", c_int32, platform)
        assert failure.value.status == Status.NO_DEVICE
        return str(failure.value)

    assert f"CK_{name.upper()}_LIBRARY names a library that does not open" in reason()
    monkeypatch.setenv(f"CK_{name.upper()}_LIBRARY", str(root / "lib" / "libck_kernels.so.1"))
    assert "or later" in reason()
    mock_driver(platform=name)
    assert "finds no" in reason()


def test_a_copy_of_hip_that_is_loaded_already_is_used(root, mock_libraries, tmp_path):
    bundled = shutil.copy(mock_libraries / "hip.so", tmp_path / "libamdhip64-1a2b.so.6")
    program = f"""
import ctypes
ctypes.CDLL({str(bundled)!r}).mock_add_device(b"gfx900")
count = ctypes.c_int()
ctypes.CDLL({str(root / "lib" / "libck_kernels.so.1")!r}).ck_device_count(1, ctypes.byref(count))
print(count.value)
"""
    assert run(sys.executable, "-c", program, CK_HIP_LIBRARY="").stdout == "1\n"


def test_a_warm_call_allocates_nothing(cpu_root, write_pack, mock_driver, tmp_path):
    program = tmp_path / "count"
    compile_cpp(NATIVE / "count_allocations.cpp", *client_flags(cpu_root), "-o", program)
    (tmp_path / "tuning").write_text("tuning format=1\n")
    settings = {"CK_TRACE": tmp_path / "trace", "CK_TUNING_FILE": tmp_path / "tuning"}
    for device, target in [(0, ""), (HIP, "gfx900"), (CUDA, "sm_80")]:
        if target:
            mock_driver(target)
            settings["CK_PACK_PATH"] = write_pack(target, ANY | FAST)
        cold, warm = map(int, run(program, device, MOCK_DEVICE=target, **settings).stdout.split())
        assert cold > 0 == warm

"""Forks, captures in other threads, old drivers and devices that lack a feature."""

import ctypes
import re
import shutil
from ctypes import c_int32, c_size_t, c_void_p

import pytest

from buildcfg.build.indexes import seal_index
from buildcfg.build.toolchain.gpu import find_toolchain
from buildcfg.inputs.targets import TARGETS
from tests.loader import installs
from tests.runtime.forking import in_forked_child
from tests.runtime.instances import ANY, COMPOSED, FAST, composed, gemm
from tests.runtime.interface import CUDA, HIP, Failure, Status, call, view
from tests.runtime.programs import run

# The children take no lock that another thread of pytest could hold.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

SPAWN = 'with the start method "spawn"'


def test_a_forked_child_is_refused_before_it_reaches_the_driver(bare, gpu):
    bare.run(gemm(gpu.device))
    uses = [
        lambda: bare.run(gemm(gpu.device)),
        lambda: bare.device(gpu.first),
        lambda: bare.result("allocate", c_void_p, gpu.device, c_size_t(4)),
        lambda: bare.result("pointer_device", c_int32, gpu.device >> 16, c_void_p(256)),
        lambda: bare.invoke("synchronize", gpu.device, None),
    ]
    for use in uses:
        assert SPAWN in in_forked_child(use)
    assert SPAWN in in_forked_child(lambda: in_forked_child(uses[0]))
    bare.run(gemm(gpu.device))


def test_a_forked_child_keeps_the_cpu(runtime, mock_driver):
    mock_driver("sm_80")
    runtime.device(CUDA)
    record = call("gemm", view(2, 2), view(2, 2), view(2, 2))
    assert in_forked_child(lambda: runtime.choose(record).target) == "cpu"


def test_a_child_may_be_the_first_to_use_a_driver(bare, gpu):
    assert in_forked_child(lambda: bare.run(gemm(gpu.device))) == "None"


def test_a_driver_that_did_not_start_does_not_count_as_used(bare, mock_driver):
    driver = mock_driver(platform="hip")
    with pytest.raises(Failure, match="finds no"):
        bare.device(HIP)
    driver.library.mock_add_device(b"gfx900")
    assert in_forked_child(lambda: bare.device(HIP).architecture) == "gfx900"


def test_a_child_is_refused_when_another_library_started_cuda(bare, mock_driver):
    assert mock_driver("sm_80").library.cuInit(0) == 0
    assert SPAWN in in_forked_child(lambda: bare.run(gemm(CUDA)))


def test_nothing_destroys_the_capture_of_another_thread(bare, gpu):
    capture = gpu.variable("other_capture")
    capture.value = 1
    bare.run(composed(gpu.device, stream=7))
    bare.invoke("free", gpu.device, bare.result("allocate", c_void_p, gpu.device, c_size_t(4)))
    bare.invoke("synchronize", gpu.device, c_void_p(7))
    assert capture.value == 1
    assert gpu.library.mock_capture_mode() == 0
    if gpu.first == HIP:  # the mock does notice
        assert gpu.library.hipMalloc(ctypes.byref(c_void_p()), c_size_t(4)) == 900
        assert capture.value == 0


def test_a_device_without_memory_pools_keeps_blocks(bare, write_pack, mock_driver):
    write_pack("sm_80", ANY | FAST | COMPOSED)
    driver = mock_driver("sm_80")
    driver.variable("has_pools").value = 0

    def allocations(**fields):
        bare.run(composed(CUDA, m=200_000, **fields))
        log = driver.take_log()
        assert any(line.startswith("launch ck_normalize") for line in log)
        return [line.split()[0] for line in log if not line.startswith(("load", "launch"))]

    assert allocations(stream=7) == ["keep"] * 2
    assert allocations(stream=7) == []
    assert allocations(stream=8) == ["keep"] * 2
    # A graph may be replayed beside the stream's later work, so it shares no block.
    driver.variable("capturing").value = 1
    assert allocations(stream=9) == allocations(stream=9) == allocations(stream=7) == ["keep"] * 2
    driver.variable("capturing").value = 0
    assert allocations(stream=9) == ["keep"] * 2


def test_an_index_records_the_cuda_of_its_cubins(tmp_path):
    ptxas = find_toolchain([TARGETS["sm_80"]]).ptxas
    source, cubin = tmp_path / "a.ptx", tmp_path / "a.cubin"
    source.write_text(".version 8.4\n.target sm_80\n.address_size 64\n.visible .entry a() {ret;}\n")
    run(*ptxas.command, "-arch", "sm_80", source, "-o", cubin)
    draft = "pack format=1\ntarget name=sm_80\nunit id=a file=a.cubin bytes=0 crc32=00000000\n"
    index = seal_index(draft, lambda _: cubin.read_bytes())
    assert f"\ntarget name=sm_80 cuda={re.search('[0-9]+', ptxas.version)[0]}\n" in index


@pytest.mark.parametrize(
    ("driver", "usable"),
    [
        (12000, ["sm_80"]),
        (12090, ["sm_80"]),
        (13000, ["sm_86", "sm_80"]),
        (14010, ["sm_86", "sm_80"]),
    ],
)
def test_a_pack_needs_a_driver_of_its_cuda(bare, write_pack, mock_driver, driver, usable):
    write_pack("sm_86", ANY, cuda=13)
    write_pack("sm_80", ANY, cuda=12, runs_on="sm_80,sm_86")
    mock_driver("sm_86").variable("version").value = driver
    assert [pack.target for pack in bare.packs(CUDA)] == usable


def test_an_old_driver_is_named_with_what_to_do(tmp_path, cpu_root, mock_libraries, monkeypatch):
    installs.install(tmp_path, cpu_root, gpu_targets="sm_80", dtypes="fp32", ops="softmax")
    index = tmp_path / "ck_kernels" / "packs" / "sm_80" / "index.txt"
    index.write_text(index.read_text().replace("\ntarget ", "\ntarget cuda=13 "))
    monkeypatch.setenv("CK_CUDA_LIBRARY", shutil.copy(mock_libraries / "cuda.so", str(tmp_path)))
    monkeypatch.setenv("MOCK_DEVICE", "sm_80")
    program = """
        import ctypes, os
        driver = ctypes.CDLL(os.environ["CK_CUDA_LIBRARY"])
        ctypes.c_int.in_dll(driver, "mock_version").value = 12040
        print(ck.devices()[1].targets)
        try:
            ck.softmax(np.ones(4, np.float32), device="cuda:0")
        except ck.PackError as error:
            print(error)
    """
    targets, message = installs.run(tmp_path, program).split("\n", 1)
    assert targets == "()"
    assert "CUDA 13 or later (release 580), and this one is for CUDA 12.4" in message
    assert "CK_PTXAS" in message


def test_a_pack_that_names_no_cuda_is_tried_and_its_failure_explained(
    bare, write_pack, mock_driver
):
    write_pack("sm_80", ANY)
    driver = mock_driver("sm_80")
    driver.variable("version").value = 12040
    driver.variable("load_error").value = 200
    with pytest.raises(Failure, match=r"the driver's, which is 12; update .*CK_PTXAS") as failure:
        bare.run(gemm(CUDA))
    assert failure.value.status == Status.DRIVER_ERROR
    driver.variable("load_error").value = 0
    bare.run(gemm(CUDA))

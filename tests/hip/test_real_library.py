"""AMD's own HIP library loads our code objects and dispatches them. No kernel runs."""

import pytest

from tests.code_objects.kernels import read_kernels
from tests.hip.scenarios import M, N
from tests.hip.topology import MEMORY_BYTES

pytestmark = pytest.mark.system


def assert_dispatched(report, root, target, gpu):
    kernels = {k.record["id"]: k for k in read_kernels(root) if k.target.name == target}
    kernel, dispatch = kernels[report["instance"]], report["dispatch"]
    tiles = -(-M // kernel.record["tile_m"]) * -(-N // kernel.record["tile_n"])
    arguments = bytes.fromhex(dispatch.pop("arguments"))[: kernel.argument_bytes]
    assert all(address.to_bytes(8, "little") in arguments for address in report["addresses"])
    assert dispatch == {
        "gpu": gpu,
        "threads": kernel.threads,
        "grid": tiles * kernel.threads,
        "shared_bytes": kernel.shared_bytes,
        "scratch_bytes": 0,
    }


def test_each_gpu_gets_its_own_kernel_with_its_arguments(on_machine, root):
    _, reports = on_machine(["gfx942", "gfx1100"], "launch_on_each_device")
    assert [each["architecture"] for each in reports] == ["gfx942:sramecc+:xnack-", "gfx1100"]
    for gpu, (target, report) in enumerate(zip(["gfx942", "gfx1100"], reports, strict=True), 1):
        assert (report["name"], report["memory_bytes"]) == ("Stand-in GPU", MEMORY_BYTES)
        assert report["owner"] == report["device"]
        assert_dispatched(report, root, target, gpu)


def test_a_generic_pack_runs_or_is_refused_by_the_release_of_hip(on_machine, root):
    version, (report,) = on_machine(["gfx1201"], "launch_on_each_device")
    if version >= 60400000:
        assert_dispatched(report, root, "gfx12-generic", 1)
    else:
        assert "generic targets need ROCm 6.4 or later" in report["failure"]


def test_a_first_workspace_spares_another_threads_capture(on_machine):
    ours, plain = on_machine(["gfx1100"], "first_workspace_during_a_capture")
    assert ours == [0, 0]
    assert plain[0] == 900  # hipErrorStreamCaptureUnsupported


@pytest.mark.parametrize("fork", ["fork_after_our_call", "fork_after_another_library_started_hip"])
def test_a_forked_child_is_told_to_spawn(on_machine, fork):
    assert "Spawn the process instead" in on_machine(["gfx1100"], fork)


def test_a_child_that_starts_hip_itself_may_use_it(on_machine):
    assert on_machine(["gfx1100"], "fork_before_hip_starts") == "None"

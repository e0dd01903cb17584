"""What the mock drivers assume of real ones."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.gpu


def in_child_after(start, gpu):
    """What a GPU call gives in the child of a new process that has run `start`."""
    program = f"""
        import numpy as np
        from tests.runtime.forking import in_forked_child

        def use():
            import ck_kernels as ck
            return ck.softmax(np.zeros(2, np.float32), device={gpu!r})

        {start}
        print(in_forked_child(use))
    """
    path = os.pathsep.join([str(ROOT), *sys.path])
    command = [sys.executable, "-c", textwrap.dedent(program)]
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)


def test_a_child_is_told_to_spawn_after_our_call(gpu):
    assert "Spawn the process instead" in in_child_after("use()", gpu)


@pytest.mark.parametrize("start", ["torch.cuda.is_available()", "torch.ones(1, device='cuda')"])
def test_a_child_is_told_to_spawn_after_pytorchs_call(gpu, torch, start):
    assert "Spawn the process instead" in in_child_after(f"import torch; {start}", gpu)


def test_a_child_may_start_the_driver_after_a_mere_import(gpu, torch):
    assert in_child_after("import torch, ck_kernels", gpu) == "[0.5 0.5]\n"


def test_a_workspace_spares_the_capture_of_another_thread(ck, torch):
    x = torch.ones(1 << 22, device="cuda")  # long enough to be summed through a workspace
    total, count = torch.zeros((), device="cuda"), torch.zeros((), device="cuda")
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def reduce():
        with torch.cuda.stream(stream):
            ck.reduce(x, out=total)

    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
        count += 1
        pool.submit(reduce).result()
    graph.replay()
    torch.cuda.synchronize()
    assert (total.item(), count.item()) == (1 << 22, 1)

"""Every installed instance of this machine's GPU, against PyTorch."""

import pytest

import ck_kernels
from buildcfg.verify.subjects import subjects_on
from tests.ops.checking import check_subjects
from tests.ops.dispatch import never_chosen
from tests.ops.fixtures import first_gpu

pytestmark = pytest.mark.gpu


def best_instances(gpu):
    return [each for each in ck_kernels.instances(target=gpu) if each.target == gpu.targets[0]]


def pytest_generate_tests(metafunc):
    if "subject" not in metafunc.fixturenames:
        return
    # Listing opens the runtime, which in a run without GPU tests must be that of another build.
    selected = metafunc.config.getoption("markexpr").split()[:1] == ["gpu"]
    gpu = first_gpu() if selected else None
    subjects = subjects_on(gpu) if gpu else []
    metafunc.parametrize("subject", subjects, ids=[each.id for each in subjects])


def test_the_gpu_has_a_pack(gpu):
    assert first_gpu().targets, f"no installed pack runs on {first_gpu()!r}"


def test_instance(gpu, subject):
    torch = pytest.importorskip("torch")
    from tests.ops.torch_reference import ORACLE

    torch.set_num_threads(1)  # the problems are small, and the tests run side by side
    check_subjects([subject], gpu, oracle=ORACLE)


def test_dispatch_can_choose_every_instance(gpu):
    assert never_chosen(best_instances(first_gpu()), gpu) == []

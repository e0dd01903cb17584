import pytest

from tests.ops.fixtures import ck, gpu, pytest_runtest_call

__all__ = ["ck", "gpu", "pytest_runtest_call"]


@pytest.fixture
def torch(ck):
    import torch  # here, so that only the worker that runs these tests pays for it

    torch.manual_seed(0)
    return torch


@pytest.fixture
def accelerate(torch):
    from ck_kernels.torch import accelerate

    return accelerate


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def place(request, torch):
    """The keywords of a new tensor: fp32 on the CPU, and bf16 on a GPU."""
    if request.param == "cpu":
        return {"device": "cpu", "dtype": torch.float32}
    request.getfixturevalue("gpu")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch is not built for the GPU")
    return {"device": "cuda", "dtype": torch.bfloat16}


@pytest.fixture
def networks(torch):
    from tests.torch import networks

    return networks


@pytest.fixture
def mixer(torch, networks, place):
    torch.compiler.reset()
    return networks.Mixer().to(**place).eval(), torch.randn(2, 3, 8, 8, **place)

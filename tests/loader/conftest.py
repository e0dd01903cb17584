import pytest

from tests.ops.fixtures import ck
from tests.ops.samples import integers

__all__ = ["ck"]


@pytest.fixture
def torch():
    import torch  # here, so that only the worker that runs these tests pays for it

    return torch


@pytest.fixture
def a(torch):
    return torch.from_numpy(integers(6, 6))

"""JAX arrays on the CPU. JAX is a large download, so only the sweep installs it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.ops.samples import integers

pytestmark = pytest.mark.sweep

A = integers(5, 7)


@pytest.fixture
def jax():
    import jax

    return jax


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ("float32", "float32"),
        ("bfloat16", "bfloat16"),
        ("float8_e5m2", "float16"),
        ("int8", "int32"),
    ],
)
def test_the_result_is_a_jax_array(ck, jax, given, returned):
    a = jax.numpy.asarray(A, given)
    result = ck.gemm(a, a.T)
    assert isinstance(result, jax.Array)
    assert result.dtype == returned
    assert_array_equal(np.asarray(result + 1, float), A @ A.T + 1)


def test_results_of_no_axes_no_elements_and_several_arrays(ck, jax):
    a = jax.numpy.asarray(A)
    assert ck.reduce(ck.elementwise("add", a, 2)) == (A + 2).sum()
    assert ck.gemm(a[:0], a.T).shape == (0, 5)
    assert all(isinstance(result, jax.Array) for result in ck.gemm_reduce(a, a.T))


def test_what_jax_forbids_is_refused(ck, jax):
    a = jax.numpy.asarray(A)
    with pytest.raises(ck.ArgumentError, match="out is read-only"):
        ck.softmax(a, out=a)
    with pytest.raises(ck.DtypeError, match=r"x is being traced.*jax\.jit"):
        jax.jit(ck.softmax)(a)
    for transform in (jax.vmap, jax.grad, jax.make_jaxpr, jax.checkpoint):
        with pytest.raises(ck.DtypeError, match="y is being traced"):
            transform(lambda y: ck.elementwise("add", A, y))(a)
    a.delete()
    with pytest.raises(ck.ArgumentError, match="x has no memory"):
        ck.softmax(a)

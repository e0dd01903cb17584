"""Every CPU instance against float64 NumPy, and proof that the harness notices faults."""

from unittest import mock

import numpy as np
import pytest

from buildcfg.inputs.catalog import load_catalog
from tests.ops import harness
from tests.ops.harness import builders
from tests.ops.harness.operands import RAGGED


@pytest.mark.parametrize("op", [op.name for op in load_catalog().ops.values() if not op.needs])
def test_every_instance_is_right(ck, op):
    harness.check_instances(ck.instances(op, target="cpu"), "cpu")


def test_dispatch_can_choose_every_instance(ck):
    assert harness.never_chosen(ck.instances(target="cpu"), "cpu") == []


def _spoil_last(a, b, out):
    out[-1, -1] *= 1.002


def _round_twice(a, b, out):
    half = a.shape[1] // 2
    out[...] = a[:, :half] @ b[:half] + a[:, half:] @ b[half:]


def _write_past_a_row(a, b, out):
    np.lib.stride_tricks.as_strided(out, (1, out.shape[1] + 1))[0, -1] = 0


def _write_an_input(a, b, out):
    a[0, 0] += 1


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (_spoil_last, r"1 of \d+ elements of out are wrong"),
        (_round_twice, "elements of out are wrong"),
        (_write_past_a_row, "written in or around out"),
        (_write_an_input, "written in or around a"),
    ],
)
def test_the_harness_notices(ck, fault, complaint):
    instance = next(each for each in ck.instances("gemm") if each.dtypes == ("fp16", "fp16"))
    problem, gemm = builders.product(instance, 9, 11, 40, results=RAGGED), ck.gemm

    def faulty(a, b, out, instance):
        fault(a, b, gemm(a, b, out, instance=instance))

    harness.check_problem(problem, instance, "cpu")
    with mock.patch.object(ck, "gemm", faulty), pytest.raises(AssertionError, match=complaint):
        harness.check_problem(problem, instance, "cpu")

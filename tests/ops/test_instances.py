"""Every CPU instance against its reference, and proof that the checks notice faults."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from buildcfg.verify import RAGGED, Subject
from buildcfg.verify.bounds import Mismatch
from buildcfg.verify.calls import Call
from buildcfg.verify.library.kinds.gemm.problems import product
from buildcfg.verify.subjects import subjects_on
from buildcfg.verify.trials import check_call
from tests.ops.checking import check_subjects
from tests.ops.dispatch import never_chosen

OPS = sorted(path.parent.name for path in Path(__file__).parents[2].glob("library/ops/*/op.toml"))


@pytest.mark.parametrize("op", OPS)
def test_every_instance_is_right(ck, op):
    check_subjects([each for each in subjects_on("cpu") if each.op.name == op], "cpu")


def test_dispatch_can_choose_every_instance(ck):
    assert never_chosen(ck.instances(target="cpu"), "cpu") == []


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
def test_the_checks_notice(ck, fault, complaint):
    subject = Subject.of(next(x for x in ck.instances("gemm") if x.dtypes == ("fp16", "fp16")))
    call = Call(subject, product(subject, 9, 11, 40, results=RAGGED))

    def faulty(a, b, out, instance):
        fault(a, b, ck.gemm(a, b, out, instance=instance))

    assert check_call(call, "cpu")
    with mock.patch.object(ck.ops, "gemm", faulty), pytest.raises(Mismatch, match=complaint):
        check_call(call, "cpu")

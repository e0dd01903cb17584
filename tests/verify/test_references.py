"""What a reference.py of a few lines gets by default, and calling references."""

import re
import textwrap
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
import tomli

import buildcfg
from buildcfg.verify import Subject, subjects
from buildcfg.verify.awkward import awkward_calls
from buildcfg.verify.library import epilogues
from buildcfg.verify.trials import check_subject
from tests.verify.conftest import ROOT


def subject_of(ck, op, dtype="fp32"):
    return Subject.of(next(x for x in ck.instances(op, dtype) if x.layout in ("", "mk_kn")))


def outcome_with(subject, source, kinds=True):
    """As if `source` were the op's reference.py, and without `kinds`, as if its kind were new."""
    module = ModuleType("reference")
    exec(compile(textwrap.dedent(source), "reference.py", "exec"), vars(module))
    kind_module = subjects.kind_module if kinds else lambda kind: None
    with mock.patch.multiple(subjects, reference_module=lambda *_: module, kind_module=kind_module):
        return check_subject(subject, "cpu")


@pytest.mark.parametrize("dtype", ["fp64", "fp32", "fp16", "bf16"])
@pytest.mark.parametrize("op", ["elementwise", "softmax", "layernorm", "reduce", "batched_gemm"])
def test_the_defaults_pass_what_is_right_and_no_more(ck, op, dtype):
    subject, wrong = subject_of(ck, op, dtype), {"fp64": 1e-12, "fp32": 1e-4}.get(dtype, 0.008)
    source = f"""
        from buildcfg.verify import call_by_name
        from buildcfg.verify.library.ops.{op}.reference import reference as right
        def reference(**arguments): return call_by_name(right, arguments)"""
    kinds = op == "reduce"  # whose result has no declared shape
    outcome = outcome_with(subject, source, kinds)
    assert (outcome.fault, outcome.problems > 4) == ("", True)
    assert "are wrong" in outcome_with(subject, f"{source} * {1 + wrong}", kinds).fault


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def reference(x): return 1 / 0", r"ZeroDivisionError.*reference.py:1"),
        ("def reference(z): return z", "missing 1 required positional argument: 'z'"),
        ("def reference(x): x", "returns nothing"),
        ("def reference(x): return x, x", "gave 2 results for out"),
        ("def reference(x): return x[0]", r"out has shape \(2, 3, 37\), and its reference"),
        ("def reference(x): return x * float('nan')", "are wrong"),
        ("def reference(x): return x\ndef slack(): return float('inf')", "are wrong"),
        ("def reference(x): return x\ndef problems(): return []", "no problem could be checked"),
    ],
)
def test_a_faulty_reference_fails(ck, source, complaint):
    assert re.search(complaint, outcome_with(subject_of(ck, "softmax"), source).fault)


def test_a_new_kind_that_refuses_all_but_single_elements_fails(ck):
    transposed = next(each for each in ck.instances("gemm", "fp32") if each.layout == "km_nk")
    outcome = outcome_with(Subject.of(transposed), "def reference(a, b): return a @ b", kinds=False)
    assert outcome.fault.startswith("no problem could be checked")


def test_calls_cover_the_declaration(ck):
    calls = awkward_calls(subject_of(ck, "elementwise"))
    assert len({call.parameters["function"] for call in calls}) == 18
    adding = [call for call in calls if call.parameters["function"] == "add"]
    assert {call.in_place.get("out") for call in adding} == {None, "x", "y"}
    assert {len(call.inputs["y"].shape) for call in adding} == {0, 2, 3}
    calls = awkward_calls(subject_of(ck, "layernorm"))
    assert {" ".join(call.inputs) for call in calls} == {"x", "x gamma", "x beta", "x gamma beta"}
    assert {call.parameters["eps"] for call in calls} == {0.5, 1e-5}


def test_every_epilogue_has_a_reference():
    for name in tomli.loads((ROOT / "library/epilogues.toml").read_text())["epilogues"]:
        assert callable(getattr(epilogues, name))


def test_a_reference_takes_the_arguments_of_its_op(ck):
    multi_d, a = buildcfg.reference("gemm_multi_d"), [[2]]
    assert [multi_d(a, a, 1), multi_d(a, a, 1, 2), multi_d(a, a, 1, alpha=3)] == [5, 7, 13]
    assert buildcfg.reference("gemm_reduce")(a, a) == (4, 4, 16)
    image = np.ones((1, 1, 3, 3), np.int8)
    assert buildcfg.reference("conv2d_fwd")(image, 100 * image, padding=1, stride=2).sum() == 1600
    with pytest.raises(buildcfg.InputError, match='did you mean "softmax"'):
        buildcfg.reference("softmx")


def test_the_example_of_the_manual(ck):
    exec((ROOT / "docs/verify.md").read_text().split("```python\n")[-1].split("```")[0], {})

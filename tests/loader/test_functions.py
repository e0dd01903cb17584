"""The ops' functions: as they were released, as ck.ops has them, and as the writer makes them."""

import inspect
import pickle
import pydoc
import typing
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ck_kernels
from ck_kernels import _declarations, _dispatch, _runtime
from ck_kernels._functions import writer
from tests.loader.installs import install, run
from tests.ops.samples import integers

RELEASED = Path(__file__).with_name("released_signatures.txt").read_text().splitlines()
A = integers(4, 4)


def plain_signature(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


@pytest.mark.parametrize("released", RELEASED, ids=lambda line: line.partition("(")[0])
def test_a_released_signature_holds(released):
    name = released.partition("(")[0]
    # Of these, normalize alone takes more: it can do without a mean square.
    expected = released.replace("mean, mean_square,", "mean, mean_square=None,")
    assert name + plain_signature(getattr(ck_kernels, name)) == expected
    assert name in ck_kernels.__all__


def test_every_op_is_in_ops_by_each_of_its_names(ck):
    declared = _runtime.declarations()
    for name, declaration in declared.items():
        function = getattr(ck, name)
        assert all(getattr(ck.ops, each) is function for each in (name, *declaration.forms))
        assert {name, *declaration.forms} <= set(dir(ck.ops))
        assert pickle.loads(pickle.dumps(function)) is function
        assert typing.get_type_hints(function)["return"]
    assert "conv2d_fwd" in ck.ops.__all__
    assert "without overflow" in pydoc.render_doc(ck.ops)


def test_a_misspelt_op_gets_the_nearest_name(ck):
    for module in (ck, ck.ops):
        with pytest.raises(AttributeError, match=r'no installed op .* did you mean "softmax"'):
            module.sofmax  # noqa: B018


def test_without_a_runtime_names_are_just_absent(tmp_path):
    code = """
        import ck_kernels.ops, pydoc
        print(hasattr(ck.ops, "my_op"), hasattr(ck, "my_op"), "gemm" in dir(ck.ops))
        print("softmax(" in pydoc.render_doc(ck.ops, renderer=pydoc.plaintext))
    """
    assert run(tmp_path, code) == "False False True\nTrue\n"


def test_an_op_that_the_generated_file_lacks_is_written_on_first_use(tmp_path, cpu_root):
    install(tmp_path, cpu_root, ops="reduce", dtypes="fp32")
    code = """
        import inspect, pickle
        committed = inspect.getsource(ck.reduce)
        del ck.reduce, ck.ops.reduce
        print(ck.reduce(np.ones((2, 3), "f4"), axis=1), ck.reduce is ck.ops.reduce)
        print(inspect.getsource(ck.reduce) == committed, ck.reduce.__module__)
        print(pickle.loads(pickle.dumps(ck.reduce)) is ck.reduce)
    """
    assert run(tmp_path, code) == "[3. 3.] True\nTrue ck_kernels.ops\nTrue\n"


def test_values_that_python_calls_equal_are_not_confused(ck):
    for zero, result in ((0.0, np.inf), (-0.0, -np.inf)):
        assert ck.elementwise("divide", np.ones(1), zero) == result
    ck.softmax(A, 1)
    with pytest.raises(ck.DtypeError, match=r"axis is 1\.0"):
        ck.softmax(A, 1.0)


def test_a_number_that_changes_in_place_is_read_again(ck):
    alpha = np.array(2.0)
    for value in (2, 3):
        alpha[...] = value
        assert_array_equal(ck.gemm_multi_d(A, A, A, alpha=alpha), value * A @ A + A)


def test_a_nan_finds_its_remembered_call(ck):
    ck.elementwise("add", A, float("nan"))
    with mock.patch.object(_dispatch, "Call", side_effect=AssertionError("the slow path ran")):
        assert np.isnan(ck.elementwise("add", A, float("nan"))).all()


def test_instances_show_their_axes(ck):
    assert {each.axes["epilogue"] for each in ck.instances("gemm_multi_d")} > {"bias", "bilinear"}
    assert all(set(each.axes) == {"epilogue"} for each in ck.instances("conv_fwd"))
    assert all(each.axes == {} for each in ck.instances("softmax"))


def written(arguments, *records, about="", signatures="fp32:fp32"):
    """The function for an op of x and whatever `records` add, and what it hands on."""
    head = f"op name=f signatures={signatures} arguments={arguments} about={quote(about)}"
    operands = ("operand name=out same_as=1 writes=1", "operand name=x same_as=1")
    declaration = _declarations.read("\n".join([head, *operands, *records]))["f"]
    names = {}
    exec(f"{writer.IMPORTS}\n{writer.Function(declaration).source()}", names)
    names["_run"] = mock.Mock()
    return names["f"], names["_run"]


@pytest.mark.parametrize(
    ("arguments", "records", "expected"),
    [
        (
            "x,y,n",
            ["operand name=y optional=1", "parameter name=n type=int required=1"],
            "x, y=None, *, n",
        ),
        ("x,w", ["parameter name=w type=ints default=2,-3"], "x, w=(2, -3), *"),
        ("x,*,top", ["parameter name=top type=f32 default=-inf"], "x, *, top=-inf"),
        ("x,on", ["parameter name=on type=bool default=1"], "x, on=True, *"),
        ("x", ["operand name=sums writes=1 optional=1"], "x, *, sums=None"),
    ],
)
def test_signatures_that_no_op_of_the_library_has(arguments, records, expected):
    function, _ = written(arguments, *records)
    assert plain_signature(function) == f"({expected}, out=None, device=None, instance=None)"


def test_a_choice_of_result_types_gives_out_dtype():
    function, ran = written("x", signatures="fp16:fp32,bf16:fp32")
    function(A, out_dtype="bf16")
    assert _dispatch.Request(*ran.call_args.args[0]).out_dtype == "bf16"


def test_arguments_may_have_the_names_of_builtins_and_of_the_writers_own():
    names = ("type", "tuple", "list", "run", "check", "values", "result", "arrays", "f")
    records = (f"parameter name={name} type=int default=0" for name in names)
    function, ran = written(",".join(("x", *names)), *records)
    function(A, *range(len(names)))
    assert _dispatch.Request(*ran.call_args.args[0]).values == tuple(range(len(names)))


@pytest.mark.parametrize(
    "about", ['"""; raise SystemExit #', 'ends in "', "\\", r"\alpha \N{x}", "größe ≤ 2", "a\0b"]
)
def test_help_stays_text(about):
    assert written("x", about=about)[0].__doc__.splitlines()[0] == about

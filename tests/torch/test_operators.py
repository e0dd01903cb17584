"""torch.ops.ck, and the functions that go through it."""

import typing

import numpy as np
import pytest

from tests.torch.samples import CALLS, IDS, filled

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
every_call = pytest.mark.parametrize(("op", "arguments"), CALLS, ids=IDS)


def opcheck(torch, op, keywords, **options):
    from ck_kernels._functions.schema_types import converted
    from ck_kernels.torch.operators import OPERATORS

    name = op + "_with_indices" * keywords.pop("return_indices", False)
    arguments = converted(OPERATORS[op].types, keywords)
    torch.library.opcheck(getattr(torch.ops.ck, name), (), arguments, **options)


def test_every_op_has_a_sample_and_every_real_one_a_gradient(torch):
    from ck_kernels import _runtime
    from ck_kernels.torch import gradients

    assert {op for op, _ in CALLS} == set(_runtime.declarations())
    assert {op for op, _ in CALLS if not gradients.exist_for(op)} == {
        "gemm_quant",
        "conv_fwd_quant",
    }


@every_call
def test_schema_and_fake_results(torch, op, arguments):
    quick = ("test_schema", "test_autograd_registration", "test_faketensor")
    opcheck(torch, op, filled(torch, arguments), test_utils=quick)


@pytest.mark.sweep
@every_call
def test_all_of_opcheck(torch, place, op, arguments):
    opcheck(torch, op, filled(torch, arguments, **place))


def check_gradients(ck, torch, op, arguments):
    """Against finite differences of the kernel itself."""
    exact = op != "attention" and (op == "convert" or ck.has(op, "fp64"))
    keywords = filled(torch, arguments, dtype=torch.float64 if exact else torch.float32)
    names = [name for name, each in keywords.items() if getattr(each, "requires_grad", False)]

    def function(*tensors):
        return getattr(ck, op)(**keywords | dict(zip(names, tensors, strict=True)))

    tensors = [keywords[name] for name in names]
    bounds = {} if exact else {"eps": 1e-2, "atol": 1e-3, "rtol": 1e-2}
    assert torch.autograd.gradcheck(function, tensors, fast_mode=exact, **bounds)
    if exact:
        assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)


@pytest.mark.filterwarnings("ignore:Input .* is not a double precision")
@pytest.mark.parametrize(("op", "arguments"), [each for each in CALLS if "quant" not in each[0]])
def test_gradients(ck, torch, op, arguments):
    check_gradients(ck, torch, op, arguments)


def choices(function, parameter):
    annotation = typing.get_type_hints(function)[parameter]
    literal = next((each for each in typing.get_args(annotation) if typing.get_args(each)), None)
    return typing.get_args(literal or annotation)


def test_gradients_of_every_epilogue_and_function(ck, torch):
    for epilogue in choices(ck.gemm_multi_d, "epilogue"):
        more = {"d1": (3, 5)} if epilogue.startswith("add_add") else {}
        arguments = {"a": (3, 4), "b": (4, 5), "d0": (5,), "epilogue": epilogue, **more}
        check_gradients(ck, torch, "gemm_multi_d", arguments)
    x = torch.rand(5, dtype=torch.float64).add(0.5).requires_grad_()
    for function in choices(ck.elementwise, "function"):
        try:
            arguments = {"function": function, "x": x, "y": (5,)}
            check_gradients(ck, torch, "elementwise", arguments)
        except ck.ArgumentError:
            check_gradients(ck, torch, "elementwise", {"function": function, "x": x})


@every_call
def test_symbolic_lengths_stay_symbolic(ck, torch, op, arguments):
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    keywords, mode = filled(torch, arguments), FakeTensorMode(shape_env=ShapeEnv())
    fakes = {k: mode.from_tensor(v) for k, v in keywords.items() if isinstance(v, torch.Tensor)}
    with torch.no_grad():
        expected = getattr(ck, op)(**keywords)
        with mode:
            found = getattr(ck, op)(**keywords | fakes)
    assert not mode.shape_env.replacements
    found, expected = (each if isinstance(each, tuple) else (each,) for each in (found, expected))
    assert [(t.shape, t.dtype) for t in found] == [(t.shape, t.dtype) for t in expected]


def test_a_fake_call_is_checked_as_a_real_one(ck, torch, accelerate):
    with pytest.raises(ck.ArgumentError, match="b has shape"):
        torch.ops.ck.gemm(torch.empty(3, 4, device="meta"), torch.empty(5, 6, device="meta"))


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_dynamic_axes(ck, torch, strict):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.w = torch.nn.Parameter(torch.randn(4, 3, 3, 3))

        def forward(self, x):
            return ck.reduce(ck.conv_fwd(x, self.w, stride=2), "mean", (2, 3))

    model, dynamic = Model(), torch.export.Dim.DYNAMIC
    axes, other = ({0: dynamic, 2: dynamic},), torch.randn(5, 3, 20, 9)
    program = torch.export.export(
        model, (other[:2, :, :11].clone(),), None, dynamic_shapes=axes, strict=strict
    )
    assert "ck.conv_fwd" in str(program.graph)
    expected = torch.conv2d(other, model.w, stride=2).mean((2, 3))
    torch.testing.assert_close(program.module()(other), expected)


def test_autocast_narrows_products_and_widens_the_rest(ck, torch, place):
    a = torch.randn(8, 8, device=place["device"], requires_grad=True)
    with torch.autocast(place["device"], torch.bfloat16):
        for tensor in (a, a.detach()):
            product = ck.gemm(tensor, tensor)
            torch.testing.assert_close(product, tensor @ tensor)
        ck.gemm(a, a).sum().backward()
        assert a.grad.dtype == torch.float32
        assert ck.layernorm(product, a[0]).dtype == torch.float32
        assert ck.gemm(a.double(), a.double()).dtype == torch.float64
        assert ck.gemm(a.detach(), a.detach(), torch.empty_like(a)).dtype == torch.float32


def test_a_call_with_a_gradient_takes_what_any_other_does(ck, torch):
    x = torch.randn(2, 3, 4, requires_grad=True)
    (instance,) = ck.instances("reduce", "fp32")
    options = {"device": torch.device("cpu"), "instance": instance}
    found = ck.reduce(x, "sum", range(1, 3), np.True_, **options)
    torch.testing.assert_close(found, x.sum((1, 2), keepdim=True))
    out = torch.empty(2, 3, 4)
    assert ck.elementwise("multiply", x, np.float32(2), out=out) is out
    out.sum().backward()
    assert (x.grad == 2).all()
    with pytest.raises(ck.ArgumentError, match=r"out has shape \(2, 2, 3, 4\)"):
        ck.softmax(x, np.int64(0), out=torch.empty(2, 2, 3, 4))
    with pytest.raises(ck.DtypeError, match=r"axis is 0\.5"):
        ck.softmax(x, 0.5)


@pytest.mark.gpu
def test_a_cuda_graph_holds_forward_and_backward(ck, torch, gpu):
    a, w = torch.randn(2, 64, 64, device="cuda", dtype=torch.bfloat16)
    w.requires_grad_()

    def step():
        y = ck.layernorm(ck.gemm(a, w))
        return y.detach(), *torch.autograd.grad((y * a).sum(), w)

    with torch.cuda.stream(torch.cuda.Stream()):
        step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = step()
    a.normal_()
    graph.replay()
    assert all(map(torch.equal, found, step()))

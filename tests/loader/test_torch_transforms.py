"""Tracers, autograd and tensors without memory: the right values, or a clear word."""

import warnings

import pytest

# PyTorch's own remarks on the interfaces that these tests use.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::FutureWarning",
    "ignore:Converting a tensor",
    "ignore:.*(prototype|beta state)",
)


def tracers(torch):
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    def module(function):
        return type("Model", (torch.nn.Module,), {"forward": lambda _, x: function(x)})()

    def with_fakes(function, x):
        with FakeTensorMode(allow_non_fake_inputs=True):
            function(x)

    return {
        "make_fx": lambda f, x: make_fx(f)(x),
        "pre_dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
        "symbolic": lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
        "jit": lambda f, x: torch.jit.trace(f, x),
        "export": lambda f, x: torch.export.export(module(f), (x,), strict=False),
        "fx": lambda f, x: torch.fx.symbolic_trace(module(f)),
        "fake mode": with_fakes,
    }


def transforms(torch):
    return {
        "vmap": lambda f, x: torch.vmap(f)(x[None]),
        "grad": lambda f, x: torch.func.grad(lambda y: f(y).sum())(x),
        "jvp": lambda f, x: torch.func.jvp(f, (x,), (x,)),
        "functionalize": lambda f, x: torch.func.functionalize(f)(x),
    }


@pytest.mark.filterwarnings("ignore:. requires a gradient")
def test_every_transform_is_refused_even_after_an_eager_call(ck, torch, a):
    out = torch.empty_like(a)
    for function in (
        lambda x: ck.softmax(x) * 2,
        lambda x: ck.elementwise("add", a, x, out=out),
    ):
        function(a)
        for name, transform in transforms(torch).items():
            with pytest.raises(ck.ArgumentError, match=r"being traced|no memory|forward-mode"):
                transform(function, a)
                pytest.fail(f"{name} ran")


def test_every_tracer_records_the_call_even_after_an_eager_one(ck, torch, a):
    def function(x):
        return ck.elementwise("add", ck.softmax(x), 2, out=torch.empty_like(x))

    function(a)
    for name, trace in tracers(torch).items():
        graph = trace(function, a)
        if name != "fake mode":
            graph = graph.module() if name == "export" else graph
            torch.testing.assert_close(graph(a * 2), (a * 2).softmax(-1) + 2, msg=name)


def test_a_call_with_a_numpy_array_cannot_be_traced(ck, torch, a):
    b = a.numpy()
    for name, trace in tracers(torch).items():
        with pytest.raises(ck.ArgumentError, match="being traced"):
            trace(lambda x: ck.gemm(x, b), a)
            pytest.fail(f"{name} ran")


def test_torch_compile_makes_one_graph(ck, torch, a):
    def model(x):
        product, mean, _ = ck.gemm_reduce(x + 1, x.T)
        ck.elementwise("add", product, 3, out=product)
        return ck.softmax(product / 50) * mean

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    for x in (a, a + 1, a[:4]):
        torch.testing.assert_close(compiled(x), model(x))


def test_a_users_custom_op_may_call_a_function(ck, torch, a):
    @torch.library.custom_op("ck_test::softmax", mutates_args=())
    def softmax(x: torch.Tensor) -> torch.Tensor:
        return ck.softmax(x)

    graph = tracers(torch)["make_fx"](lambda x: softmax(x) * 2, a)
    torch.testing.assert_close(graph(a * 2), (a * 2).softmax(-1) * 2)
    traced = tracers(torch)["jit"](lambda x: softmax(x) * 2, a)
    torch.testing.assert_close(traced(a * 2), (a * 2).softmax(-1) * 2)


def test_modes_that_only_watch_are_no_obstacle(ck, torch, a):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False), torch.device("cpu"):
        assert torch.equal(ck.gemm(a, a), a @ a)


def test_a_lost_gradient_is_announced_at_the_callers_line(ck, torch, a):
    hidden = torch.nn.Parameter(a) * 2
    for first in (a.numpy(), a.numpy()):
        with pytest.warns(UserWarning, match=r"b requires a gradient.*backward\(\)") as caught:
            result = ck.gemm(first, hidden)
        assert [each.filename for each in caught] == [__file__]
        assert (result == (a @ a * 2).numpy()).all()


def test_inference_and_an_autograd_function_are_quiet(ck, torch, a):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda _, x: ck.elementwise("multiply", x, 2))
        backward = jvp = staticmethod(lambda _, x: ck.elementwise("multiply", x, 2))

    weight, forward_ad = torch.nn.Parameter(a), torch.autograd.forward_ad
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                assert torch.equal(ck.gemm(a, weight), a @ a)
        Double.apply(weight).sum().backward()
        with forward_ad.dual_level():
            dual = Double.apply(forward_ad.make_dual(a, a))
            assert torch.equal(forward_ad.unpack_dual(dual).tangent, 2 * a)
    assert (weight.grad == 2).all()


def test_a_forward_mode_gradient_is_refused(ck, torch, a):
    ck.gemm(a, a), ck.gemm(a, a, a.clone())
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(a.clone(), a)
        with pytest.raises(ck.ArgumentError, match="b has a forward-mode gradient"):
            ck.gemm(a, dual)
        with pytest.raises(ck.ArgumentError, match="out has a forward-mode gradient"):
            ck.gemm(a, a, dual)
        assert torch.equal(ck.gemm(a, dual.detach()), a @ a)


def test_tensors_without_memory_are_refused_in_every_place(ck, torch, a):
    from torch.distributed.tensor import DeviceMesh, Replicate, distribute_tensor
    from torch.testing._internal.two_tensor import TwoTensor

    def resized(size):
        tensor = a.clone()[4:]
        tensor.untyped_storage().resize_(size)
        return tensor

    distributed = torch.distributed
    distributed.init_process_group("fake", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        sharded = distribute_tensor(a, DeviceMesh("cpu", [0]), [Replicate()])[4:]
    finally:
        distributed.destroy_process_group()
    plain = a.clone()[4:]
    calls = [
        ck.reduce,
        lambda x: ck.elementwise("add", plain, x),
        lambda x: ck.softmax(plain, out=x),
    ]
    for tensor in (
        sharded,
        TwoTensor(a, a)[4:],
        a.to("meta")[4:],
        torch._efficientzerotensor(6, 6)[4:],
        plain.to_sparse_csr(),
        plain.to_mkldnn(),
        torch.nested.nested_tensor([a[0], a[1]], layout=torch.jagged),
        torch.nn.UninitializedBuffer(),
        resized(0),
        resized(140),
    ):
        for call in calls:
            call(a.clone()[4:])
            with pytest.raises(ck.ArgumentError):
                call(tensor)
    assert ck.reduce(torch.empty(0)) == 0

"""What the backend "ck" makes of a graph."""

import functools

import pytest

pytestmark = [
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning"),
    pytest.mark.usefixtures("accelerate"),  # in a checkout, its import registers the backend
]


def calls_of(monkeypatch):
    """Gets the op, and the epilogue, function or flag `relu`, of each call in compiled graphs."""
    from ck_kernels.torch.graph_passes import folding

    calls, original = [], folding.runner

    def watch(op, recipes):
        calls.append((op, recipes.get("epilogue", recipes.get("function", recipes.get("relu")))))
        return original(op, recipes)

    monkeypatch.setattr(folding, "runner", watch)
    return calls


def ops_of_pytorch(torch, function, *inputs):
    """Those that a third run calls, but for what allocates."""
    function(*inputs)  # PyTorch watches the first, so that only this is remembered
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function(*inputs)
    ops = [each for each in profile.events() if each.name.startswith("aten::")]
    outermost = (each.name[6:] for each in ops if each.cpu_parent not in ops)
    return sorted(name for name in outermost if not name.startswith("empty"))


def test_compile_fuses_activations_and_residuals(torch, accelerate, networks, mixer, monkeypatch):
    (model, x), calls = mixer, calls_of(monkeypatch)
    compiled = torch.compile(model, backend="ck", fullgraph=True)
    with torch.no_grad():
        with accelerate() as report:
            found = [compiled(x), compiled(x + 1)]
        networks.assert_near(found, [model(x), model(x + 1)])
    assert report.served == {op: 2 * count for op, count in networks.MIXER_OPS.items()}
    assert [each for each in calls if each[1]] == [
        ("conv_fwd", True),
        ("batchnorm", True),
        ("gemm_multi_d", "bias"),
        ("gemm_multi_d", "bias_gelu"),
        ("gemm_multi_d", "add_add"),
    ]


def test_compile_joins_rms_norms_and_skips_copies_of_heads(torch, networks, place, monkeypatch):
    from tests.trim.models import rms_norm

    def function(x, weight):
        q, k, v = (
            rms_norm(x + n, weight).unflatten(-1, (2, 8)).transpose(1, 2).contiguous()
            for n in range(3)
        )
        seen = torch.nn.functional.scaled_dot_product_attention(q, k, v)
        over_columns = x * (x.pow(2).mean(1, True) + 1e-6).rsqrt()
        of_another = (x + 1) * (x.pow(2).mean(-1, True) + 1e-3).rsqrt()
        merged = seen.transpose(1, 2).contiguous().view(x.shape)
        return merged, rms_norm(x, weight[:5, None]), over_columns, of_another

    inputs, calls = (
        (torch.randn(2, 5, 16, **place), torch.randn(16, **place)),
        calls_of(monkeypatch),
    )
    compiled = torch.compile(function, backend="ck")
    networks.assert_near(compiled(*inputs), function(*inputs))
    assert sorted(name for name, _ in calls) == ["attention", *["rmsnorm"] * 4]
    with torch.profiler.profile() as profile:
        compiled(*inputs)
    assert "aten::clone" not in {event.name for event in profile.events()}


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_llama_layer_leaves_pytorch_no_arithmetic(torch, networks, place, monkeypatch, dynamic):
    from tests.trim.models import gated, rotated

    def function(x, w, cos, sin):
        q, k, v = ((x @ w.T).unflatten(-1, (2, 8)).transpose(1, 2) for _ in range(3))
        seen = torch.nn.functional.scaled_dot_product_attention(
            rotated(q, cos, sin), rotated(k, cos[None, None], sin[None, None]), v
        )
        seen = torch.dropout(seen.transpose(1, 2).reshape(-1, 16), 0.5, False)
        return gated(seen @ w, seen @ w.T)

    calls, compiled = calls_of(monkeypatch), torch.compile(function, backend="ck", dynamic=False)
    for length in (5, 5, 5, 7)[: 4 if dynamic else 3]:
        shapes = ((3, length, 16), (16, 16), (length, 8), (length, 8))
        inputs = [torch.randn(shape, **place) / 4 for shape in shapes]
        for each, axis in zip(inputs, (1, None, 0, 0), strict=True):
            if dynamic and axis is not None:
                torch._dynamo.mark_dynamic(each, axis)
        networks.assert_near(compiled(*inputs), function(*inputs))
    assert calls.count(("rotary", None)) == 2
    assert calls[-1] == ("elementwise", "silu_multiply")
    assert set(ops_of_pytorch(torch, compiled, *inputs)) <= {"clone", "transpose", "view"}


def test_attention_reads_repeated_heads_once(torch, networks):
    def attend(q, k, v, repeat_k, repeat_v):
        return torch.nn.functional.scaled_dot_product_attention(q, repeat_k(k), repeat_v(v))

    def in_a_row(x):
        return x[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2)

    def in_turn(x):
        return x[:, None].expand(-1, 3, -1, -1, -1).flatten(1, 2)

    tensors = torch.randn(2, 6, 5, 8), *torch.randn(2, 2, 2, 7, 8)
    for *ways, copies in ((in_a_row, in_a_row, 0), (in_turn, in_turn, 2), (in_a_row, in_turn, 2)):
        compiled = torch.compile(attend, backend="ck")
        networks.assert_near(compiled(*tensors, *ways), attend(*tensors, *ways))
        assert ops_of_pytorch(torch, compiled, *tensors, *ways).count("clone") == copies


def test_compile_takes_no_other_sum_for_a_rotation(torch, networks, monkeypatch):
    def function(x, y, c):
        def like(first, second, own=x, axis=-1, sign=1):
            return torch.add(own * c, torch.cat([-second, first], axis) * c, alpha=sign)

        return (
            like(x[..., 2:], x[..., :2]),
            like(x[..., :1], x[..., 1:]),
            like(x[..., ::2], x[..., 1::2]),
            like(x[..., :2], y[..., 2:]),
            like(x[:2], x[2:], axis=0),
            like(x[..., :2], x[..., 2:], own=y),
            like(x[..., :2], x[..., 2:], sign=-1),
            x * 2 + torch.cat([-x[..., 2:], x[..., :2]], -1) * c,
            x * c.double() + torch.cat([-x[..., 2:], x[..., :2]], -1) * c,
            torch.nn.functional.silu(x) * c,
            torch.nn.functional.silu(y) * 3,
        )

    inputs, calls = (*torch.randn(2, 4, 4), torch.randn(4)), calls_of(monkeypatch)
    networks.assert_near(torch.compile(function, backend="ck")(*inputs), function(*inputs))
    assert calls == []


def test_a_transposed_residual_is_copied_once(torch, networks):
    def function(image, w):
        x = image.transpose(1, 2) + 1
        for _ in range(3):
            x = x + torch.layer_norm(x, (6,)) @ w
        return torch.layer_norm(x, (6,))

    def returning_it(image, w):
        x = image.transpose(1, 2) + 1
        return x + torch.layer_norm(x, (6,)) @ w

    inputs = torch.randn(2, 6, 5), torch.randn(6, 6)
    compiled = torch.compile(function, backend="ck")
    networks.assert_near(compiled(*inputs), function(*inputs))
    assert ops_of_pytorch(torch, compiled, *inputs) == ["add", "clone", "transpose"]
    found, expected = torch.compile(returning_it, backend="ck")(*inputs), returning_it(*inputs)
    networks.assert_near(found, expected)
    assert found.stride() == expected.stride()


def test_only_spent_results_are_overwritten(torch, networks):
    def function(a, b):
        kept, spent, viewed = a.softmax(0), b.softmax(0), a.softmax(1)
        copy = b.softmax(1)
        return (
            kept,
            kept + b,
            (a + spent).relu(),
            viewed.T,
            viewed * 2,
            copy,
            copy.clone(),
            a.clone(),
        )

    inputs = torch.randn(2, 4, 4).unbind()
    before, compiled = [each.clone() for each in inputs], torch.compile(function, backend="ck")
    for _ in range(3):
        found = compiled(*inputs)
        networks.assert_near([*found, *inputs], [*function(*before), *before])
    assert len({each.data_ptr() for each in (*found, *inputs)}) == 10
    assert {"add_", "relu_", "add", "mul"} <= set(ops_of_pytorch(torch, compiled, *inputs))


def test_a_compiled_result_with_a_gradient_can_be_changed_in_place(torch, networks):
    layer, x = torch.nn.Linear(4, 4), torch.randn(2, 3, 4)

    def function(x):
        return layer(x) + x

    found, expected = (
        each(x).relu_() for each in (torch.compile(function, backend="ck"), function)
    )
    gradients = (torch.autograd.grad(y.sum(), layer.weight) for y in (found, expected))
    networks.assert_near(*gradients)


def test_compile_fuses_nothing_that_would_change_a_result(torch, accelerate, networks):
    def function(a, b, image, w, row):
        twice, widened, scaled, turned = (a @ (b + n) for n in range(4))
        return (
            twice + b,
            twice.relu(),
            widened + torch.stack([a, b]),
            torch.add(scaled, a, alpha=2),
            turned.view(2, 8) + row.repeat(2),
            (a @ a).T + b,
            torch.conv1d(image, w) + row,
            torch.conv1d(image, w).relu() + image,
            b @ b + a.double(),
        )

    shapes = ((4, 4), (4, 4), (2, 4, 4), (4, 4, 1), (4,))
    inputs = [torch.randint(-9, 10, shape).float() for shape in shapes]  # whose sums are exact
    networks.assert_near(torch.compile(function, backend="ck")(*inputs), function(*inputs))


@pytest.mark.sweep
@pytest.mark.parametrize("activation", ["relu", "silu", "tanh_form"])
def test_a_compiled_model_trains_at_any_size(torch, accelerate, networks, mixer, activation):
    (model, x), functional = mixer, torch.nn.functional
    tanh_form = functools.partial(functional.gelu, approximate="tanh")
    model.activation = getattr(functional, activation, tanh_form)
    compiled = torch.compile(model, backend="ck", fullgraph=True, dynamic=True)
    for image in (x, x.repeat(1, 1, 2, 3)):
        expected = networks.with_gradients(model, image)
        networks.assert_near(networks.with_gradients(compiled, image), expected)
        with torch.no_grad():
            networks.assert_near(compiled(image), expected[0])


def test_compile_warns_of_what_it_leaves(torch, accelerate):
    from ck_kernels.torch import FallbackWarning

    x = torch.ones(3, 3, dtype=torch.int64)
    with pytest.warns(FallbackWarning, match=r"aten\.matmul: no kernel takes torch\.int64"):
        assert (torch.compile(lambda x: x @ x, backend="ck")(x) == 3).all()

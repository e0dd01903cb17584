"""The mapping against PyTorch's own samples of its operators: each is right, or left to PyTorch."""

import contextlib
import functools
import warnings

import pytest

pytestmark = pytest.mark.sweep

FUNCTIONAL = """
linear conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
scaled_dot_product_attention layer_norm rms_norm batch_norm group_norm instance_norm
max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d
adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
"""
# These call the ops of the mapping from inside PyTorch, which then relies on their results.
CALLERS = """
einsum tensordot inner linalg.multi_dot linalg.matrix_power linalg.pinv cdist
nn.functional.bilinear nn.functional.multi_head_attention_forward nn.functional.local_response_norm
"""
NAMES = [
    *["matmul", "mm", "mv", "dot", "bmm", "addmm", "addmv", "baddbmm", "softmax"],
    *(f"nn.functional.{name}" for name in FUNCTIONAL.split()),
    *CALLERS.split(),
]


def infos(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from torch.testing._internal.common_methods_invocations import op_db

    return [each for each in op_db if each.name == name]


def channels_last(least_rank, tensor):
    if getattr(tensor, "ndim", 0) < least_rank:
        return tensor
    moved = tensor.detach().movedim(1, -1).contiguous().movedim(-1, 1)
    return moved.requires_grad_(tensor.requires_grad)


def outcome(torch, info, sample):
    """The results and the gradients."""
    from torch.utils._pytree import tree_leaves

    def tensors(values):
        return [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]

    torch.manual_seed(0)
    results = tensors(info.op(sample.input, *sample.args, **sample.kwargs))
    leaves = [t for t in tensors([sample.input, sample.args, sample.kwargs]) if t.requires_grad]
    if not results[0].requires_grad:
        return results, []
    weights = torch.linspace(-1, 2, results[0].numel()).view(results[0].shape).to(results[0])
    return results, torch.autograd.grad(results[0], leaves, weights, allow_unused=True)


@contextlib.contextmanager
def exactly(torch, unfused):
    """Unasked, cuDNN rounds fp32 to TF32, and fused attention its gradients to 16 bits midway."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    backend = sdpa_kernel(SDPBackend.MATH) if unfused else contextlib.nullcontext()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False), backend:
        yield


def assert_right(torch, found, expected, what):
    if found is None or expected is None:
        assert found is expected or not (expected if found is None else found).any(), what
        return
    bound = {8: 1e-9, 4: 2e-4, 2: 0.04}[expected.element_size()]
    largest = expected.double().nan_to_num(0, 0, 0).abs().max() if expected.numel() else 0
    bounds = {"atol": bound * max(float(largest), 1), "rtol": 0, "equal_nan": True}
    torch.testing.assert_close(found, expected, **bounds, msg=lambda text: f"{what}\n{text}")


def steps(tensor):
    return [step for step, length in zip(tensor.stride(), tensor.shape, strict=True) if length > 1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_samples(torch, accelerate, place, name):
    ways = [(torch.float32, False), (torch.bfloat16, False), (torch.float64, True)]
    ways = ways if place["device"] == "cpu" else ways[:2]
    if "attention" in name:  # it has no kernel for fp64
        ways = [*ways, (place["dtype"], True)]
    if "multi_head" in name:
        # Its scores are in the thousands, where one step of bf16 changes which key wins.
        ways = [(torch.float32 if dtype == torch.bfloat16 else dtype, on) for dtype, on in ways]
    served, left = 0, 0
    # PyTorch refuses some 3D pools of one image whose strides look like those of a 2D batch.
    reordered = functools.partial(channels_last, 5 if "pool3d" in name else 4)
    for info in infos(name):
        for dtype, gradients in dict.fromkeys(ways):
            if not info.supports_dtype(dtype, place["device"]):
                continue
            for index, sample in enumerate(info.sample_inputs(place["device"], dtype, gradients)):
                if "max_pool" in name and index % 56 > 1:  # it has thousands
                    continue
                for each in (sample, sample.noncontiguous(), sample.transform(reordered)):
                    unfused = gradients and dtype == torch.bfloat16
                    with exactly(torch, unfused):
                        expected = outcome(torch, info, each)
                    for _ in range(1 if gradients else 2):  # the second call is a replay
                        with exactly(torch, unfused), accelerate("error") as report:
                            found = outcome(torch, info, each)
                        what = f"sample {index} in {dtype}\n{report}"
                        for ours, theirs in zip(found, expected, strict=True):
                            for pair in zip(ours, theirs, strict=True):
                                assert_right(torch, *pair, what)
                        # A model may `view` a result, if PyTorch's is contiguous.
                        for ours, theirs in zip(found[0], expected[0], strict=True):
                            same = ours.is_contiguous() or steps(ours) == steps(theirs)
                            assert same or unfused, what
                    served, left = served + bool(report.served), left + (not report.served)
    print(f"{name}: {served} served, {left} left")
    assert served


@pytest.mark.filterwarnings("ignore")
def test_what_pytorch_refuses_stays_refused(torch, accelerate):
    checked = 0
    for info in (each for name in NAMES for each in infos(name) if each.error_inputs_func):
        for error in info.error_inputs("cpu"):
            sample, checked = error.sample_input, checked + 1
            with pytest.raises(error.error_type, match=error.error_regex), accelerate("error"):
                info.op(sample.input, *sample.args, **sample.kwargs)
                pytest.fail(f"{info.name} took {sample.summary()}")
    assert checked > 80

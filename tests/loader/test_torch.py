"""PyTorch tensors on the CPU, the two references against each other, and the model examples."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import ml_dtypes
import pytest

from buildcfg.verify import Subject
from ck_kernels import _devices
from ck_kernels._arrays.torch_kind import TorchKind
from ck_kernels._call import Call, Request
from ck_kernels._record import Op
from tests.loader.producers import Producer
from tests.ops.checking import check_subjects

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        *((name, name) for name in ("float64", "float32", "float16", "bfloat16")),
        ("int8", "int32"),
        ("float8_e4m3fn", "float16"),
        ("float8_e5m2", "float16"),
    ],
)
def test_every_type_directly_and_through_dlpack(ck, torch, a, given, returned):
    x = a.to(getattr(torch, given))
    for result in (ck.gemm(x, x.T), ck.gemm(x, x.T), torch.from_dlpack(ck.gemm(Producer(x), x.T))):
        assert result.dtype == getattr(torch, returned)
        assert torch.equal(result.float(), a @ a.T)


def test_the_result_is_of_the_first_inputs_kind(ck, torch, a):
    x, y = a.bfloat16(), a.numpy().astype(ml_dtypes.bfloat16)
    assert torch.equal(ck.gemm(x, y), x @ x)
    assert ck.gemm(y, x).dtype == ml_dtypes.bfloat16
    assert torch.equal(ck.gemm(x, x, device=torch.device("cpu"), out_dtype=x.dtype), x @ x)
    assert torch.equal(ck.elementwise("add", a.half(), 1e6), torch.full_like(a.half(), torch.inf))


def test_parameters_are_read(ck, torch, a):
    with torch.no_grad():
        result = ck.gemm(torch.nn.Parameter(a), a)
    assert type(result) is torch.Tensor
    assert not result.requires_grad
    assert torch.equal(result, a @ a)


def test_autograd_learns_that_out_was_written(ck, torch, a):
    for _ in range(2):
        out, weight = a.clone(), torch.nn.Parameter(a.clone())
        loss = (out * weight).sum()
        ck.gemm(a, a, out)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
        with pytest.raises(ck.ArgumentError, match="out requires a gradient"):
            ck.gemm(a, a, weight)
    with torch.no_grad():
        assert torch.equal(ck.gemm(a, a, weight), a @ a)
    with torch.inference_mode():
        assert torch.equal(ck.gemm(a, a, a.clone()), a @ a)


def test_a_lazily_negated_tensor(ck, torch, a):
    number = torch.complex(a, a)
    assert torch.equal(ck.gemm(number.imag, a), a @ a)
    assert torch.equal(ck.gemm(number.conj().imag, a), -a @ a)


def test_an_unaligned_tensor(ck, torch, a):
    ck.gemm(a, a)
    odd = torch.frombuffer(bytearray(145), dtype=a.dtype, offset=1).view(6, 6).copy_(a)
    assert torch.equal(ck.gemm(odd, a), a @ a)


def test_tensors_without_plain_memory_are_refused(ck, torch, a):
    with pytest.raises(ck.DtypeError, match="b is a sparse or nested tensor"):
        ck.gemm(a, a.to_sparse())
    with pytest.raises(ck.ArgumentError, match="a is on the device meta"):
        ck.gemm(a.to("meta"), a)


def test_an_instance_of_each_op_agrees_with_torch(ck):
    from tests.ops.torch_reference import ORACLE

    one_each = {instance.op: instance for instance in ck.instances(dtype="fp32")}
    check_subjects([*map(Subject.of, one_each.values())], "cpu", small=True, oracle=ORACLE)


@pytest.mark.parametrize("dtype", ["fp32", "fp16", "bf16"])
@pytest.mark.parametrize("example", ["transformer_block.py", "resnet_block.py"])
def test_model_examples(ck, monkeypatch, capsys, example, dtype):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [example, "--dtype", dtype])
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")  # exits if the error is large
    assert "against PyTorch" in capsys.readouterr().out


def test_a_host_first_input_waits_for_the_stream_of_a_gpu_tensor(ck, torch, a):
    b, gpu = a.clone(), _devices.parse("cuda:0")
    with (
        mock.patch.object(TorchKind, "device", lambda _, x, name: gpu if x is b else _devices.HOST),
        mock.patch.object(torch._C, "_cuda_getCurrentRawStream", lambda _: 777, create=True),
    ):
        call = Call(Request(Op("gemm", ("out", "a", "b"), ("a", "b")), (), "cuda:0"), [None, a, b])
    assert (call.stream, call.other_streams) == (0, {777})


def test_a_tensor_without_memory_is_refused_after_one_like_it_has_run(ck, torch, a):
    ck.softmax(a[0])
    with pytest.raises(ck.DtypeError, match="x has no memory of its own"):
        torch.vmap(ck.softmax)(a)
    ck.softmax(torch.ones(1).expand(a.shape))  # a sparse tensor has these strides too
    with pytest.raises(ck.DtypeError, match="x is a sparse"):
        ck.softmax(a.to_sparse())

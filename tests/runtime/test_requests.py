"""Calls by name, and packs that know more than the runtime does."""

import json
import re
import shutil

import numpy as np
import pytest

from tests.runtime.instances import ANY, FAST, gemm, product
from tests.runtime.interface import HIP, Status, request, view
from tests.runtime.programs import NATIVE, client_flags, compile_cpp, run
from tests.runtime.test_packs import failure_of

v = view


def kind_abi(root, name="rows"):
    return re.search(rf"^kind name={name} abi=(\w+)", index_of(root).read_text(), re.M)[1]


def index_of(root):
    return root / "packs" / "cpu" / "index.txt"


def declare(folder, *records):
    """Puts records before the units of a pack's index."""
    index = folder / "index.txt"
    index.write_text(index.read_text().replace("unit id=", "\n".join([*records, "unit id="]), 1))


def masked(abi, parameter="type=choice choices=causal,full default=full selects=1"):
    return [
        f"kind name=rows abi={abi}",
        "op name=masked abi=a1 kind=rows signatures=fp16:fp16",
        f"parameter name=mask {parameter}",
        "operand name=out same_as=1 shape=...,n writes=1",
        "operand name=x same_as=1 shape=...,n",
    ]


def masked_instances(*masks):
    line = "op=masked inputs=fp16 output=fp16 family=dl threads=256"
    return {mask: f"{line} mask={mask}" for mask in masks}


def masked_call(**parameters):
    out, x = (v(4, 8, dtype="fp16", device=HIP) for _ in range(2))
    return request("masked", out=out, x=x, **parameters)


def test_operands_go_by_name_and_parameters_have_defaults(runtime):
    x, out = np.float32([[1, 2, 3, 4]]), np.zeros((1, 4), "f")
    runtime.run(request("layernorm", beta=np.float32([10]), x=x, out=out))
    np.testing.assert_allclose(out - 10, [[-1.3416, -0.4472, 0.4472, 1.3416]], atol=1e-3)
    runtime.run(request("layernorm", out=out, x=x, eps=2.75))
    np.testing.assert_allclose(out, [[-0.75, -0.25, 0.25, 0.75]], atol=1e-6)
    total = np.zeros((), "f")
    runtime.run(request("reduce", out=total, x=x))
    assert total == 10


@pytest.mark.parametrize(
    ("more", "epilogue"),
    [({}, "bias"), ({"d1": v(6)}, "add_add"), ({"beta": 2}, "bilinear"), ({"beta": 1}, "bias")],
)
def test_a_choice_without_a_default_follows_the_other_arguments(runtime, more, epilogue):
    record = request("gemm_multi_d", out=v(4, 6), a=v(4, 5), b=v(5, 6), d0=v(6), **more)
    assert runtime.choose(record).epilogue == epilogue


def test_every_result_is_described(bare):
    record = request("gemm_reduce", a=v(4, 5, dtype="fp16"), b=v(5, 6, dtype="fp16"))
    assert bare.infer(record) == ("fp16", [4, 6], [6, 1])
    assert bare.infer(record, "mean_square") == ("fp32", [4], [1])
    assert '"a" is none of its results' in str(failure_of(bare.infer, record, "a"))


ROW = {"out": v(4, 5), "x": v(4, 5)}
IMAGE = {"out": v(1, 1, 4, 4), "x": v(1, 1, 4, 4), "w": v(1, 1, 1, 1)}


@pytest.mark.parametrize(
    ("record", "position", "text"),
    [
        (request("sofmax", **ROW), -1, 'no op is called "sofmax"; the library and its packs have'),
        (request("softmax", **ROW, y=v(4)), -1, 'unknown operand "y"; it has out, x'),
        (request("softmax", **ROW, eps=1), -1, 'unknown parameter "eps"; it has axis'),
        (request("conv_fwd", **IMAGE, dims=3), -1, 'unknown parameter "dims"'),
        (request("softmax", **ROW, axis=0.5), -1, "axis is 0.5, but must be whole"),
        (request("softmax", **ROW, axis=[0, 1]), -1, "axis must be one number"),
        (request("softmax", **ROW, axis="last"), -1, "axis must be one number"),
        (request("softmax", x=v(4, 5)), -1, "operand out is required"),
        (request("softmax", x=v(4, 5), out=v(5, 4)), 1, "out has shape (5, 4)"),
        (request("layernorm", **ROW, eps=np.nan), -1, "eps is nan, but must be finite"),
        (request("reduce", **ROW, axis=[1, -1]), -1, "axis names axis 1 twice"),
        (request("reduce", **ROW, reduction=1), -1, "choose from sum, mean"),
        (request("elementwise", **ROW), -1, "the parameter function is required"),
        (request("conv_fwd", **IMAGE, relu=2), -1, "relu is 2, but must be from 0 to 1"),
        (request("conv_fwd", **IMAGE, stride=[1, 1, 1]), -1, "3 values, and x has 2 spatial"),
    ],
)
def test_a_bad_request_is_named(bare, record, position, text):
    failure = failure_of(bare.run, record)
    assert text in str(failure)
    assert (failure.status, failure.details.operand) == (Status.INVALID_ARGUMENT, position)


def test_a_call_gets_the_instance_of_its_axis(bare, write_pack, mock_driver, cpu_root):
    mock_driver("gfx900")
    declare(write_pack("gfx900", masked_instances("causal", "full")), *masked(kind_abi(cpu_root)))
    assert bare.choose(masked_call(mask="causal")).id == "causal"
    assert bare.choose(masked_call()).id == "full"
    assert " mask=causal shape=rows:4,length:8 " in bare.describe(masked_call(mask="causal"))
    assert "mask causal" in str(failure_of(bare.choose, masked_call(instance="causal")))


def test_a_missing_value_of_an_axis_is_not_built(bare, write_pack, mock_driver, cpu_root):
    mock_driver("gfx900")
    declare(write_pack("gfx900", masked_instances("causal")), *masked(kind_abi(cpu_root)))
    failure = failure_of(bare.choose, masked_call())
    assert (failure.status, failure.details.axes) == (Status.NOT_BUILT, "mask=full")


@pytest.mark.parametrize("change", [{"layout": "blocked"}, {"op": "later"}, {"output": "fp4"}])
def test_what_is_unknown_is_skipped(bare, write_pack, mock_driver, change):
    mock_driver("gfx900")
    write_pack("gfx900", {"odd": product(vector_bytes=16, **change)} | ANY)
    assert bare.choose(gemm(HIP)).id == "any"


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"abi": "old"}, "its kind rows has the ABI old"),
        ({"parameter": "type=tensor_list"}, 'unknown type of parameter "tensor_list"'),
    ],
)
def test_an_op_that_does_not_fit_spoils_no_other(
    bare, write_pack, mock_driver, cpu_root, changes, text
):
    mock_driver("gfx900")
    records = masked(**{"abi": kind_abi(cpu_root)} | changes)
    declare(write_pack("gfx900", masked_instances("full") | ANY), *records)
    assert bare.choose(gemm(HIP)).id == "any"
    failure = failure_of(bare.choose, masked_call())
    assert failure.status == Status.BAD_PACK
    assert text in str(failure)


def test_one_of_our_ops_with_another_abi_is_not_run(bare, root, cpu_root):
    shutil.copytree(cpu_root / "packs", root / "packs")
    text = re.sub(r"(op name=softmax abi=)\w+", r"\1old", index_of(root).read_text())
    index_of(root).write_text(text)
    assert bare.choose(request("layernorm", **ROW)).op == "layernorm"
    failure = failure_of(bare.choose, request("softmax", **ROW))
    assert failure.status == Status.BAD_PACK
    assert "softmax has the ABI old in" in str(failure)


def test_candidates_come_from_every_pack(bare, write_pack, mock_driver, tmp_path, monkeypatch):
    mock_driver("gfx900")
    monkeypatch.setenv("CK_PACK_PATH", str(write_pack("gfx900", ANY, folder=tmp_path / "first")))
    write_pack("gfx900", FAST)
    assert [bare.choose(gemm(HIP, k=k)).id for k in (64, 63)] == ["fast", "any"]


def test_speed_is_data(bare, write_pack, mock_driver):
    mock_driver("gfx900")
    tiles = {name: product(family=name) for name in ("slow", "quick")}
    declare(write_pack("gfx900", tiles), "family name=slow speed=10", "family name=quick speed=90")
    assert bare.choose(gemm(HIP)).id == "quick"


def test_cpp_calls_by_name(cpu_root, tmp_path):
    compile_cpp(NATIVE / "by_name.cpp", *client_flags(cpu_root), "-o", tmp_path / "client")
    assert run(tmp_path / "client").stdout.splitlines() == [
        "0.5 1",
        "4 6",
        "3 7",
        "fp32 2",
        'softmax: unknown parameter "dim"; it has axis',
    ]


@pytest.mark.parametrize(("second", "status"), [("softmax", "ok"), ("layernorm", "wrong")])
def test_the_profiler_holds_any_op_to_its_rival(cpu_root, tmp_path, second, status):
    """The op is softmax under another name, with a second instance."""
    index = shutil.copytree(cpu_root / "packs" / "cpu", tmp_path / "pack") / "index.txt"
    lines = [
        f"kind name=rows abi={kind_abi(cpu_root)}",
        "op name=mine abi=a1 kind=rows signatures=fp32:fp32",
        "parameter name=some_bias type=f64 default=1",
        "operand name=out same_as=1 shape=...,n writes=1",
        "operand name=x same_as=1 shape=...,n",
        *re.findall(r"(?m)^unit .*", index.read_text()),
        *(
            f"instance id={name} op=mine unit={op}_fp32.cpu symbol=ck_{op}_fp32_simd_any "
            "inputs=fp32 output=fp32 family=simd"
            for name, op in (("one", "softmax"), ("two", second))
        ),
    ]
    head = re.sub(r" instances=\d+", "", "".join(index.read_text().splitlines(True)[:2]))
    index.write_text(head + "\n".join(lines) + "\n")
    words = ["mine", "--rows=3", "--length=9", "--some-bias=2", "--time-ms=0", "--json"]
    result = run(
        cpu_root / "bin" / "ck-profiler", *words, status=status != "ok", CK_PACK_PATH=index.parent
    )
    (problem,) = json.loads(result.stdout)["problems"]
    assert {one["id"]: one["status"] for one in problem["instances"]} == {
        "one": "ok",
        "two": status,
    }
    assert problem["verified"] == 27


def test_a_renamed_instance_answers_to_its_former_id(bare, write_pack, mock_driver, tmp_path):
    mock_driver("gfx900")
    write_pack("gfx900", {"renamed": product(formerly="older,old")} | FAST)
    assert bare.choose(gemm(HIP, instance="old")).id == "renamed"
    assert bare.choose(gemm(HIP)).id == "fast"
    line = bare.describe(gemm(HIP)).replace("instance=fast", "instance=old")
    (tmp_path / "tuning").write_text(f"tuning format=1\n{line}\n")
    bare.invoke("set_tuning_file", bytes(tmp_path / "tuning"))
    assert bare.choose(gemm(HIP)).id == "renamed"

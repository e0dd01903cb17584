"""ck-profiler, as a user runs it."""

import json
import re
import shutil

import numpy as np
import pytest

from buildcfg.inputs.catalog import load_catalog
from tests.runtime.instances import ANY, FAST
from tests.runtime.interface import Op, call, view
from tests.runtime.programs import run

PRODUCT = ["--m", 19, "--n", 33, "--k", 21]
CONVOLUTION = (
    "--batch 2 --channels 6 --filters 4 --groups 2 --input 7 --stride 2 --padding 1 --dilation 2"
)
FUNCTIONS = (
    "add subtract multiply divide maximum minimum copy negative abs relu gelu sigmoid tanh exp sqrt"
)


@pytest.fixture
def profiler(cpu_root):
    return lambda *words, **keys: run(cpu_root / "bin" / "ck-profiler", *words, **keys)


def small_problem(op):
    if op.startswith("conv"):
        return CONVOLUTION.split()
    return PRODUCT if "gemm" in op else ["--rows", 9, "--length", 70]


def profile(profiler, op, *words, **keys):
    output = profiler(op, *small_problem(op), *words, "--time-ms=0", "--json", **keys).stdout
    (problem,) = json.loads(output)["problems"]
    return problem


def assert_verified(problem):
    assert problem["verified"] == problem["elements"] > 0
    assert {instance["status"] for instance in problem["instances"]} == {"ok"}


def test_every_op_and_dtype_that_is_built_verifies(profiler, cpu_root):
    ops = profiler("list").stdout.split()
    # The ops without a number have no definition in the profiler.
    by_name_only = load_catalog().declarations.keys() - Op.__members__.keys()
    assert {re.sub(r"\dd_", "_", op) for op in ops} == set(Op.__members__) | by_name_only
    instances = json.loads((cpu_root / "manifest.json").read_text())["instances"]
    kinds = {(one["op"], ",".join(one["dtypes"]), one["output"]) for one in instances}
    kinds |= {("gemm_add_add_layernorm", dtype, dtype) for dtype in ("fp32", "fp16", "bf16")}
    for op, inputs, output in sorted(kinds):
        types = ["--dtype", inputs, "--out-dtype", output]
        if op in by_name_only:
            assert '"status": "ok"' in profiler(op, *types, "--time-ms=0", "--json").stdout
        else:
            assert_verified(profile(profiler, op, *types))


@pytest.mark.parametrize(
    ("op", "option", "values"),
    [
        ("gemm", "--layout", "mk_kn mk_nk km_kn km_nk"),
        ("conv2d_bwd_data", "--layout", "channels_last channels_first"),
        ("batched_gemm_multi_d", "--variant", "bias bias_relu add_add add_add_fastgelu bilinear"),
        ("elementwise", "--variant", FUNCTIONS),
        ("reduce", "--variant", "sum mean max min"),
    ],
)
def test_every_layout_and_variant_verifies(profiler, op, option, values):
    for value in values.split():
        problem = profile(profiler, op, "--dtype=fp32", option, value)
        assert_verified(problem)
        assert op in ("elementwise", "reduce") or value in problem["instances"][0]["id"]


def test_the_ranking_and_its_figures(profiler):
    instances = profile(profiler, "gemm", "--dtype=fp32")["instances"]
    times = [instance["time_us"] for instance in instances]
    assert len(times) > 1
    assert times == sorted(times)
    assert sum(instance["default"] for instance in instances) == 1
    assert instances[0]["tflops"] == pytest.approx(2 * 19 * 33 * 21 / times[0] / 1e6, rel=1e-4)
    moved = 4 * (19 * 21 + 21 * 33 + 19 * 33)
    assert instances[0]["gb_per_s"] == pytest.approx(moved / times[0] / 1e3, rel=1e-4)
    table = profiler(
        "gemm", *PRODUCT, "--time-ms=0", "--instance", instances[1]["id"], "--dtype=fp32"
    )
    assert re.search(r"time \(us\) +TFLOP/s +GB/s\n +1[ *] " + instances[1]["id"], table.stdout)


def test_a_large_result_is_sampled(profiler):
    problem = profile(profiler, "softmax", "--rows=600", "--length=600")
    assert 0 < problem["verified"] < problem["elements"] == 360000


@pytest.mark.parametrize(
    ("op", "stand_in"),
    [("softmax", "layernorm"), ("gemm_reduce", "gemm"), ("gemm_multi_d", "gemm")],
)
def test_a_wrong_kernel_is_caught_and_not_saved(profiler, cpu_root, tmp_path, op, stand_in):
    index = shutil.copytree(cpu_root / "packs" / "cpu", tmp_path / "pack") / "index.txt"
    lines = index.read_text().splitlines()
    other = next(line for line in lines if f" op={stand_in} " in line and "inputs=fp32" in line)
    entry = re.search(r" unit=\S+ symbol=\S+", other)[0]
    swapped = (re.sub(r" unit=\S+ symbol=\S+", entry, x) if f" op={op} " in x else x for x in lines)
    index.write_text("\n".join(swapped) + "\n")
    saved = tmp_path / "tuning.txt"
    problem = profile(
        profiler, op, "--dtype=fp32", "--save", saved, status=1, CK_PACK_PATH=index.parent
    )
    assert {instance["status"] for instance in problem["instances"]} == {"wrong"}
    assert not saved.exists()


@pytest.mark.parametrize("target", ["gfx900", "sm_80"])
def test_a_gpu_with_a_pack_is_the_default(profiler, mock_driver, write_pack, target):
    mock_driver(target)
    settings = {"CK_PACK_PATH": write_pack(target, ANY | FAST), "MOCK_DEVICE": target}
    fits, rejects = profile(profiler, "gemm", "--no-verify", **settings)["instances"]
    assert (fits["id"], fits["target"], fits["status"]) == ("any", target, "ok")
    assert (rejects["id"], rejects["status"]) == ("fast", "rejected")
    assert "16 bytes" in rejects["reason"]
    # The mock runs no kernel, and that must show.
    assert profile(profiler, "gemm", status=1, **settings)["instances"][0]["status"] == "wrong"


def test_dispatch_obeys_what_was_saved(profiler, runtime, tmp_path):
    saved = tmp_path / "tuning.txt"
    saved.write_bytes(b"tuning format=1\r\n# my note\r")
    profile(profiler, "softmax", "--save", saved)
    record = call("gemm", view(19, 33), view(19, 21), view(21, 33))
    for instance in profile(profiler, "gemm", "--dtype=fp32")["instances"]:
        profile(profiler, "gemm", "--dtype=fp32", "--instance", instance["id"], "--save", saved)
        runtime.invoke("set_tuning_file", bytes(saved))
        assert runtime.choose(record).id == instance["id"]
    starts = [" ".join(line.split()[:2]) for line in saved.read_text().splitlines()]
    assert starts == ["tuning format=1", "# my", "call op=softmax", "call op=gemm"]


def test_a_trace_is_tuned_call_by_call(profiler, runtime, tmp_path, monkeypatch):
    trace, saved = tmp_path / "trace.txt", tmp_path / "tuning.txt"
    monkeypatch.setenv("CK_TRACE", str(trace))
    gradients = np.ones((2, 4, 9, 8)), np.ones((2, 6, 4, 6)), np.ones((6, 2, 3, 3))
    runtime.run(call("conv_bwd_data", *gradients, groups=2, stride=(2, 1, 1)))
    runtime.run(call("gemm_add_add_layernorm", *np.ones((5, 4, 4), "f")))
    runtime.run(call("batched_gemm_multi_d", *np.ones((4, 3, 4, 4), "f"), variant="bias_relu"))
    runtime.run(call("elementwise", *np.ones((2, 3, 5)), np.ones(5), variant="add"))
    runtime.run(call("gemm", np.ones((0, 2)), np.ones((0, 2)), np.ones((2, 2))))
    traced = trace.read_text()
    profiler("--trace", trace, "--save", saved, "--time-ms=0")

    def problems(text):
        return [line.split(" target=")[0] for line in text.splitlines()[1:]]

    assert problems(saved.read_text()) == problems(traced)[:-1]
    assert trace.read_text() == traced


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("", "name either an op or --trace"),
        ("gemmm", '"gemmm" is not among the ops that are built for this device: batched_gemm,'),
        ("softmax --dtype int8", "only for: bf16 to bf16"),
        ("gemm --mm 3", "unknown option --mm"),
        ("gemm --m", "--m needs a value"),
        ("gemm --m 1e3", '--m needs a whole number from 1 to 2147483647, not "1e3"'),
        ("gemm --rows 3", "--rows does not apply to gemm"),
        ("gemm 64", "64 does not apply to gemm"),
        ("gemm --layout nt", 'unknown layout "nt"'),
        ("gemm --device gpu", "write cpu, hip:N or cuda:N"),
        ("gemm --device hip", "CK_HIP_LIBRARY"),
        ("gemm --instance nope", 'no instance "nope"'),
        ("reduce --variant prod", "choose from sum"),
        ("conv2d_fwd --input 3x3x3", "one for each of 2 dimension(s)"),
        ("conv2d_fwd --input 2", "that the filter spans"),
        ("gemm --save absent/tuning.txt", "cannot write absent/tuning.txt"),
    ],
)
def test_bad_input_exits_with_2(profiler, words, text):
    result = profiler(*words.split(), status=2)
    assert text in result.stderr
    assert result.stdout == ""


def test_save_leaves_another_file_alone(profiler, tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    assert "`tuning format=1`" in profiler("gemm", "--save", tmp_path / "notes", status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("op", "instance"),
    [
        ("gemm", "gemm_fp32_km_nk_simd_wide"),
        ("gemm_multi_d", "gemm_multi_d_fp16_mk_nk_simd_wide_bilinear"),
        ("softmax", "softmax_fp64_simd_any"),
    ],
)
def test_a_named_instance_supplies_the_defaults(profiler, op, instance):
    problem = profile(profiler, op, "--instance", instance)
    assert [each["id"] for each in problem["instances"]] == [instance]
    assert_verified(problem)


def test_data_types_may_have_their_numpy_names(profiler):
    problem = profile(profiler, "gemm", "--dtype", "Float16,float8_e4m3fn", "--out-dtype", "half")
    assert problem["problem"].startswith("inputs=fp16,fp8 output=fp16 ")

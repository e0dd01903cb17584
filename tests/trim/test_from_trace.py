"""What `buildcfg init --from-trace` keeps."""

import json
import random
from operator import itemgetter
from pathlib import Path

import pytest

import buildcfg
from tests.trim.traces import built, call, full, tiles, trim, write

GEMM = ("gemm", "fp16,fp16", "mk_kn")


def test_on_the_traced_target_the_choice_and_the_tile_for_any_shape_stay(run):
    for target in ("cpu", "gfx942"):
        general, chosen, _, *_ = tiles(target, *GEMM)
        assert trim(run, write("trace", call(chosen, target))) == {target: {general, chosen}}


def test_other_targets_get_every_tile_of_their_own_family(run):
    targets = ["gfx1030", "gfx11-generic", "gfx90a", "sm_90a"]
    trace = write("trace", call(tiles("cpu", *GEMM)[1], "cpu"))
    expected = {target: set(tiles(target, *GEMM)) for target in targets}
    assert trim(run, trace, targets=",".join(targets)) == expected
    # Also one that is named only when building.
    assert built(gpu_targets="gfx1201") == {"gfx1201": set(tiles("gfx1201", *GEMM))}


def test_a_choice_holds_for_a_chip_and_its_generic_but_not_for_other_chips(run):
    general, chosen, *others = tiles("gfx1100", *GEMM)
    trace = write("trace", call(chosen, "gfx1100"))
    assert trim(run, trace, targets="gfx1100,gfx11,gfx1201") == {
        "gfx1100": {general, chosen},
        "gfx11-generic": {general, chosen},
        "gfx1201": {general, chosen, *others},
    }


def test_a_winner_replaces_the_choice_for_its_problem(run):
    general, chosen, winner, *_ = tiles("sm_90a", *GEMM)
    trace = write("trace", call(chosen, "sm_90a"))
    tuning = write("tuning", call(chosen, "sm_90a"), call(winner, "sm_90a", time_us="1.5"))
    assert trim(run, tuning, trace) == {"sm_90a": {general, winner}}
    write("trace", call(chosen, "sm_90a"), call(chosen, "sm_90a", shape="batch:1,m:8,n:8,k:8"))
    assert trim(run, trace, tuning) == {"sm_90a": {general, chosen, winner}}
    result = run("init", "--force", "--from-trace", trace, tuning, "--gpu-targets", "sm_80")
    assert "the winners on sm_90a say nothing" in result.err
    assert built() == {"sm_80": set(tiles("sm_80", *GEMM))}


def test_a_tuning_file_adds_kernels_only_without_a_trace(run):
    gemm, softmax = tiles("cpu", *GEMM)[0], tiles("cpu", "softmax", "fp32")[0]
    tuning = write("tuning", call(gemm, "cpu"), call(softmax, "cpu"))
    assert trim(run, tuning) == {"cpu": {gemm, softmax}}
    result = run("init", "--force", "--from-trace", write("trace", call(gemm, "cpu")), tuning)
    assert "ignoring 1 tuned call" in result.err
    assert built() == {"cpu": {gemm}}


def test_a_batch_of_one_keeps_each_layout_that_a_larger_one_may_have(run):
    general, chosen, *_ = tiles("cpu", *GEMM)
    other = tiles("cpu", "gemm", "fp16,fp16", "mk_nk")[0]
    trace = write("trace", call(chosen, "cpu", layouts="mk_kn,mk_nk"))
    assert trim(run, trace) == {"cpu": {general, chosen, other}}


def test_a_pinned_twin_stays(run):
    pack = full("gfx1100")
    twins = pack.catalog.select(pack.possible & ~pack.built)
    pinned = tiles("gfx1100", *GEMM, among=twins)[1]
    expected = {tiles("gfx1100", *GEMM)[0], pinned}
    assert trim(run, write("trace", call(pinned, "gfx1100"))) == {"gfx1100": expected}


def test_a_composed_op_stays_selected(run):
    op = "gemm_add_add_layernorm"
    parts = [tiles("cpu", "gemm_bias_add_reduce", "bf16,bf16", "mk_nk")[0]]
    parts += [tiles("cpu", "normalize", "bf16")[0]]
    trace = write("trace", *(call(part, "cpu", via=op) for part in parts))
    assert trim(run, trace) == {"cpu": set(parts)}
    assert op in buildcfg.resolve(buildcfg.load()).ops


@pytest.mark.parametrize("seed", range(8))
def test_any_workload_keeps_its_kinds_and_no_others(run, seed):
    targets = ["cpu", "gfx9-4-generic", "gfx90a:xnack+", "gfx942", "sm_80"]
    choose = random.Random(seed)
    calls = [(tiles("cpu", *GEMM)[0], "cpu")]
    for target in choose.choices(targets, k=1 + 10 * seed):
        calls.append((choose.choice(full(target).instances), target))
    kept = trim(run, write("trace", *(call(*each) for each in calls)), targets=",".join(targets))
    kinds = {instance.kind for instance, _ in calls}
    assert all(instance in kept[target] for instance, target in calls)
    for target in targets:
        possible = kinds & {instance.kind for instance in full(target).instances}
        assert {instance.kind for instance in kept[target]} == possible
        assert {i.kind for i in kept[target] if i.takes_any_shape} == possible


def test_the_file_does_not_grow_with_the_shapes(run):
    gemm = tiles("cpu", *GEMM)[0]
    calls = [call(gemm, "cpu", shape=f"batch:1,m:{m},n:8,k:8") for m in range(1, 501)]
    trim(run, write("trace", *calls), targets="gfx9,gfx11,sm_80")
    text = Path("ck.toml").read_text()
    assert "# gemm (fp16, mk_kn): 500 shapes" in text
    assert len(text.splitlines()) < 25
    trim(run, write("trace", *calls[::-1], *calls), targets="gfx9,gfx11,sm_80")
    assert Path("ck.toml").read_text() == text


def test_calls_that_a_target_cannot_run(run):
    fp8 = call(tiles("cpu", "gemm", "fp8,fp8", "mk_nk")[0], "cpu")
    command = ["init", "--force", "--from-trace", write("trace", fp8), "--gpu-targets"]
    assert (
        "trace:2:1: error: gfx1100 cannot run gemm (fp8" in run(*command, "gfx1100", status=2).err
    )
    assert "can run none of the calls" in run(*command, "cpu,gfx1100", status=2).err
    assert not Path("ck.toml").exists()
    write("trace", fp8, call(tiles("cpu", *GEMM)[0], "cpu"))
    assert "note: gfx1100 cannot run gemm (fp8" in run(*command, "cpu,gfx1100").err


def test_a_tile_of_another_version_keeps_them_all(run):
    line = call(tiles("cpu", *GEMM)[0], "cpu") + "_gone"
    assert "_gone" in run("init", "--from-trace", write("trace", line)).err
    assert built() == {"cpu": set(tiles("cpu", *GEMM))}


def test_the_fix_for_a_call_outside_the_trace_adds_it_and_keeps_the_rest(run):
    traced = tiles("cpu", "gemm_multi_d", "fp16,fp16", "mk_nk", "bias")[0]
    trim(run, write("trace", call(traced, "cpu")))
    run("generate", "--out", "out")
    reasons = json.loads(Path("out/packs/cpu/reasons.json").read_text())
    for wanted in (
        ("gemm_multi_d", "fp16,fp16", "mk_nk", "bilinear"),
        ("gemm_multi_d", "fp16,fp16", "mk_kn", "bias"),
        ("gemm", "fp32,fp32", "mk_kn", "none"),
    ):
        fields = itemgetter("op", "inputs", "layout", "epilogue")
        (row,) = [row for row in reasons["absent"] if fields(row) == wanted]
        flags = reasons["reasons"][row["reason"]]["arguments"]
        ids = {i["id"] for i in json.loads(run("plan", "--json", *flags).out)["instances"]}
        assert {traced.id, tiles("cpu", *wanted)[0].id} <= ids

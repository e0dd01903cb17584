"""`buildcfg fit`, as far as it needs no GPU: on times that known figures give."""

import itertools
import random
import statistics
from pathlib import Path

import pytest
import torch

from buildcfg.base.errors import Problems
from buildcfg.inputs.speeds import read_speeds
from buildcfg.speeds.regression import Sample, fit, regrets
from buildcfg.speeds.shapes import FORMATS, PASSES, Convolution, random_problems
from buildcfg.speeds.writing import speeds_text, verdict

TRUTH = {
    "small": {"start": 2000, "task_step": 90, "finish": 0},
    "large": {"start": 6000, "task_step": 30, "finish": 0},
    "split": {"start": 2000, "task_step": 50, "finish": 1500},
}


def calls(seed, noise=0.0):
    """Each tile is the best for some lengths of the sum."""
    dice = random.Random(seed)
    for _ in range(200):
        work = {"start": 1, "task_step": 1000 ** dice.random(), "finish": dice.randint(0, 1)}
        times = {tile: sum(work[n] * v for n, v in each.items()) for tile, each in TRUTH.items()}
        yield {t: Sample(1e-9 * ns * dice.gauss(1, noise), work) for t, ns in times.items()}


def test_exact_times_give_their_figures_back():
    found = fit(list(calls(0)))
    for tile, figures in TRUTH.items():
        given = {name: found[tile].get(name, 0) for name in figures}
        assert given == pytest.approx(figures, rel=0.1, abs=15)


def test_noisy_times_still_choose_well_on_other_calls():
    unseen = list(calls(2))
    assert statistics.mean(regrets(fit(list(calls(1, noise=0.05))), unseen)) < 0.005
    swapped = TRUTH | {"small": TRUTH["large"], "large": TRUTH["small"]}
    assert statistics.mean(regrets(swapped, unseen)) > 0.3


def test_work_that_a_tile_was_never_seen_to_do_is_not_free():
    measured = list(calls(0))
    for call in measured:
        if not call["split"].work["finish"]:
            call["other_split"] = call["split"]
    assert fit(measured)["other_split"]["finish"] > TRUTH["split"]["finish"] / 4


def test_work_that_no_tile_of_a_design_does_gets_no_figure():
    measured = list(calls(0))
    for call in measured:
        if not call["split"].work["finish"]:
            call["direct"] = call["split"]
    assert fit(measured)["direct"].keys() == {"start", "task_step"}


def test_a_product_gets_no_figure_for_the_work_of_convolutions():
    measured = [{"conv_split": call["split"], "conv_small": call["small"]} for call in calls(0)]
    for call in measured:
        if not call["conv_split"].work["finish"]:
            call["gemm_split"] = call["conv_split"]
    assert fit(measured)["gemm_split"].keys() == {"start", "task_step"}


@pytest.mark.parametrize(
    "layer",
    [
        Convolution(4, 6, 9, 3, 2),
        Convolution(4, 6, (9, 8), (1, 7), (2, 1), groups=2),
        Convolution(3, 5, (40,), 3, dilation=4, padding=1),
    ],
    ids=str,
)
def test_a_layer_has_the_shapes_that_pytorch_gives_it(layer):
    x, w, dy = layer.tensors(torch.zeros).values()
    assert getattr(torch, f"conv{x.ndim - 2}d")(x, w, **layer.window).shape == dy.shape


def test_a_tile_that_only_held_out_calls_have_does_not_count_against_the_figures():
    measured = list(calls(0))
    for call in measured[::5]:
        call["rare"] = Sample(1e-9, call["small"].work)
    assert verdict(measured).startswith("too few problems")


def test_what_it_writes_is_read_back(write):
    measured, problems = list(calls(0)), Problems()
    file = write(speeds_text("gfx942:xnack-", 'A "GPU"\n', measured), "speeds.toml")
    speeds = read_speeds(file, problems)
    problems.raise_any()
    assert (speeds.targets, speeds.by_tile) == (("gfx942",), fit(measured))
    assert verdict(measured).startswith("on 40 held-out problems")


def test_the_problems_repeat_and_are_of_every_kind():
    first, again = (list(itertools.islice(random_problems("fp16"), 500)) for _ in range(2))
    assert first == again
    layers = [each for each in first if isinstance(each, Convolution)]
    assert {(each.op, each.layout) for each in layers} == set(itertools.product(PASSES, FORMATS))
    assert {"gemm", "batched_gemm"} < {each.op for each in first}
    assert any(each.groups == each.channels for each in layers)
    assert any(each.channels == 3 for each in layers)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seconds", "soon"], '--seconds is "soon"'),
        (["--out", "notes.txt"], "notes.txt"),
        ([], "PyTorch finds no GPU"),
    ],
)
def test_it_says_what_is_wrong_and_writes_nothing(cli, write, monkeypatch, flags, message):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    write("mine", "notes.txt")
    done = cli("fit", *flags, catalog=None)
    assert done.status != 0
    assert message in done.err
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [("notes.txt", "mine")]

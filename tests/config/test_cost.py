import json
from itertools import islice
from pathlib import Path

import pytest

import buildcfg
from buildcfg.build.calibration.fitting import fit, most_informative_first
from buildcfg.selection.budget import check_wheel_size
from buildcfg.selection.cost import Cost, total, unit_cost
from buildcfg.selection.cost.figures import Figures
from tests.config.support import SOURCES, plan_of


def test_more_costs_more():
    less, more = (buildcfg.estimate(plan_of(dtypes=dtypes)) for dtypes in ("fp16", "fp16,bf16"))
    assert 0 < less.seconds < more.seconds
    assert 0 < less.bytes < more.bytes
    assert 0 < less.memory <= more.memory


def test_a_fit_to_a_sample_predicts_builds_for_other_targets(monkeypatch):
    def true_cost(unit):
        weight = sum(
            (3 if i.family == "dl" else 1) * (2 if "int8" in i.inputs else 1) * len(i.kernel)
            for i in unit.instances
        )
        return Cost(0.2 + weight / 20, 900 + 700 * weight, 10**8 + 10**5 * weight)

    # The sample is chosen by price, and must not change when the shipped figures do.
    monkeypatch.setattr("buildcfg.build.calibration.fitting.unit_cost", true_cost)
    units = plan_of(gpu_targets="gfx906,gfx90a,gfx942,gfx1030,gfx1100,gfx1200").units
    sample = list(islice(most_informative_first(units), len(units) // 2))
    figures = Figures((0, 0, 0), 0, fit({unit: true_cost(unit) for unit in sample}))
    # Whole builds, as promised: the sample favours cheap units, so the dearest alone come out low.
    rest = plan_of(gpu_targets="gfx900,gfx950,gfx1031,gfx11,gfx12").units
    predicted, real = total(Cost(*figures.predict(u)) for u in rest), total(map(true_cost, rest))
    assert predicted.bytes == pytest.approx(real.bytes, rel=0.1)
    assert predicted.seconds == pytest.approx(real.seconds, rel=0.1)


@pytest.mark.parametrize("key", ["wheel_size", "build_time"])
def test_a_budget_fails_at_plan_time_and_names_the_best_cuts(key, cli, write):
    flags = {"gpu_targets": "gfx942", "dtypes": "fp16", "ops": "gemm,softmax"}
    plan = plan_of(**flags)
    cost = buildcfg.estimate(plan)
    value, unit = (cost.bytes, "B") if key == "wheel_size" else (cost.seconds, "s")
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    write(f'[budget]\n{key} = "{value + 0.01:.3f} {unit}"')
    assert cli("check", *arguments).status == 0
    write(f'[budget]\n{key} = "{value - (1 if unit == "B" else 0.01):.3f} {unit}"')
    result = cli("generate", "--out=out", *arguments)
    assert result.status == 1
    assert result.err.startswith(f"ck.toml:2:14: error: the estimated {key}")
    measure = "bytes" if unit == "B" else "seconds"
    dearest_first = sorted(plan.units, key=lambda u: -getattr(unit_cost(u), measure))
    cuts = [line.split("without ")[1] for line in result.err.splitlines() if "without" in line]
    assert cuts == [f"the op {u.op} (enough by itself)" for u in dearest_first]


def test_the_real_wheel_is_checked_too(write):
    plan = plan_of(write('budget.wheel_size = "20 MB"'))
    check_wheel_size(plan, 20_000_000)
    with pytest.raises(buildcfg.BuildError, match=r"over the wheel_size budget of 20\.0 MB"):
        check_wheel_size(plan, 20_000_001)


def test_another_project_states_its_own_figures(cli, write):
    write('gpu_targets = "gfx906"\nbudget.build_time = "12 min"')
    assert "a budget needs figures" in cli("check", catalog=SOURCES).err
    cost = '[cost]\ntime = "5 min"\nsize = "2 MB"\nmemory = "3 GB"\n'
    catalog = write(SOURCES.read_text() + cost, "catalog.toml")
    assert buildcfg.estimate(plan_of("ck.toml", catalog)) == Cost(900, 6_000_000, 3_000_000_000)
    assert cli("check", catalog=catalog).status == 1


@pytest.mark.sweep
def test_calibration_measures_every_platform(cli):
    assert cli("calibrate", "--seconds=1", "--out=figures.json", catalog=None).status == 0
    figures = json.loads(Path("figures.json").read_text())
    traits = {row["trait"] for row in figures["factors"] if row["seconds"] > 0 < row["bytes"]}
    assert {"instance amd", "instance nvidia", "instance cpu"} <= traits
    assert figures["fixed"]["bytes"] > 100_000

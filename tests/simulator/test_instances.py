"""AMD instances against float64, through the public API, on simulated GPUs."""

from dataclasses import replace

import pytest

from buildcfg.inputs.targets import TARGETS
from buildcfg.outputs.emit.units import target_macros
from tests.simulator import checks
from tests.simulator.architectures import GPUS, instances_of, plan_of, plan_of_instances
from tests.simulator.sample import sample


def check_all(machine, instances, small):
    outcomes = machine.run(checks.compare_with_float64, small)
    faults = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
    assert not faults, f"{len(faults)} of {len(outcomes)} failed:\n" + "\n".join(faults)
    assert outcomes.keys() == {each.id for each in instances}
    print(f"{len(outcomes)} instances were right on {sum(outcomes.values())} problems")


@pytest.mark.parametrize("target", GPUS)
def test_a_sample_is_right(simulate, target):
    instances = sample()[target]
    check_all(simulate(plan_of_instances(target, instances)), instances, small=True)


@pytest.mark.sweep
@pytest.mark.parametrize("target", GPUS)
def test_every_instance_is_right(simulate, target):
    check_all(simulate(plan_of(target)), instances_of(target), small=True)


@pytest.mark.sweep
@pytest.mark.parametrize("target", GPUS)
def test_the_sample_is_right_on_larger_problems(simulate, target):
    instances = sample()[target]
    check_all(simulate(plan_of_instances(target, instances)), instances, small=False)


def test_every_amd_target_has_the_source_of_one_that_is_simulated():
    simulated = [TARGETS[name] for name in GPUS]
    for target in TARGETS.values():
        assert target.platform != "amd" or any(
            # Without 8-bit floats, their encoding does not matter.
            target_macros(each)
            == target_macros(replace(target, fp8=each.fp8) if target.fp8 == "none" else target)
            and all(
                set(dtypes) <= set(each.families[name]) for name, dtypes in target.families.items()
            )
            for each in simulated
        ), target.name

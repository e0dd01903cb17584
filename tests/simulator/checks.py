"""What tests run inside a simulated machine."""

import ctypes

import ck_kernels as ck
from buildcfg.verify import Subject
from buildcfg.verify.guards import GUARD_BYTES
from buildcfg.verify.trials import check_subject
from tests.simulator.machine import driver

GPU = "hip:0"


def installed():
    return ck.instances(target=ck.devices()[1].targets[0])


def compare_with_float64(small=True):
    """Runs every instance of the GPU's pack. Returns {id: its number of problems, or its fault}."""
    driver().simulator_set_margin(ctypes.c_size_t(GUARD_BYTES))
    outcomes = {each.id: check_subject(Subject.of(each), GPU, small=small) for each in installed()}
    return {name: each.fault or each.problems for name, each in outcomes.items()}

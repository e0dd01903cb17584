"""Picks the few instances of each architecture that between them reach all the kernels' code."""

import functools

from buildcfg.inputs.targets import TARGETS
from tests.simulator.architectures import GPUS, instances_of


def _traits(target, instance):
    """What running this instance shows. An op is a tile loop, its sources and an epilogue."""
    unit = (target.wave, target.matrix if instance.family != "dl" else "")
    epilogue = dict(instance.parameters).get("epilogue")
    types = (instance.inputs, instance.output)
    traits = {
        ("op on architecture", instance.op, target.name),
        ("types on architecture", types, target.name),
        ("types of op", instance.op, types, epilogue),
        ("sources", instance.op, instance.layout, instance.tile),
    }
    if instance.op == "attention":
        traits.add(("mask", dict(instance.parameters)["mask"], instance.family))
    if not instance.layout:
        traits.add(("row tile", instance.op, instance.tile, target.wave))
    elif instance.op == "gemm":
        # The layout of an operand chooses its reader.
        for reader in instance.layout.split("_"):
            traits.add(("reader", unit, instance.inputs, instance.tile, reader))
    return traits


@functools.cache
def sample():
    """{target: instances}, by a greedy cover of all traits."""
    candidates = [
        (name, instance, _traits(TARGETS[name], instance))
        for name in GPUS
        for instance in instances_of(name)
    ]
    covered, chosen = set(), {name: [] for name in GPUS}
    for least in range(max(len(traits) for *_, traits in candidates), 0, -1):
        for name, instance, traits in candidates:
            if len(traits - covered) >= least:
                covered |= traits
                chosen[name].append(instance)
    return chosen

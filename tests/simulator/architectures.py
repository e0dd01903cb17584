"""The AMD architectures whose kernels differ, and plans for some or all of their instances."""

import functools

import buildcfg
from buildcfg.inputs.targets import parse_targets

# A target for each, and a GPU that runs it, named as HIP names it.
GPUS = {
    "gfx908": "gfx908:sramecc+:xnack-",
    "gfx90a": "gfx90a:sramecc+:xnack-",
    "gfx942": "gfx942:sramecc+:xnack-",
    "gfx950": "gfx950:sramecc+:xnack-",
    "gfx11-generic": "gfx1100",
    "gfx12-generic": "gfx1201",
    "gfx9-generic": "gfx906:sramecc+:xnack-",  # dl on waves of 64
    "gfx10-3-generic": "gfx1030",  # dl on waves of 32
}


def plan_of(targets, **selection):
    """Of every data type and op, unless `selection` says otherwise."""
    dtypes = {dtype for target in parse_targets(targets) for dtype in target.dtypes}
    selection = {"dtypes": sorted(dtypes), "ops": "all", **selection}
    return buildcfg.resolve(buildcfg.load(gpu_targets=targets, environ={}, **selection))


def plan_of_instances(targets, instances):
    dtypes = sorted({dtype for each in instances for dtype in each.inputs})
    rule = "id=" + "|".join(each.id for each in instances)
    return plan_of(targets, dtypes=dtypes, ops=[], include=rule)


@functools.cache
def instances_of(target):
    return plan_of(target).packs[0].instances


def find(target, **wanted):
    """The first of the target's instances that has these fields and parameters."""
    for each in instances_of(target):
        facts = dict(each.parameters)
        if all(getattr(each, key, facts.get(key)) == value for key, value in wanted.items()):
            return each
    raise LookupError(f"{target} has no instance with {wanted}")

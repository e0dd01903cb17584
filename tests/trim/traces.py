"""Trace and tuning files for instances of the real catalog, whichever tiles it has."""

from functools import cache
from pathlib import Path

import buildcfg
from buildcfg.trace.keeping import plan_of


@cache
def full(target):
    (pack,) = plan_of([target]).packs
    return pack


def tiles(target, op, inputs, layout="", epilogue=None, among=None):
    """Of one kind of call, with the one that takes any shape first."""
    found = [
        instance
        for instance in (full(target).instances if among is None else among)
        if (instance.op, ",".join(instance.inputs), instance.layout) == (op, inputs, layout)
        and epilogue in (None, dict(instance.parameters).get("epilogue"))
    ]
    found = [instance for instance in found if instance.kind == found[0].kind]
    return sorted(found, key=lambda instance: not instance.takes_any_shape)


def call(instance, target, shape="batch:1,m:64,n:64,k:64", **more):
    fields = {
        "op": instance.op,
        "inputs": ",".join(instance.inputs),
        "output": instance.output,
        "epilogue": dict(instance.parameters).get("epilogue"),
        "layouts": instance.layout,
        "shape": shape,
        "target": target,
        "instance": instance.id,
    }
    return " ".join(["call", *(f"{k}={v}" for k, v in (fields | more).items() if v)])


def write(kind, *calls):
    Path(kind).write_text("\n".join([f"{kind} format=1", *calls, ""]))
    return kind


def trim(run, *files, targets=""):
    """By target, the instances that the written ck.toml builds."""
    run("init", "--from-trace", *files, "--gpu-targets", targets, "--force")
    return built()


def built(**flags):
    plan = buildcfg.resolve(buildcfg.load(environ={}, **flags))
    return {pack.target.name: set(pack.instances) for pack in plan.packs}


def kinds(target="cpu", **flags):
    """What ./ck.toml builds for one target, each as its ids' pattern."""
    return {instance.call for instance in built(**flags)[target]}


def wish(op, dtype, layouts="", shape="batch:1,m:512,n:512,k:512", **more):
    """A record as `buildcfg trace` writes it, with no choice."""
    inputs = f"{dtype},{dtype}" if layouts else dtype
    fields = {"op": op, "inputs": inputs, "output": dtype, "layouts": layouts, "shape": shape}
    return " ".join(["call", *(f"{k}={v}" for k, v in (fields | more).items() if v)])

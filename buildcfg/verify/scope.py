"""What a run of verify covers on this machine, and what it cannot."""

from __future__ import annotations

import ctypes
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import ck_kernels as ck
from buildcfg.base import words
from buildcfg.base.errors import (
    BuildError,
    InputError,
    Place,
    count,
    enumerate_names,
    quote,
    suggest_or_list,
)
from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.dtypes import parse_dtype
from buildcfg.inputs.targets import TARGETS
from buildcfg.inputs.targets.native import native_targets
from buildcfg.verify.declared import installed_ops
from buildcfg.verify.references import reference_folder
from buildcfg.verify.subjects import Subject, subjects_on
from buildcfg.verify.workers import Task
from ck_kernels import _devices, _runtime

_GPU_PLATFORMS = {"amd": "hip", "nvidia": "cuda"}


@dataclass
class Scope:
    devices: list[ck.Device] = field(default_factory=list)
    packs: list[_runtime.Pack] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # each keeps the run from being a success
    notes: list[str] = field(default_factory=list)


def find_scope(
    ops: Sequence[str], dtypes: Sequence[str], instances: Sequence[str], devices: Sequence[str]
) -> Scope:
    """The arguments are lists as they were typed. An empty one narrows nothing."""
    scope, wanted = Scope(), {parse_dtype(word) for word in _words("--dtypes", dtypes)}
    try:
        scope.packs = _runtime.packs()
        scope.gaps += (f"{p.folder} is refused: {p.refusal}" for p in scope.packs if p.refusal)
        scope.devices = ck.devices()
        found = {each: subjects_on(each) if each.targets else [] for each in scope.devices}
    except ck.Error as error:
        scope.gaps.append(str(error))
        return scope

    labels = [each.label for each in found]
    platforms = {label.partition(":")[0] for label in labels}
    for word in _words("--devices", devices):
        if (platform := word.lower().partition(":")[0]) in {*_GPU_PLATFORMS.values()} - platforms:
            scope.gaps.append(f"there is no device {quote(word)}: {_why_absent(platform)}")
            labels.append(word)
    chosen = _named("--devices", "device", devices, {*labels, *platforms}, {})
    forms = (form for op in installed_ops().values() for form in op.forms)
    groups = {**load_catalog().groups, "all": tuple(installed_ops())} if ops else {}
    names = _named("--ops", "op", ops, {*installed_ops(), *forms}, groups)
    ids = _named(
        "--instances", "instance", instances, {s.id for v in found.values() for s in v}, {}
    )
    for device, subjects in found.items():
        if chosen.isdisjoint([device.label, device.label.partition(":")[0]]):
            continue
        narrowed = [
            each
            for each in subjects
            if not names.isdisjoint([each.op.name, each.form])
            and each.id in ids
            and not (wanted and wanted.isdisjoint(each.instance.dtypes))
        ]
        _add(scope, device, narrowed)
    if not devices:
        _add_absent_gpus(scope)
    if not scope.tasks:
        narrowing = " that the flags name" if any([ops, dtypes, instances, devices]) else ""
        scope.gaps.append(f"nothing was run: this machine can verify no instance{narrowing}")
    return scope


def _words(flag: str, texts: Iterable[str]) -> list[str]:
    lists = [words.split(text) for text in texts]
    if not all(lists):  # an unset shell variable, which must not mean everything
        raise InputError("the list is empty", Place(flag))
    return [word for listed in lists for word, _ in listed]


def _named(
    flag: str,
    noun: str,
    texts: Sequence[str],
    known: Collection[str],
    groups: Mapping[str, Sequence[str]],
) -> set[str]:
    found: set[str] = set()
    by_lower = {name.lower(): name for name in sorted(known)}
    for word in _words(flag, texts):
        matches = [by_lower[name] for name in words.matching(word.lower(), by_lower)]
        if not matches and word.lower() not in groups:
            message = f"{quote(word)} matches no {noun} of this machine"
            raise InputError(
                message, Place(flag), suggest_or_list(word, [*by_lower.values(), *groups])
            )
        found.update(matches, groups.get(word.lower(), ()))
    return found or set(known)


def _add(scope: Scope, device: ck.Device, subjects: list[Subject]) -> None:
    if not device.targets and device.label == "cpu":
        scope.notes.append("no pack for the CPU is installed")
    elif not device.targets:
        scope.gaps.append(
            f"no installed pack runs on {device} ({device.architecture}); "
            "`buildcfg build --gpu-targets native` makes one"
        )
    elif not subjects:
        scope.notes.append(f"{device} has no instance that the flags name")
    lacking: Counter[str] = Counter()
    for subject in subjects:
        try:
            reference_folder(subject.op.name, subject.instance.target)
            scope.tasks.append(Task(device.label, subject.form, subject.id))
        except BuildError as error:
            lacking[f"{error.problems[0].message}; {error.problems[0].hint}"] += 1
    scope.gaps += (f"{count(n, 'instance')} not run on {device}: {x}" for x, n in lacking.items())
    if subjects:
        installed = [each.id for each in ck.instances(target=device)]
        if hidden := len(installed) - len(set(installed)):
            reason = "calls get the instance of the same id in a better pack"
            scope.notes.append(f"{count(hidden, 'instance')} not run on {device}: {reason}")


def _add_absent_gpus(scope: Scope) -> None:
    served = {target for device in scope.devices for target in device.targets}
    if idle := sorted({pack.target for pack in scope.packs if not pack.refusal} - served):
        scope.notes.append(f"not run, as no device here takes them: {enumerate_names(idle, 40)}")
    if len(scope.devices) > 1:
        return
    # A GPU that the system knows, and the runtime does not reach, must not look like a success.
    present = {target.platform: target.name for target in native_targets()}
    built = {TARGETS[name].platform for t in idle if (name := t.partition(":")[0]) in TARGETS}
    for vendor, platform in _GPU_PLATFORMS.items():
        if vendor in present:
            reason = _why_absent(platform)
            scope.gaps.append(f"this machine's {present[vendor]} cannot be used: {reason}")
        elif vendor in built:
            scope.notes.append(_why_absent(platform))


def _why_absent(platform: str) -> str:
    _runtime.library().ck_device_count(
        _devices.platform_of(_devices.parse(platform)), ctypes.c_int32()
    )
    return str(_runtime.last_error())

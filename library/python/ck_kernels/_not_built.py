"""Explains a missing kernel from the packs' reasons.json, with the build that brings it in."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ck_kernels import _installation
from ck_kernels._errors import NotBuiltError, Reason, suggestion
from ck_kernels._forking import importing

Json = dict[str, Any]

# The best target of a chip, where that is not the driver's name for it.
_TARGET_OF_CHIP = {"sm_90": "sm_90a"}


class Wanted(NamedTuple):
    """What the runtime looked for: the strings of a ck_error."""

    message: str
    op: str
    inputs: str
    output: str
    layouts: str
    epilogue: str
    instance: str
    architecture: str
    target: str
    pack_folder: str
    composed_op: str = ""  # from the loader: the op that was called, if `op` is a part of it

    @property
    def chip(self) -> str:
        return self.architecture.partition(":")[0]

    @property
    def kernel(self) -> str:
        inputs = self.inputs.split(",")
        words = [self.composed_op or self.op, "for", " x ".join(dict.fromkeys(inputs))]
        if self.output not in ("", inputs[0]):
            words += ["->", self.output]
        details = [self.layouts.replace(",", " or ")] if self.layouts else []
        if self.epilogue and self.op.endswith("multi_d"):
            details.append(self.epilogue)
        return " ".join(words) + (f" ({', '.join(details)})" if details else "")


def no_kernel(wanted: Wanted) -> NotBuiltError:
    """The device has a pack, and the kernel is not in it."""
    build = _installation.read_json(wanted.pack_folder, "reasons.json")
    own_target = _target_for(wanted, build["gpu_targets"])
    if refusal := _impossibility(build, wanted, own_target):
        return refusal
    reason = _reason(build, wanted)
    kind: Reason
    # A pack for a wider range of chips may lack what this chip can do.
    if _layout_on(wanted.target, build, wanted) is None:
        target, kind = own_target, "no_pack"
        problem = (
            f"{wanted.instance or wanted.kernel} needs the pack for {target}, which is not "
            f"installed; the {wanted.target} pack cannot have it."
        )
    elif reason is None:
        target, kind = wanted.target, "left_out"
        problem = (
            f'the {target} pack has no instance "{wanted.instance}": the selection left it out.'
        )
    else:
        target, kind = wanted.target, "left_out"
        problem = f"{wanted.kernel} was left out of the {target} pack: {reason['text']}."
    split_pack = None if _installation.is_bundled(wanted.pack_folder) else target
    arguments = _arguments(build, wanted, target)
    return _fixable(problem, kind, arguments, [*build["gpu_targets"], target], split_pack)


def no_pack(wanted: Wanted, folders: Sequence[str]) -> NotBuiltError:
    """No pack runs on the device. `folders` are those of the packs for other devices."""
    bundled = [folder for folder in folders if _installation.is_bundled(folder)]
    if folders:
        build = _installation.read_json((bundled or folders)[0], "reasons.json")
        targets = build["gpu_targets"]
        target = _target_for(wanted, targets)
        if refusal := _impossibility(build, wanted, target):
            return refusal
        arguments = _arguments(build, wanted, target)
    else:
        targets, target = [], _target_for(wanted, [])
        if refusal := _refusal_of_the_tool(wanted, target):
            return refusal
        arguments = _arguments_for_everything(wanted)
    problem = f"the pack for {target} is not installed. {wanted.message}"
    return _fixable(problem, "no_pack", arguments, [*targets, target], None if bundled else target)


def _targets_with(build: Json, field: str, name: str) -> list[str]:
    return next((row["targets"] for row in build["possible"] if name in row[field]), [])


def _able_targets(build: Json, wanted: Wanted, layout: str) -> list[str]:
    """Those for which a build can have the kernel in this layout."""
    kind = "/".join((wanted.op, wanted.inputs, wanted.output, layout, wanted.epilogue))
    able = _targets_with(build, "kinds", kind)
    pinned = _targets_with(build, "ids", wanted.instance) if wanted.instance else able
    return [target for target in able if target in pinned]


def _layout_on(target: str, build: Json, wanted: Wanted) -> str | None:
    """The first layout that would do and that the target can have."""
    processor, layouts = target.partition(":")[0], wanted.layouts.split(",")
    return next((each for each in layouts if processor in _able_targets(build, wanted, each)), None)


def _impossibility(build: Json, wanted: Wanted, target: str) -> NotBuiltError | None:
    """The error, if no build for the device's own target can have the kernel."""
    if _layout_on(target, build, wanted) is not None:
        return None
    if not any(target.partition(":")[0] in row["targets"] for row in build["possible"]):
        return _not_possible(wanted, "no target of the library covers it")
    if wanted.instance and not _targets_with(build, "ids", wanted.instance):
        ids = (name for row in build["possible"] for name in row["ids"])
        hint = suggestion(wanted.instance, (name for name in ids if name.startswith(wanted.op)))
        problem = (
            f'the library has no instance "{wanted.instance}"{hint or "."} '
            f'ck_kernels.instances("{wanted.op}") lists the installed ones of this op.'
        )
        return NotBuiltError(problem, "not_possible")
    layouts = wanted.layouts.split(",")
    able = dict.fromkeys(name for each in layouts for name in _able_targets(build, wanted, each))
    if not able:
        problem = f"{wanted.kernel} is not possible: the library has no such kernel on any device"
        return NotBuiltError(problem, "not_possible")
    return _not_possible(wanted, f"it runs on {', '.join(able)}")


def _refusal_of_the_tool(wanted: Wanted, target: str) -> NotBuiltError | None:
    """Without a pack, only buildcfg knows what can be built."""
    with importing:
        try:
            import buildcfg
        except ImportError:
            return None
        rule = f"id={wanted.instance}" if wanted.instance else _rule(wanted, "")
        try:
            only = buildcfg.load(
                gpu_targets=target,
                dtypes="all",
                ops="none",
                include=rule,
                no_rules=True,
                environ={},
            )
            buildcfg.resolve(only)
        except buildcfg.InputError as error:
            return _not_possible(wanted, str(error))
    return None


def _not_possible(wanted: Wanted, why: str) -> NotBuiltError:
    place = "the CPU" if wanted.chip == "cpu" else f"this GPU ({wanted.chip})"
    problem = f"{wanted.instance or wanted.kernel} is not possible on {place}: {why}"
    return NotBuiltError(problem, "not_possible")


def _rule(wanted: Wanted, layout: str) -> str:
    dtype = wanted.inputs.rpartition(",")[2]
    keys = {"op": wanted.composed_op or wanted.op, "dtype": dtype, "layout": layout}
    return ",".join(f"{key}={value}" for key, value in keys.items() if value)


def _arguments(build: Json, wanted: Wanted, target: str) -> list[str]:
    """The flags that keep the build's selection, and give `target` the kernel."""
    reason = _reason(build, wanted)
    given: list[str] = (reason or {}).get("arguments") or build["arguments"]
    if reason and target == build["target"] and not wanted.instance:
        return given
    # The pack's reasons say nothing of another target, or of one instance. An include beats the
    # lists, and an exclude beats an include: so drop those that tell targets or instances apart.
    arguments: list[str] = []
    for word in given:
        if arguments[-1:] == ["--exclude"] and re.search("(^|,)(id|family|tile|target)=", word):
            arguments.pop()
        else:
            arguments.append(word)
    # The layout of a composed op's part would keep its other part out.
    layout = "" if wanted.composed_op else _layout_on(target, build, wanted) or ""
    rules = [] if wanted.instance and not wanted.composed_op else [_rule(wanted, layout)]
    rules += [f"id={wanted.instance}"] if wanted.instance else []
    return arguments + [word for rule in rules for word in ("--include", rule)]


def _arguments_for_everything(wanted: Wanted) -> list[str]:
    """Without a pack there is no selection to keep, so take every op, for the types of the call."""
    dtypes = ",".join(dict.fromkeys(wanted.inputs.split(",")))
    arguments = ["--no-rules", "--ops", "all", *(["--dtypes", dtypes] if dtypes else [])]
    # The include beats a ck.toml that narrows the layouts or families.
    rule = f"id={wanted.instance}" if wanted.instance else _rule(wanted, "")
    return [*arguments, "--include", rule] if rule else arguments


def _reason(build: Json, wanted: Wanted) -> Json | None:
    """Why the pack lacks the kernel; of several layouts that would do, a fixable one."""
    for row in build["absent"]:
        if (row["op"], row["output"]) == (wanted.composed_op, wanted.output):
            whole: Json = build["reasons"][row["reason"]]  # its fix brings in every part
            return whole
    kind = (wanted.op, wanted.inputs, wanted.output, wanted.epilogue)
    reasons: list[Json] = [
        build["reasons"][row["reason"]]
        for layout in wanted.layouts.split(",")
        for row in build["absent"]
        if row["layout"] == layout
        and (row["op"], row["inputs"], row["output"], row["epilogue"]) == kind
    ]
    return min(reasons, key=lambda reason: reason["kind"] != "left_out", default=None)


def _target_for(wanted: Wanted, installed: Iterable[str]) -> str:
    """The device's own target, with the features that keep it from overlapping installed ones."""
    named = {
        feature[:-1]
        for chip, *features in (target.split(":") for target in installed)
        if chip == wanted.chip
        for feature in features
    }
    features = [feature for feature in wanted.architecture.split(":")[1:] if feature[:-1] in named]
    return ":".join([_TARGET_OF_CHIP.get(wanted.chip, wanted.chip), *features])


def _fixable(
    problem: str,
    reason: Reason,
    arguments: Sequence[str],
    targets: Sequence[str],
    split_pack: str | None,
) -> NotBuiltError:
    """`split_pack` is the target whose pack wheel is wanted; None for an all-in-one wheel."""
    words = ["buildcfg", "build", *arguments, "--gpu-targets", ",".join(dict.fromkeys(targets))]
    command = shlex.join([*words, "--split"] if split_pack else words)
    wheel = f"the {split_pack} pack wheel" if split_pack else "the wheel"
    message = (
        f"{problem}\n"
        "To add it and keep what is installed, run\n"
        f"    {command}\n"
        f"and install {wheel} that it prints, with `pip install --force-reinstall --no-deps`."
    )
    return NotBuiltError(message, reason, command)

"""Explains a missing kernel from the packs' reasons.json, with the build that brings it in."""

from __future__ import annotations

import re
import shlex
from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple

from ck_kernels import _installation, _mending
from ck_kernels._errors import NotBuiltError, Reason, suggestion
from ck_kernels._forking import importing

Json = dict[str, Any]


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
    axes: str = ""
    chose_epilogue: bool = False  # from the loader: whether the op has several

    @property
    def chip(self) -> str:
        return self.architecture.partition(":")[0]

    @property
    def other_axes(self) -> list[str]:
        """Those but the epilogue, as reasons.json spells them."""
        return sorted(axis for axis in self.axes.split() if not axis.startswith("epilogue="))

    def accepts(self, epilogue: str, axes: str) -> bool:
        """Until a pack brings an op's own kind, the runtime knows no layout or axis of that."""
        return epilogue == self.epilogue and {*self.other_axes} <= {*axes.split()}

    @property
    def kernel(self) -> str:
        inputs = self.inputs.split(",")
        words = [self.composed_op or self.op, "for", " x ".join(dict.fromkeys(inputs))]
        if self.output not in ("", inputs[0]):
            words += ["->", self.output]
        details = [self.layouts.replace(",", " or ")] if self.layouts else []
        details += [self.epilogue] * self.chose_epilogue + self.other_axes
        return " ".join(words) + (f" ({', '.join(details)})" if details else "")


def no_kernel(wanted: Wanted) -> NotBuiltError:
    """The device has a pack, and the kernel is not in it."""
    build = _installation.read_json(wanted.pack_folder, "reasons.json")
    own_target = _target_for(wanted, build["gpu_targets"], _known_targets(build))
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
    return _with_fix(problem, kind, wanted, target, build, wanted.pack_folder)


def home_of(wanted: Wanted, folders: Sequence[str]) -> list[str]:
    """Those of these packs whose package the kernel belongs in: the library's own, if it can."""
    prefix, packages = f"{wanted.op}/", {}
    for folder in folders:
        rows = _installation.read_json(folder, "reasons.json")["possible"]
        if any(kind.startswith(prefix) for row in rows for kind in row["kinds"]):
            packages[folder] = "" if _installation.is_bundled(folder) else _package_of(folder)
    name = packages.get(wanted.pack_folder, min(packages.values(), default=""))
    return [folder for folder in packages if packages[folder] == name] or list(folders)


def no_pack(wanted: Wanted, folders: Sequence[str]) -> NotBuiltError:
    """None of these packs runs on the device."""
    folder = max(folders, key=_installation.is_bundled, default=None)
    build = _installation.read_json(folder, "reasons.json") if folder else None
    if build:
        target = _target_for(wanted, build["gpu_targets"], _known_targets(build))
        refusal = _impossibility(build, wanted, target)
    else:
        target = _target_for(wanted, [], _targets_of_the_tool())
        refusal = _refusal_of_the_tool(wanted, target)
    problem = f"the pack for {target} is not installed. {wanted.message}"
    return refusal or _with_fix(problem, "no_pack", wanted, target, build, folder)


def _with_fix(
    problem: str,
    reason: Reason,
    wanted: Wanted,
    target: str,
    build: Json | None,
    folder: str | None,
) -> NotBuiltError:
    """`build` is the reasons.json in `folder`, if any pack is installed."""
    layout = (build and _layout_on(target, build, wanted)) or wanted.layouts.partition(",")[0]
    if not build or not folder:
        error = _fixable(problem, reason, _arguments_for_everything(wanted), [], target, folder)
    elif (place := _mending.place_of(folder)) and not _package_of(folder):
        # The layout and the axes of a composed op's part would keep its other part out.
        keys = [f"epilogue={wanted.epilogue}"] * wanted.chose_epilogue + wanted.other_axes
        rule = _rule(wanted, "") if wanted.composed_op else ",".join([_rule(wanted, layout), *keys])
        rules = [] if wanted.instance and not wanted.composed_op else [rule]
        rules += [f"id={wanted.instance}"] if wanted.instance else []
        new_target = "" if target in build["gpu_targets"] else target
        error = _mending.error(problem, reason, rules, new_target, place)
    else:
        arguments = _arguments(build, wanted, target)
        error = _fixable(problem, reason, arguments, build["gpu_targets"], target, folder)
    same = {name: getattr(wanted, name) for name in ("op", "inputs", "output", "axes", "instance")}
    error._kernel = {**same, "layout": layout, "via": wanted.composed_op, "target": target}
    return error


def _package_of(folder: str) -> str:
    """Empty for the library's own."""
    package = _installation.read_json(folder, "manifest.json").get("package")
    return str(package.get("name", "")) if isinstance(package, dict) else ""


def _known_targets(build: Json) -> set[str]:
    return {target for row in build["possible"] for target in row["targets"]}


def _targets_with(build: Json, instance: str) -> list[str]:
    return next((row["targets"] for row in build["possible"] if instance in row["ids"]), [])


def _able_targets(build: Json, wanted: Wanted, layout: str) -> list[str]:
    """Those for which a build can have the kernel in this layout."""
    start = "/".join((wanted.op, wanted.inputs, wanted.output, ""))
    able: dict[str, None] = {}
    for row in build["possible"]:
        for kind in (each for each in row["kinds"] if each.startswith(start)):
            head, _, axes = kind.removeprefix(start).partition(" ")
            its_layout, _, epilogue = head.partition("/")
            if layout in ("", its_layout) and wanted.accepts(epilogue, axes):
                able |= dict.fromkeys(row["targets"])
    pinned = _targets_with(build, wanted.instance) if wanted.instance else able
    return [target for target in able if target in pinned]


def _layout_on(target: str, build: Json, wanted: Wanted) -> str | None:
    """The first layout that would do and that the target can have."""
    processor, layouts = target.partition(":")[0], wanted.layouts.split(",")
    return next((each for each in layouts if processor in _able_targets(build, wanted, each)), None)


def _impossibility(build: Json, wanted: Wanted, target: str) -> NotBuiltError | None:
    """The error, if no build for the device's own target can have the kernel."""
    if _layout_on(target, build, wanted) is not None:
        return None
    if target.partition(":")[0] not in _known_targets(build):
        return _not_possible(wanted, "no target of the library covers it")
    if wanted.instance and not _targets_with(build, wanted.instance):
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
        owner = "its op.toml" if wanted.pack_folder and _package_of(wanted.pack_folder) else ""
        problem = (
            f"{wanted.kernel} is not possible: {owner or 'the library'} has no such kernel on any "
            "device"
        )
        return NotBuiltError(problem, "not_possible")
    return _not_possible(wanted, f"it runs on {', '.join(able)}")


def _targets_of_the_tool() -> Container[str]:
    with importing:
        try:
            from buildcfg.inputs.targets import TARGETS
        except ImportError:
            return ()
    return TARGETS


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
    kind = (wanted.op, wanted.inputs, wanted.output)
    reasons: list[Json] = [
        build["reasons"][row["reason"]]
        for layout in wanted.layouts.split(",")
        for row in build["absent"]
        if layout in ("", row["layout"])
        and (row["op"], row["inputs"], row["output"]) == kind
        and wanted.accepts(row["epilogue"], row.get("axes", ""))
    ]
    return min(reasons, key=lambda reason: reason["kind"] != "left_out", default=None)


def _target_for(wanted: Wanted, installed: Iterable[str], known: Container[str]) -> str:
    """The device's own target, with the features that keep it from overlapping installed ones."""
    if wanted.target.startswith("ptx_") and wanted.chip not in known:
        return wanted.target
    named = {
        feature[:-1]
        for chip, *features in (target.split(":") for target in installed)
        if chip == wanted.chip
        for feature in features
    }
    features = [feature for feature in wanted.architecture.split(":")[1:] if feature[:-1] in named]
    # NVIDIA adds an "a" for all that one chip can do.
    return ":".join([f"{wanted.chip}a" if f"{wanted.chip}a" in known else wanted.chip, *features])


def _advice_for_a_customer(reason: Reason, is_split: bool, package: str, command: str) -> str:
    """Who has a runtime without the tool, and perhaps no compiler."""
    fetch = "Install it from the index that ck-kernels came from:\n    "
    fetch += "python -m ck_kernels install --index URL\nIf the index has none, ask"
    return (
        f"{fetch if reason == 'no_pack' and is_split else 'Ask'} whoever gave you {package} for a "
        f"build that has it, and send them this message. Their command is\n    {command}"
    )


def _fixable(
    problem: str,
    reason: Reason,
    arguments: Sequence[str],
    targets: Sequence[str],
    target: str,
    folder: str | None,
) -> NotBuiltError:
    """`folder` is a pack of the build that `arguments` and `targets` repeat."""
    package = _package_of(folder) if folder else ""
    is_split = not (folder and _installation.is_bundled(folder))
    words = ["buildcfg", "build", *arguments, "--gpu-targets"]
    words.append(",".join(dict.fromkeys([*targets, target])))
    command = shlex.join(words + ["--packs-only" if package else "--split"] * is_split)
    if not _installation.has_tool():
        advice = _advice_for_a_customer(reason, is_split, package or "ck-kernels", command)
        return NotBuiltError(f"{problem}\n{advice}", reason, command)
    wheel = f"the {target} pack wheel" if is_split else "the wheel"
    where = f" beside the ck.toml of {package}" if package else ""
    message = (
        f"{problem}\n"
        f"To add it and keep what is installed, run{where}\n"
        f"    {command}\n"
        f"and install {wheel} that it prints, with `pip install --force-reinstall --no-deps`."
    )
    return NotBuiltError(message, reason, command)

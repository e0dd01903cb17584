"""Narrows the GPU flags of a compile to the targets that are selected for its file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from buildcfg.foreign.symbols.invocation import Invocation, Option
from buildcfg.inputs.targets import KNOWN_TARGETS, Target

_FLAGS = ("--offload-arch", "-gencode", "-arch", "-code")
_NAME = re.compile(r"gfx[\w:+-]+|(?:sm|compute|lto)_\d+[af]?")


def _chip(name: str) -> str:
    """sm_90a and compute_90 are for sm_90, and gfx90a:xnack+ is for gfx90a."""
    nvidia = re.fullmatch(r"(?:sm|compute|lto)_(\d+)[af]?", name)
    return f"sm_{nvidia[1]}" if nvidia else name.partition(":")[0]


def _serves(name: str, target: Target) -> bool:
    chip, _, modes = name.partition(":")
    opposite = {f"{f}{'-' if mode == 'on' else '+'}" for f, mode in target.modes.items()}
    chips = {_chip(target.processor), *(target.runs_on if target.generic else ())}
    return _chip(chip) in chips and opposite.isdisjoint(modes.split(":"))


def _requests(call: Invocation) -> Iterator[tuple[str, str]]:
    """Each target that the command asks for, with the flag that asks for it alone."""
    for value in call.values("--offload-arch"):
        yield from ((name, f"--offload-arch={name}") for name in value.split(","))
    pairs = [_NAME.findall(value) for value in call.values("-gencode")]
    for name in _NAME.findall(" ".join(call.values("-arch")[-1:])):
        virtual = name.replace("sm_", "compute_")
        pairs.append([virtual, *(_NAME.findall(",".join(call.values("-code"))) or [name, virtual])])
    for virtual, *codes in filter(None, pairs):
        yield from ((code, f"-gencode=arch={virtual},code={code}") for code in dict.fromkeys(codes))


def chips_of(call: Invocation) -> set[str]:
    return {_chip(name) for name, _ in _requests(call)}


def unserved(call: Invocation, targets: Sequence[Target]) -> list[Target]:
    names = [name for name, _ in _requests(call)]
    platform = _platform(call)
    return [t for t in targets if t.platform == platform and not any(_serves(n, t) for n in names)]


def only_for_others(call: Invocation, targets: Sequence[Target], or_later: bool) -> list[str]:
    """The chips that the command asks for, if all are known and none is among `targets`.

    `or_later`: what compiles for a plain NVIDIA chip also does for the later ones.
    """
    names = [name for name, _ in _requests(call)]
    chips = [_chip(t.processor) for t in targets if or_later and t.platform == "nvidia"]
    latest = max((int(chip[3:]) for chip in chips), default=0)
    for name in names:
        plain = re.fullmatch(r"(?:sm|compute|lto)_(\d+)", name)
        if (
            _chip(name) not in KNOWN_TARGETS
            or any(_serves(name, target) for target in targets)
            or (plain and int(plain[1]) < latest)
        ):
            return []
    return list(dict.fromkeys(map(_chip, names)))


def _platform(call: Invocation) -> str:
    names = "".join(name for name, _ in _requests(call))
    language = call.language(call.sources[0]) if call.sources else ""
    if "gfx" in names or (language == "hip" and "_" not in names and not call.is_nvcc):
        return "amd"
    return "nvidia" if "_" in names or language == "cuda" else ""


def retargeted(call: Invocation, targets: Sequence[Target], named: bool) -> list[Option]:
    """The options of the command, with those of its targets that are among `targets`.

    If none is, and the user has `named` the targets, these take their place.
    """
    requests = list(_requests(call))
    flags = [flag for name, flag in requests if any(_serves(name, t) for t in targets)]
    if flags and len(flags) == len(requests):
        return call.options
    if not flags and named:
        nvcc = call.is_nvcc or call.has("-gencode", "-arch")
        flags = [
            f"-gencode=arch={t.name.replace('sm_', 'compute_')},code={t.name}"
            if nvcc
            else f"--offload-arch={t.name}"
            for t in unserved(call, targets)
        ]
    if not flags:
        return call.options
    new = [Option(*flag.partition("=")[::2], (flag,)) for flag in dict.fromkeys(flags)]
    return [*new, *(option for option in call.options if option.flag not in _FLAGS)]

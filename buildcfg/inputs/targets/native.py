"""The GPUs of this machine. Nothing but the target `native` and `doctor` asks."""

from __future__ import annotations

import os
import re
from pathlib import Path

from buildcfg.base.errors import InputError, Place, quote
from buildcfg.inputs.targets.names import ordered, parse_target
from buildcfg.inputs.targets.table import KNOWN_TARGETS, Target

_KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def _output(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout if done.returncode == 0 else ""


def _chip(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def _override(node: str) -> str | None:
    """The chip that ROCm is told to report for a node. The node's own variable wins."""
    for variable in (f"{_OVERRIDE}_{node}", _OVERRIDE):
        if value := os.environ.get(variable):
            if not re.fullmatch(r"\s*[0-9]{1,2}\.[0-9]{1,3}\.[0-9]{1,3}", value):
                hint = "ROCm takes three numbers, such as 10.3.0 for gfx1030; mend it or unset it"
                raise InputError(f"{quote(value)} is no version", Place(variable), hint)
            return _chip(*map(int, value.split(".")))
    return None


def _amd_chips() -> list[str]:
    chips = re.findall(r"^\s*Name:\s+(gfx[0-9a-f]+)\s*$", _output("rocminfo"), re.MULTILINE)
    if chips:  # it has applied any override
        return chips
    # Without ROCm, the kernel driver still knows: 90010 is gfx90a, and 0 is a CPU.
    for properties in sorted(_KFD_NODES.glob("*/properties")):
        try:
            found = re.search(r"^gfx_target_version (\d+)", properties.read_text(), re.MULTILINE)
        except OSError:  # a device that this container may not use
            continue
        if found and (version := int(found[1])):
            own = _chip(version // 10000, version // 100 % 100, version % 100)
            chips.append(_override(properties.parent.name) or own)
    return chips


def _nvidia_chips() -> list[str]:
    listed = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    chips = [f"sm_{major}{minor}" for major, minor in re.findall(r"(?m)^(\d+)\.(\d)$", listed)]
    return [f"{chip}a" if f"{chip}a" in KNOWN_TARGETS else chip for chip in chips]


def native_targets(foreign: bool = False, notes: list[str] | None = None) -> tuple[Target, ...]:
    """A target for each kind of supported GPU here. Each other kind adds a line to `notes`."""
    found: list[Target] = []
    for chip in dict.fromkeys(_amd_chips() + _nvidia_chips()):
        try:
            found += parse_target(chip, foreign)
        except InputError:  # an old display adapter must not hide the GPU beside it
            if notes is not None:
                notes.append(f"native leaves out this machine's {chip}, which is not supported")
    return ordered(found)

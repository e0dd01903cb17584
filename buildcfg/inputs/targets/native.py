"""The GPUs of this machine. Nothing but the target `native` and `doctor` asks."""

from __future__ import annotations

import re
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.inputs.targets.names import ordered, parse_target
from buildcfg.inputs.targets.table import Target

_KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")


def _output(*command: str) -> str:
    import subprocess

    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout if done.returncode == 0 else ""


def _amd_chips() -> list[str]:
    chips = re.findall(r"^\s*Name:\s+(gfx[0-9a-f]+)\s*$", _output("rocminfo"), re.MULTILINE)
    if chips:
        return chips
    # Without ROCm, the kernel driver still knows: 90010 is gfx90a, and 0 is a CPU.
    for properties in sorted(_KFD_NODES.glob("*/properties")):
        try:
            found = re.search(r"^gfx_target_version (\d+)", properties.read_text(), re.MULTILINE)
        except OSError:  # a device that this container may not use
            continue
        if found and (version := int(found[1])):
            chips.append(f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}")
    return chips


def _nvidia_chips() -> list[str]:
    listed = _output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    capabilities = re.findall(r"^\d+\.\d$", listed, re.MULTILINE)
    return ["sm_90a" if capability == "9.0" else capability for capability in capabilities]


def native_targets() -> tuple[Target, ...]:
    """A target for each kind of supported GPU here; empty if there is none."""
    found: list[Target] = []
    for chip in _amd_chips() + _nvidia_chips():
        try:
            found += parse_target(chip)
        except InputError:  # an old display adapter must not hide the GPU beside it
            continue
    return ordered(found)

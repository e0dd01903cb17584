"""From this machine's devices to the packs of an index, installed."""

from __future__ import annotations

import ctypes
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence

from ck_kernels import _abi, _devices, _runtime
from ck_kernels._errors import PackError
from ck_kernels._install.choosing import chips_of, pack_targets
from ck_kernels._install.installers import configured_indexes, install_command
from ck_kernels._install.simple_index import Index, canonical, find_index, without_password


def install(
    index: str | None,
    package: Sequence[str] | None,
    gpu_targets: Sequence[str] | None,
    installer: str | None,
    dry_run: bool,
) -> int:
    """Returns 1 if the installer fails, or a GPU is left without kernels."""
    source = find_index([index] if index else configured_indexes())
    packages = [canonical(name) for name in _words(package)] or source.packages
    wanted, served = _wanted(_words(gpu_targets))
    requirements: list[str] = []
    lacking = []
    for label, chips in wanted.items():
        found = [*dict.fromkeys(_best_packs(source, packages, chips))]
        requirements += [each for each in found if each not in requirements]
        _say(f"{label}: {', '.join(found) or 'no pack on the index'}")
        if not found and label not in served and label != "cpu":
            lacking.append(label)
    if not (requirements or served or lacking):
        lacking.append("the CPU")
    status = 0
    if dry_run:
        print(*requirements, sep="\n", end="\n" * bool(requirements))
    elif requirements:
        command = [*install_command(installer), "--index-url", source.url, *requirements]
        _say(shlex.join(map(without_password, command)))
        status = subprocess.run(command, check=False).returncode
        if status == 0 and not gpu_targets:  # this process has made its list of packs already
            status = subprocess.run([sys.executable, "-m", "ck_kernels"], check=False).returncode
    if lacking:
        raise PackError(
            f"{source} has no pack for {' or '.join(lacking)} that goes with "
            f"ck-kernels {source.core_version} on this system. Ask whoever keeps the index for one."
        )
    return int(status != 0)


def report_devices() -> int:
    """Returns 1 if a GPU has no pack that it can use, or no device has any."""
    found = _devices.devices()
    for device in found:
        packs = ", ".join(dict.fromkeys(device.targets)) or "no pack"
        print(f"{device.label}: {device.name} ({device.architecture}): {packs}", flush=True)
    bare = [device for device in found if not device.targets]
    if len(bare) < len(found) and all(device.label == "cpu" for device in bare):
        return 0
    for device in bare:  # the runtime says why it takes none of those that are installed
        handles, count = _abi.PackList(), ctypes.c_size_t()
        if _runtime.library().ck_device_packs(_devices.parse(device), handles, count) != _abi.OK:
            _say(_last_message())
    _say("`python -m ck_kernels install --index URL` installs packs.")
    return 1


def _wanted(words: Sequence[str]) -> tuple[dict[str, list[str]], set[str]]:
    """The chips by what messages call them, and which of those have a pack already."""
    if words:
        return {"cpu": ["cpu"]} | {word: chips_of(word) for word in words}, set()
    found = {
        "cpu" if device.label == "cpu" else f"{device.name} ({device.architecture})": device
        for device in _devices.devices()
    }
    if len(found) == 1:
        _say("note: no GPU was found; --gpu-targets names those of another machine")
        for platform in (_abi.HIP, _abi.CUDA):
            if _runtime.library().ck_device_count(platform, ctypes.c_int32()) != _abi.OK:
                _say(f"note: {_last_message()}")
    served = {label for label, device in found.items() if device.targets}
    return {label: [device.architecture] for label, device in found.items()}, served


def _best_packs(index: Index, packages: Sequence[str], chips: Sequence[str]) -> Iterator[str]:
    for package in packages:
        for chip in chips:
            offers = (index.requirement(package, target) for target in pack_targets(chip))
            if best := next(filter(None, offers), None):
                yield best


def _words(texts: Sequence[str] | None) -> list[str]:
    return re.findall(r"[^\s,;]+", " ".join(texts or ()).lower())


def _last_message() -> str:
    return _runtime.text(_runtime.library().ck_last_error().contents.message)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)

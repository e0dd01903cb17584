"""The environment's variables: ours, other tools', and those that are set in vain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from buildcfg.base import words
from buildcfg.base.errors import InputError, enumerate_names, quote
from buildcfg.inputs.config.model import LISTS
from buildcfg.inputs.config.values import NATIVE
from buildcfg.inputs.targets import TARGETS, parse_target, split_targets

# By the flag that each stands for.
VARIABLES = {key: f"CK_{key.upper()}" for key in (*LISTS, "axis", "exclude", "include", "preset")}

# Other tools set these, so they count only where nothing of ours names a target.
_NVIDIA_VARIABLES = ("TORCH_CUDA_ARCH_LIST", "CUDAARCHS")
AMBIENT_VARIABLES = (
    *("GPU_TARGETS", "AMDGPU_TARGETS", "GPU_ARCHS", "PYTORCH_ROCM_ARCH"),
    *_NVIDIA_VARIABLES,
)
_THIS_MACHINE = (NATIVE, "auto")
_EVERY_ARCHITECTURE = ("all", "all-major", "common")

# The names of CMake's -D settings, and near misses, each with what to use in its place.
_UNREAD = {
    **dict.fromkeys(("DTYPES", "CK_DTYPE"), "CK_DTYPES"),
    **dict.fromkeys(("OPS", "CK_OP"), "CK_OPS"),
    **dict.fromkeys(("CK_TARGETS", "CK_GPU_TARGET", "GPU_TARGET"), "CK_GPU_TARGETS"),
    "CK_AXES": "CK_AXIS",
    "CK_PRESETS": "CK_PRESET",
    "CK_CONFIG": "--config",
    "CK_CATALOG": "--catalog",
    "CK_NO_RULES": "--no-rules",
    "CK_LOCKED": "--locked",
}


def is_empty(text: str) -> bool:
    """Empty text counts as unset. An empty list does not."""
    return not words.split(text) and text.strip() != "[]"


def _is_folder(name: str, text: str) -> bool:
    """Users of Composable Kernel keep the path of its headers under this name."""
    return name == VARIABLES["include"] and "=" not in text


def own_values(environ: Mapping[str, str]) -> dict[str, str]:
    """By flag."""
    return {
        key: environ[name]
        for key, name in VARIABLES.items()
        if name in environ and not _is_folder(name, environ[name])
    }


def unread_notes(environ: Mapping[str, str]) -> Iterator[str]:
    for name in AMBIENT_VARIABLES:  # to other tools, an empty one may mean "every GPU"
        if name in environ and is_empty(environ[name]):
            yield f"{name} is empty, which counts as unset"
    for name in VARIABLES.values():
        if not is_empty(text := environ.get(name, "")) and _is_folder(name, text):
            yield f"{name}={quote(text)} is not used: it is no rule"
    for name, other in _UNREAD.items():
        if not is_empty(environ.get(name, "")):
            yield f"{name}={quote(environ[name])} in the environment is not read: use {other}"


def ambient_targets(name: str, text: str, foreign: bool, notes: list[str]) -> list[str]:
    """The words to take from one of AMBIENT_VARIABLES.

    Images set NVIDIA's lists for every program in them, so what we lack there is only noted.
    """
    if name not in _NVIDIA_VARIABLES:
        return [text]
    found: list[str] = []
    lacking: list[str] = []
    for word, _ in split_targets(text, foreign):
        if word.lower() in _THIS_MACHINE:
            found.append(NATIVE)
        elif word.lower() in _EVERY_ARCHITECTURE and not foreign:
            found += [t.name for t in TARGETS.values() if t.capability and not t.is_ptx]
        else:
            # Alone, "90a" could be AMD's chip. Here it cannot.
            chip = f"sm_{word}" if word[0].isdigit() else word
            names = _names(chip, foreign)
            found += names
            lacking += [] if names else _names(chip, foreign=True) or [quote(word)]
    if lacking:
        notes.append(f"{name} names {enumerate_names(lacking)}, for which there are no kernels")
    return found


def _names(word: str, foreign: bool) -> list[str]:
    try:
        return [target.name for target in parse_target(word, foreign)]
    except InputError:
        return []

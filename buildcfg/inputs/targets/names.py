"""From what people type to targets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from buildcfg.base import words
from buildcfg.base.errors import InputError, quote, suggest
from buildcfg.inputs.targets.products import (
    MOST_WORDS,
    is_like_a_product,
    product_target,
    suggest_product,
)
from buildcfg.inputs.targets.table import FOREIGN_TARGETS, KNOWN_TARGETS, TARGETS, Target

# A bare family is the fewest code objects that cover it.
BARE_FAMILIES = {
    "gfx9": ("gfx9-generic", "gfx908", "gfx90a", "gfx942", "gfx950"),
    "gfx10": ("gfx10-1-generic", "gfx10-3-generic"),
    "gfx11": ("gfx11-generic",),
    "gfx12": ("gfx12-generic",),
}
# As ROCm's own build (TheRock) has them. It has since split gfx90X into a family for each chip.
_ROCM_FAMILIES = {
    "gfx900-dgpu": ("gfx900",),
    "gfx906-dgpu": ("gfx906",),
    "gfx908-dcgpu": ("gfx908",),
    "gfx90a-dcgpu": ("gfx90a",),
    "gfx90c-igpu": ("gfx90c",),
    "gfx90X-all": ("gfx906", "gfx908", "gfx90a"),
    "gfx90X-dcgpu": ("gfx906", "gfx908", "gfx90a"),
    "gfx90X-dgpu": ("gfx906",),
    "gfx94X-all": ("gfx942",),
    "gfx94X-dcgpu": ("gfx942",),
    "gfx950-all": ("gfx950",),
    "gfx950-dcgpu": ("gfx950",),
    "gfx101X-all": ("gfx1010", "gfx1011", "gfx1012"),
    "gfx101X-dgpu": ("gfx1010", "gfx1011", "gfx1012"),
    "gfx103X-all": TARGETS["gfx10-3-generic"].runs_on,
    "gfx103X-dgpu": ("gfx1030", "gfx1031", "gfx1032", "gfx1034"),
    "gfx103X-igpu": ("gfx1033", "gfx1035", "gfx1036"),
    "gfx110X-all": ("gfx1100", "gfx1101", "gfx1102", "gfx1103"),
    "gfx110X-dgpu": ("gfx1100", "gfx1101", "gfx1102"),
    "gfx110X-igpu": ("gfx1103",),
    "gfx115X-all": ("gfx1150", "gfx1151", "gfx1152", "gfx1153"),
    "gfx115X-igpu": ("gfx1150", "gfx1151", "gfx1152", "gfx1153"),
    "gfx120X-all": ("gfx1200", "gfx1201"),
    "gfx125X-all": ("gfx1250",),
    "gfx125X-dcgpu": ("gfx1250",),
}


def _of_kind(kind: str, *more: str) -> tuple[str, ...]:
    """Across ROCm's families, of which the one that it has split is left aside."""
    families = (f for f in _ROCM_FAMILIES if f.endswith(f"-{kind}") and f != "gfx90X-dcgpu")
    return tuple(sorted({*more, *(chip for f in families for chip in _ROCM_FAMILIES[f])}))


ALIASES: Mapping[str, tuple[str, ...]] = {
    **BARE_FAMILIES,
    **_ROCM_FAMILIES,
    "dcgpu-all": _of_kind("dcgpu"),
    "dgpu-all": _of_kind("dgpu", *_ROCM_FAMILIES["gfx120X-all"]),
    "igpu-all": _of_kind("igpu"),
}
# As TORCH_CUDA_ARCH_LIST has them.
_NVIDIA_GENERATIONS = {
    "maxwell": ("sm_50", "sm_52"),
    "pascal": ("sm_60", "sm_61"),
    "volta": ("sm_70",),
    "turing": ("sm_75",),
    "ampere": ("sm_80", "sm_86"),
    "ada": ("sm_89",),
    "hopper": ("sm_90",),
    "blackwell": ("sm_100", "sm_103", "sm_120", "sm_121"),
}

_ALIASES = {name.lower(): members for name, members in ALIASES.items()} | _NVIDIA_GENERATIONS
_SUFFIX = re.compile(r"[:_-](xnack|sramecc)(\+|[_-]on|[_-]off|-)?")
_CUDA = re.compile(r"(?:sm|compute)?[_-]?(\d{1,2})\.?(\d)([af]?)(?:-real|-virtual)?")
_PTX = re.compile(r"\+ptx\b", re.IGNORECASE)
_RETIRED = "was an early MI300 that compilers have dropped; every MI300 that is sold is gfx942"
_REFUSALS = {
    "90a": 'it could be AMD\'s "gfx90a" or NVIDIA\'s "sm_90a": write one of those',
    "ptx": 'put it after a chip, as in "9.0+PTX", or name a target such as ptx_90',
    "all": 'name the targets, or use the shipped preset "full"',
    "amd": "a vendor may be named only in a rule; name a chip or a family, such as gfx942 or gfx11",
    "nvidia": "a vendor may be named only in a rule; name a chip, such as sm_80",
}
_UNKNOWN_PRODUCT = (
    "`buildcfg list products` has no GPU of that name, so name its target:\n"
    "`rocminfo` shows that, and so does `nvidia-smi --query-gpu=compute_cap --format=csv`"
)


def split_targets(text: str, foreign: bool = False) -> list[tuple[str, int]]:
    """As words.split, but "9.0+PTX" and a product's name stay whole, also an unknown one.

    For a `foreign` catalog "+PTX" is passed over: that is left to the library's own build.
    """
    found = [
        (word, start)
        for word, start in words.split(text)
        if not (start > 1 and text[start - 1] + word.upper() == "+PTX")
    ]
    named = [
        (
            word + (ptx[0] if (ptx := _PTX.match(text, start + len(word))) and not foreign else ""),
            start,
        )
        for word, start in _whole_names(text, found)
    ]
    # In a list of NVIDIA's numbers, such as "80;90a", it is not AMD's chip.
    if len({word for word, _ in found}) > 1 and all(_CUDA.fullmatch(word) for word, _ in found):
        return [
            (f"sm_{word}" if _PTX.sub("", word) == "90a" else word, start) for word, start in named
        ]
    return named


def _whole_names(text: str, found: list[tuple[str, int]]) -> list[tuple[str, int]]:
    result, first = [], 0
    while first < len(found):
        word, start = found[first]
        taken = 1
        for length in range(2, min(MOST_WORDS, len(found) - first) + 1):
            last, offset = found[first + length - 1]
            phrase = text[start : offset + len(last)]
            if product_target(phrase) or is_like_a_product(phrase):
                word, taken = phrase, length
        result.append((word, start))
        first += taken
    return result


def _processors(name: str, foreign: bool) -> tuple[str, ...]:
    dashed = name.replace("_", "-")
    for alias in (dashed, f"{dashed}-all"):
        if alias in _ALIASES:
            return _ALIASES[alias]
    if cuda := _CUDA.fullmatch(name):
        name = "sm_" + "".join(cuda.groups())
    product = product_target(name) or ""
    if foreign:  # its own build says whether it wants PTX, and may use all that a product has
        name = name.replace("ptx_", "sm_")
        product += "a" * (f"{product}a" in FOREIGN_TARGETS)
    for candidate in (name, dashed, dashed.replace("-", "_"), product):
        if candidate in KNOWN_TARGETS:
            # Our kernels use nothing that sm_100a or sm_100f adds to sm_100.
            plain = candidate.rstrip("af") if candidate.startswith("sm_") else candidate
            stands_in = not foreign and candidate not in TARGETS and plain in TARGETS
            return (plain if stands_in else candidate,)
    return ()


def _nvidia_targets(table: Mapping[str, Target]) -> str:
    chips = (t for t in table.values() if t.capability and not t.is_ptx)
    nvidia = sorted(chips, key=lambda t: t.capability)
    return f"the NVIDIA targets are {', '.join(map(str, nvidia))}"


def _unknown_hint(name: str, table: Mapping[str, Target]) -> str:
    if name in _REFUSALS:
        return _REFUSALS[name]
    if f"gfx{name}" in table:
        return f'did you mean "gfx{name}"?'
    if _CUDA.fullmatch(name):
        return _nvidia_targets(table)
    if re.fullmatch(r"gfx[678]\d[0-9a-c]", name):
        return "AMD GPUs before gfx900 are not supported"
    if words.is_glob(name):
        return "globs do not name targets; use a family such as gfx11 or gfx110X-all"
    if is_like_a_product(name) and not name.startswith(("gf", "gx")):  # those are typos of gfx
        return suggest_product(name) or _UNKNOWN_PRODUCT
    return suggest(name, [*table, *ALIASES, "native"]) or "`buildcfg list targets` shows them all"


def _foreign_hint(name: str, target: Target) -> str:
    """For a target that only other libraries have kernels for."""
    if target.platform == "amd":
        return f"{target} {_RETIRED}" if target.fp8 == "fnuz" else _unknown_hint(name, TARGETS)
    hint = f"there are no kernels for {target}: only another library's catalog can name it"
    if product_target(name):
        return f"{hint}\n`buildcfg list products` shows the GPUs that have kernels"
    return f"{_nvidia_targets(TARGETS)}\n{hint}"


def parse_target(word: str, foreign: bool = False) -> tuple[Target, ...]:
    """The targets that one name, family or product stands for.

    With `foreign`, it is for another library's catalog, so we need have no kernels for them.
    """
    text = word.lower().removeprefix("amdgcn-amd-amdhsa--")
    name = _PTX.sub("", _SUFFIX.sub("", text))
    if ":" in name:
        raise InputError(
            f"unknown target feature in {quote(word)}",
            hint="the suffixes are :xnack+, :xnack-, :sramecc+ and :sramecc-",
        )
    processors = () if name in _REFUSALS else _processors(name, foreign)
    hint = ""
    if not processors:
        hint = _unknown_hint(name, KNOWN_TARGETS if foreign else TARGETS)
    elif not foreign and processors[0] in FOREIGN_TARGETS:
        hint = _foreign_hint(name, FOREIGN_TARGETS[processors[0]])
    elif _PTX.search(text) and not KNOWN_TARGETS[processors[0]].capability:
        hint = 'PTX is for NVIDIA GPUs: remove "+PTX"'
    if hint:
        raise InputError(f"unknown target {quote(word)}", hint=hint)
    if not foreign and (name.endswith("-virtual") or _PTX.search(text)):
        ptx = f"ptx_{TARGETS[processors[-1]].capability}"
        processors = (ptx,) if name.endswith("-virtual") else (*processors, ptx)
    modes: dict[str, str] = {}
    for feature, sign in _SUFFIX.findall(text):
        mode = "on" if sign.endswith(("+", "on")) else "off"
        if not sign or modes.setdefault(feature, mode) != mode:
            raise InputError(
                f"{quote(word)} must set {feature} either on or off",
                hint=f"write :{feature}+ or :{feature}-, or leave it out to run with both",
            )
    return tuple(_with_modes(KNOWN_TARGETS[processor], modes, word) for processor in processors)


def _with_modes(target: Target, modes: Mapping[str, str], word: str) -> Target:
    for feature in modes:
        if feature not in target.features:
            raise InputError(
                f"{quote(word)} is not a target: {target} has no {feature} setting",
                hint=f"remove the {feature} suffix",
            )
    return next(variant for variant in target.variants() if variant.modes == modes)


def ordered(targets: Iterable[Target]) -> tuple[Target, ...]:
    """Sorted and unique. Refuses two forms of one processor that a device could both load."""
    result = sorted(set(targets), key=lambda target: target.name)
    for index, first in enumerate(result):
        for second in result[index + 1 :]:
            if first.overlaps(second):
                raise InputError(
                    f"the targets {first} and {second} overlap",
                    hint="a device could load either: keep one, or give them opposite suffixes",
                )
    return tuple(result)


def parse_targets(text: str, foreign: bool = False) -> tuple[Target, ...]:
    """The targets of a whole list."""
    listed = split_targets(text, foreign)
    return ordered(target for word, _ in listed for target in parse_target(word, foreign))

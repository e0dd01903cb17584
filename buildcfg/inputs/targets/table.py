"""The target table. Capabilities come from here, never from a name's prefix."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Literal

from buildcfg.inputs.dtypes import DTYPES, EIGHT_BIT_FLOATS

Platform = Literal["amd", "nvidia", "cpu"]
Mode = Literal["any", "on", "off"]
Encoding = Literal["ocp", "fnuz", "none"]
Families = Mapping[str, tuple[str, ...]]

_SIGNS = {"on": "+", "off": "-"}
_EXTENSIONS = {"amd": ".hsaco", "nvidia": ".cubin", "cpu": ".so"}
GPU_EXTENSIONS = (".hsaco", ".cubin", ".ptx")
UNIT_EXTENSIONS = (*GPU_EXTENSIONS, ".so")


@dataclass(frozen=True)
class Target:
    processor: str  # the name without feature suffixes
    platform: Platform
    runs_on: tuple[str, ...]  # the chips that can load its code
    families: Families = field(compare=False)  # each with the data types that it serves
    wave: int = 0
    elf_machine: int = 0  # AMD: the low byte of e_flags
    ptx: int = 0  # NVIDIA: the version of PTX that it is compiled through, as 84 for 8.4
    tegra: bool = False  # NVIDIA: it shares no cubins with other chips
    generic: bool = False
    matrix: str = ""  # the generation of an AMD matrix unit
    fp8: Encoding = "none"
    features: tuple[str, ...] = ()  # the suffixes that are legal
    sramecc: Mode = "any"
    xnack: Mode = "any"

    @property
    def modes(self) -> dict[str, Mode]:
        """The features that the name fixes, in clang's order."""
        both: dict[str, Mode] = {"sramecc": self.sramecc, "xnack": self.xnack}
        return {feature: mode for feature, mode in both.items() if mode != "any"}

    @cached_property
    def name(self) -> str:
        return self.processor + "".join(f":{f}{_SIGNS[mode]}" for f, mode in self.modes.items())

    @cached_property
    def file_name(self) -> str:
        """The name as files, wheels and CI jobs spell it."""
        return self.processor + "".join(f"-{f}-{mode}" for f, mode in self.modes.items())

    @property
    def identifier(self) -> str:
        return self.file_name.replace("-", "_")

    @property
    def capability(self) -> int:
        """NVIDIA's compute capability, as 90 for sm_90a; 0 on other platforms."""
        number = self.processor.partition("_")[2].rstrip("af")
        return int(number) if self.platform == "nvidia" else 0

    @property
    def is_ptx(self) -> bool:
        """Whether its units are PTX, which the driver compiles for the chip that it finds."""
        return self.processor.startswith("ptx_")

    @property
    def compiled_for(self) -> str:
        """The processor as compilers call it."""
        return self.processor.replace("ptx_", "sm_")

    @property
    def oldest_cuda(self) -> tuple[int, int]:
        """NVIDIA: the first release whose ptxas and driver read its version of PTX."""
        major, minor = divmod(self.ptx, 10)
        return major + 4, minor + (86 <= self.ptx < 90)

    @property
    def extension(self) -> str:
        return ".ptx" if self.is_ptx else _EXTENSIONS[self.platform]

    @property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(d for d in DTYPES if any(d in served for served in self.families.values()))

    def variants(self) -> Iterator[Target]:
        """This processor with every legal set of suffixes, the bare name first."""
        every: tuple[Mode, ...] = ("any", "on", "off")
        choices = [every if f in self.features else every[:1] for f in ("sramecc", "xnack")]
        for sramecc, xnack in product(*choices):
            yield replace(self, sramecc=sramecc, xnack=xnack)

    def overlaps(self, other: Target) -> bool:
        """Whether both are for one processor, and some device would load either."""
        return self.processor == other.processor and all(
            other.modes.get(feature, mode) == mode for feature, mode in self.modes.items()
        )

    def __str__(self) -> str:
        return self.name


_NARROW = ("fp16", "bf16", "int8")
_DL = {"dl": tuple(name for name in DTYPES if name not in EIGHT_BIT_FLOATS)}

_MATRIX_UNITS: dict[str, tuple[str, tuple[str, ...]]] = {
    "CDNA1": ("xdl", ("fp32", *_NARROW)),
    "CDNA2": ("xdl", ("fp64", "fp32", *_NARROW)),
    "CDNA3": ("xdl", ("fp64", "fp32", *_NARROW)),
    "CDNA4": ("xdl", ("fp64", "fp32", *_NARROW)),
    "RDNA3": ("wmma", _NARROW),
    "RDNA4": ("wmma", _NARROW),
}

_XNACK = ("xnack",)
_BOTH = ("sramecc", "xnack")


def _amd(
    machines: Mapping[str, int],
    wave: int,
    features: tuple[str, ...] = (),
    matrix: str = "",
    fp8: Encoding = "none",
) -> list[Target]:
    families: dict[str, tuple[str, ...]] = dict(_DL)
    if matrix:
        family, served = _MATRIX_UNITS[matrix]
        families = {family: served + (EIGHT_BIT_FLOATS if fp8 != "none" else ()), **_DL}
    return [
        Target(
            processor=name,
            platform="amd",
            runs_on=_GENERICS.get(name, (name,)),
            families=families,
            wave=wave,
            elf_machine=machine,
            generic=name in _GENERICS,
            matrix=matrix,
            fp8=fp8,
            features=features,
        )
        for name, machine in machines.items()
    ]


def _nvidia(
    name: str,
    fp8: bool = False,
    mma: bool = True,
    wgmma: bool = False,
    ptx: int = 84,
    tegra: bool = False,
) -> Target:
    families: dict[str, tuple[str, ...]] = {}
    families |= {"wgmma": (*_NARROW, *EIGHT_BIT_FLOATS)} if wgmma else {}
    families |= {"mma": ("fp64", *_NARROW, *(EIGHT_BIT_FLOATS if fp8 else ()))} if mma else {}
    return Target(
        name,
        "nvidia",
        (name.removesuffix("a"),),
        families | _DL,
        wave=32,
        ptx=ptx,
        tegra=tegra,
        fp8="ocp" if fp8 else "none",
    )


def _with_later_chips(*targets: Target) -> Iterator[Target]:
    """A cubin runs on the later chips of its major version, and PTX on every later chip."""
    chips = sorted((t for t in targets if not t.name.endswith("a")), key=lambda t: t.capability)
    for target in targets:
        first = target.capability
        later = (
            c.name for c in chips if first <= c.capability <= first // 10 * 10 + 9 and not c.tegra
        )
        alone = target.tegra or target not in chips
        yield target if alone else replace(target, runs_on=tuple(later))
    for index, chip in enumerate(chips):
        names = tuple(each.name for each in chips[index:])
        yield replace(chip, processor=f"ptx_{chip.capability}", runs_on=names)


_GFX9 = {"gfx900": 0x2C, "gfx902": 0x2D, "gfx904": 0x2E, "gfx909": 0x31, "gfx90c": 0x32}
_GFX10_1 = {"gfx1010": 0x33, "gfx1011": 0x34, "gfx1012": 0x35, "gfx1013": 0x42}
_GFX10_3 = {
    "gfx1030": 0x36,
    "gfx1031": 0x37,
    "gfx1032": 0x38,
    "gfx1033": 0x39,
    "gfx1034": 0x3E,
    "gfx1035": 0x3D,
    "gfx1036": 0x45,
}
_GFX11 = {
    "gfx1100": 0x41,
    "gfx1101": 0x46,
    "gfx1102": 0x47,
    "gfx1103": 0x44,
    "gfx1150": 0x43,
    "gfx1151": 0x4A,
    "gfx1152": 0x55,
    "gfx1153": 0x58,
}
_GFX12 = {"gfx1200": 0x48, "gfx1201": 0x4E}
_GENERICS: dict[str, tuple[str, ...]] = {
    "gfx9-generic": tuple(sorted([*_GFX9, "gfx906"])),
    "gfx9-4-generic": ("gfx942", "gfx950"),
    "gfx10-1-generic": tuple(_GFX10_1),
    "gfx10-3-generic": tuple(_GFX10_3),
    "gfx11-generic": tuple(_GFX11),
    "gfx12-generic": tuple(_GFX12),
}

TARGETS: Mapping[str, Target] = {
    target.name: target
    for target in (
        Target("cpu", "cpu", ("cpu",), {"simd": DTYPES}, fp8="ocp"),
        *_amd({"gfx9-generic": 0x51, **_GFX9}, 64, _XNACK),
        *_amd({"gfx906": 0x2F}, 64, _BOTH),
        *_amd({"gfx908": 0x30}, 64, _BOTH, "CDNA1"),
        *_amd({"gfx90a": 0x3F}, 64, _BOTH, "CDNA2"),
        # Its two chips encode fp8 differently, so the generic has none.
        *_amd({"gfx9-4-generic": 0x5F}, 64, _BOTH, "CDNA3"),
        *_amd({"gfx942": 0x4C}, 64, _BOTH, "CDNA3", "fnuz"),
        *_amd({"gfx950": 0x4F}, 64, _BOTH, "CDNA4", "ocp"),
        *_amd({"gfx10-1-generic": 0x52, **_GFX10_1}, 32, _XNACK),
        *_amd({"gfx10-3-generic": 0x53, **_GFX10_3}, 32),
        *_amd({"gfx11-generic": 0x54, **_GFX11}, 32, (), "RDNA3"),
        *_amd({"gfx12-generic": 0x59, **_GFX12}, 32, (), "RDNA4", "ocp"),
        # Their matrix units have other shapes, for which there are no kernels.
        *_amd({"gfx1250": 0x49, "gfx1251": 0x5A}, 32, fp8="ocp"),
        *_with_later_chips(
            # Its tensor cores have other shapes, and it has no asynchronous copies to feed them.
            _nvidia("sm_75", mma=False),
            _nvidia("sm_80"),
            _nvidia("sm_86"),
            _nvidia("sm_87", tegra=True),
            _nvidia("sm_89", fp8=True),
            _nvidia("sm_90", fp8=True),
            _nvidia("sm_90a", fp8=True, wgmma=True),
            _nvidia("sm_100", fp8=True, ptx=87),
            _nvidia("sm_103", fp8=True, ptx=88),
            _nvidia("sm_110", fp8=True, ptx=90, tegra=True),
            _nvidia("sm_120", fp8=True, ptx=87),
            _nvidia("sm_121", fp8=True, ptx=88),
        ),
    )
}


def _foreign_nvidia(capability: int, forms: tuple[str, ...] = ("",)) -> Iterator[Target]:
    fp8: Encoding = "ocp" if capability >= 89 else "none"
    for form in forms:
        yield Target(f"sm_{capability}{form}", "nvidia", (f"sm_{capability}",), {}, 32, fp8=fp8)


def _foreign_amd(name: str, features: tuple[str, ...] = (), fp8: Encoding = "none") -> Target:
    return Target(name, "amd", (name,), {}, 64, fp8=fp8, features=features)


# Other libraries build for these. We have no kernels for them, so they have no families.
FOREIGN_TARGETS: Mapping[str, Target] = {
    target.name: target
    for target in (
        _foreign_amd("gfx803"),
        *(_foreign_amd(name, _BOTH, "fnuz") for name in ("gfx940", "gfx941")),
        *(t for n in (50, 52, 53, 60, 61, 62, 70, 72, 88) for t in _foreign_nvidia(n)),
        *(t for n in (100, 101, 103, 110, 120, 121) for t in _foreign_nvidia(n, ("", "a", "f"))),
    )
    if target.name not in TARGETS
}
KNOWN_TARGETS: Mapping[str, Target] = {**TARGETS, **FOREIGN_TARGETS}

FAMILIES = {
    "xdl": "AMD MFMA matrix instructions",
    "wmma": "AMD WMMA matrix instructions",
    "mma": "NVIDIA tensor cores",
    "wgmma": "NVIDIA warpgroup matrix instructions",
    "dl": "any GPU, without a matrix unit",
    "simd": "the CPU",
}

# Where one of the families on the right serves a kernel, the one on the left is redundant.
TWINS = {"dl": ("xdl", "wmma", "mma", "wgmma")}


def every_target() -> list[Target]:
    """The whole table, with every legal set of suffixes."""
    return [variant for target in TARGETS.values() for variant in target.variants()]

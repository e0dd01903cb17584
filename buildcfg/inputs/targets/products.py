"""GPUs by the names that they are sold under."""

from __future__ import annotations

import re

from buildcfg.base.errors import suggest

PRODUCTS = {
    "gfx900": ("MI25", "RX Vega 56", "RX Vega 64"),
    "gfx906": ("MI50", "MI60", "Radeon VII"),
    "gfx908": ("MI100",),
    "gfx90a": ("MI200", "MI210", "MI250", "MI250X"),
    "gfx942": ("MI300", "MI300A", "MI300X", "MI308X", "MI325X"),
    "gfx950": ("MI350", "MI350X", "MI355X"),
    "gfx1010": ("RX 5600 XT", "RX 5600M", "RX 5700", "RX 5700 XT", "RX 5700M", "W5700"),
    "gfx1011": ("V520",),
    "gfx1012": ("RX 5500", "RX 5500 XT", "RX 5500M", "W5500"),
    "gfx1030": ("RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "W6800", "V620"),
    "gfx1031": ("RX 6700", "RX 6700 XT", "RX 6750 XT", "RX 6700M", "RX 6800M", "RX 6850M XT"),
    "gfx1032": (
        *("RX 6600", "RX 6600 XT", "RX 6650 XT", "W6600"),
        *("RX 6600M", "RX 6650M", "RX 6600S", "RX 6700S", "RX 6800S"),
    ),
    "gfx1034": ("RX 6400", "RX 6500 XT", "RX 6500M"),
    "gfx1035": ("Radeon 680M",),
    "gfx1100": ("RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "RX 7900M", "W7800", "W7900"),
    "gfx1101": ("RX 7700", "RX 7700 XT", "RX 7800 XT", "RX 7800M", "W7700", "V710"),
    "gfx1102": (
        *("RX 7600", "RX 7600 XT", "W7500", "W7600"),
        *("RX 7600M", "RX 7600M XT", "RX 7600S", "RX 7700S"),
    ),
    "gfx1103": ("Radeon 760M", "Radeon 780M"),
    "gfx1150": ("Radeon 890M", "Strix Point"),
    "gfx1151": ("Radeon 8060S", "Strix Halo"),
    "gfx1153": ("Radeon 820M",),
    "gfx1200": ("RX 9060", "RX 9060 XT"),
    "gfx1201": ("RX 9070", "RX 9070 XT", "RX 9070 GRE", "R9700"),
    "gfx1250": ("MI450", "MI450X", "MI455X"),
    "sm_75": (
        *("T4", "T4G", "GTX 1650", "GTX 1660"),
        *("RTX 2060", "RTX 2070", "RTX 2080", "Titan RTX"),
    ),
    "sm_80": ("A100", "A30", "A800"),
    "sm_86": (
        *("A2", "A10", "A10G", "A16", "A40", "RTX A2000", "RTX A4000", "RTX A5000", "RTX A6000"),
        *("RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090"),
    ),
    "sm_87": ("Orin", "AGX Orin", "Orin NX", "Orin Nano"),
    "sm_89": ("L4", "L40", "L40S", "RTX 6000 Ada", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090"),
    "sm_90a": ("H100", "H20", "H200", "H800", "GH200"),
    "sm_100": ("B100", "B200", "GB200"),
    "sm_103": ("B300", "GB300"),
    "sm_110": ("Thor", "AGX Thor"),
    "sm_120": (
        *("RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090"),
        *(f"RTX PRO {number} Blackwell" for number in (2000, 4000, 4500, 5000, 6000)),
    ),
    "sm_121": ("GB10", "DGX Spark"),
}
# Those of the targets that only other libraries have kernels for.
FOREIGN_PRODUCTS = {
    "sm_60": ("P100",),
    "sm_61": ("P40", "GTX 1060", "GTX 1070", "GTX 1080"),
    "sm_70": ("V100", "V100S"),
}

MOST_WORDS = 9  # in a product's name, with its brand and variant

_AMD = "amd|radeon|instinct|rx"
_NVIDIA = "nvidia|geforce|tesla|quadro|grid|jetson|rtx|gtx"
_BRANDS = rf"{_AMD}|{_NVIDIA}|ai|pro|\(tm\)|\(r\)"
_VARIANTS = r"graphics|pcie|sxm\d?|nvl|hbm\de?|oam|ti|super|generation|\d\dgb|vf|hf"
# What drivers print after a name, for a virtual GPU, a slice of one, or a form of the same chip.
_TRAILERS = (
    rf"{_VARIANTS}|\d{{2,3}}gb?|\d{{1,2}}[qc]|3e|d|mxgpu|mig|\dg\.\d+gb|apu|accelerator|laptop|gpu"
    r"|dual|slot|with|max-q|design|server|workstation|edition"
)
_BRAND = re.compile(rf"^(?:{_BRANDS})+")
_VARIANT = re.compile(rf"(?:{_VARIANTS})+$")
_TRAILER = re.compile(rf"(?:[\s_-]+(?:{_TRAILERS}))+$")
_MODEL = r"(?:(?!sm)[a-z]{1,2}\d{1,4}|\d{3,4})[a-z]{0,3}"
_SHAPE = re.compile(
    rf"(?:(?:{_BRANDS})[ _-]*){{0,{MOST_WORDS}}}{_MODEL}(?:/{_MODEL})?"
    rf"(?:[ _-]+(?:{_TRAILERS}|xt[a-z]?|gre|ada|blackwell))*"
)


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()[:80])


def _key(name: str) -> str:
    model = _TRAILER.sub("", name.lower()[:80].strip())
    return _VARIANT.sub("", _BRAND.sub("", _squeezed(model)))


_EVERY_PRODUCT = [
    (name, target) for target, names in (PRODUCTS | FOREIGN_PRODUCTS).items() for name in names
]
_TARGETS = {_key(name): target for name, target in _EVERY_PRODUCT}


def _vendor_fits(name: str, target: str) -> bool:
    """The vendors' model numbers collide: an RTX 5500 is no RX 5500."""
    brand = _BRAND.match(_squeezed(name))
    return not (brand and re.search(_AMD if target.startswith("sm_") else _NVIDIA, brand[0]))


def product_target(name: str) -> str | None:
    """The target of a product, or of several with one target, as in "MI250X/MI250"."""
    target, *others = {_TARGETS.get(_key(part)) for part in name.split("/")}
    return target if target and not others and _vendor_fits(name, target) else None


def is_like_a_product(name: str) -> bool:
    """Whether it reads as the name of one GPU, known or not."""
    return _SHAPE.fullmatch(" ".join(name.lower()[:80].split())) is not None


def suggest_product(name: str) -> str:
    """Only within a series of one chip, for a similar name is another chip: V100 and V710.

    A laptop's GPU is often not the chip of the card that has its number, so it gets no guess.
    """

    def series(text: str) -> str:
        return re.sub(r"^(mi\d{1,3}|\D*\d+).*", r"\1", _key(text))

    relatives = {
        product: target
        for product, target in _EVERY_PRODUCT
        if series(product) == series(name) and _vendor_fits(name, target)
    }
    if len(set(relatives.values())) > 1 or re.search(r"\d[ms]", _key(name.partition("/")[0])):
        return ""
    return suggest(name, relatives)

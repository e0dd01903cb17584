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
    "gfx1010": ("RX 5600 XT", "RX 5700", "RX 5700 XT", "W5700"),
    "gfx1011": ("V520",),
    "gfx1012": ("RX 5500", "RX 5500 XT", "W5500"),
    "gfx1030": ("RX 6800", "RX 6800 XT", "RX 6900 XT", "RX 6950 XT", "W6800", "V620"),
    "gfx1031": ("RX 6700", "RX 6700 XT", "RX 6750 XT"),
    "gfx1032": ("RX 6600", "RX 6600 XT", "RX 6650 XT", "W6600"),
    "gfx1034": ("RX 6500 XT",),
    "gfx1035": ("Radeon 680M",),
    "gfx1100": ("RX 7900 XTX", "RX 7900 XT", "RX 7900 GRE", "W7800", "W7900"),
    "gfx1101": ("RX 7700", "RX 7700 XT", "RX 7800 XT", "W7700", "V710"),
    "gfx1102": ("RX 7600", "RX 7600 XT", "RX 7700S", "W7500", "W7600"),
    "gfx1103": ("Radeon 760M", "Radeon 780M"),
    "gfx1150": ("Radeon 890M", "Strix Point"),
    "gfx1151": ("Radeon 8060S", "Strix Halo"),
    "gfx1153": ("Radeon 820M",),
    "gfx1200": ("RX 9060", "RX 9060 XT"),
    "gfx1201": ("RX 9070", "RX 9070 XT", "RX 9070 GRE", "R9700"),
    "gfx1250": ("MI450", "MI450X", "MI455X"),
    "sm_80": ("A100", "A30", "A800"),
    "sm_86": (
        *("A2", "A10", "A10G", "A16", "A40", "RTX A2000", "RTX A4000", "RTX A5000", "RTX A6000"),
        *("RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090"),
    ),
    "sm_89": ("L4", "L40", "L40S", "RTX 6000 Ada", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090"),
    "sm_90a": ("H100", "H20", "H200", "H800", "GH200"),
}

MOST_WORDS = 7  # in a product's name, with its brand and variant

_AMD = "amd|radeon|instinct|rx"
_NVIDIA = "nvidia|geforce|tesla|quadro|rtx|gtx"
_BRANDS = f"{_AMD}|{_NVIDIA}|ai|pro"
_VARIANTS = r"graphics|pcie|sxm\d?|nvl|hbm\de?|oam|ti|super|generation|\d\dgb"
_BRAND = re.compile(rf"^(?:{_BRANDS})+")
_VARIANT = re.compile(rf"(?:{_VARIANTS})+$")
_MODEL = r"(?:(?!sm)[a-z]{1,2}\d{1,4}|\d{3,4})[a-z]{0,3}"
_SHAPE = re.compile(
    rf"(?:(?:{_BRANDS})[ _-]*){{0,{MOST_WORDS}}}{_MODEL}(?:/{_MODEL})?"
    rf"(?:[ _-]+(?:{_VARIANTS}|xt[a-z]?|gre|ada|blackwell|laptop|gpu))*"
)


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()[:80])


def _key(name: str) -> str:
    return _VARIANT.sub("", _BRAND.sub("", _squeezed(name)))


_TARGETS = {_key(name): target for target, names in PRODUCTS.items() for name in names}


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
    """Only within a series, for a name that is merely similar is another chip: V100 and V710."""

    def series(text: str) -> str:
        return re.sub(r"^(mi|\D*\d+).*", r"\1", _key(text))

    relatives = (
        product
        for target, products in PRODUCTS.items()
        for product in products
        if series(product) == series(name) and _vendor_fits(name, target)
    )
    return suggest(name, relatives)

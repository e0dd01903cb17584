"""Products and convolutions as wishes, with the layouts and sizes that their kinds would record."""

from __future__ import annotations

from collections.abc import Sequence

from buildcfg.trace.demands import shape_text

Size = int | None  # None: it varies, or is not known


def product_layouts(of_a: Sequence[str], of_b: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{a}_{b}" for a in of_a for b in of_b)


def product_shape(batch: Size, m: Size, n: Size, k: Size) -> str:
    return shape_text({"batch": batch, "m": m, "n": n, "k": k})


def convolution_shape(
    batch: Size, groups: int, channels: Size, filters: Size, **windows: Sequence[Size]
) -> str:
    """`channels` and `filters` are those of one group. `windows` are by spatial axis."""
    sizes: dict[str, int | list[int] | None]
    sizes = {"batch": batch, "groups": groups, "c": channels, "k": filters}
    for name, values in windows.items():
        known = [value for value in values if value is not None]
        if known and len(known) == len(values):
            sizes[name] = [int(name != "padding")] * (3 - len(known)) + known
    return shape_text(sizes)

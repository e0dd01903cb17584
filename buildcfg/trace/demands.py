"""A call, and what it asks of an instance. Every reader gives these."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from buildcfg.base.errors import Place
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Kind


@dataclass(frozen=True)
class Demand:
    """A field that does not apply is empty."""

    op: str
    inputs: tuple[str, ...]
    output: str
    layouts: tuple[str, ...] = ("",)  # all that the strides fit
    axes: tuple[tuple[str, str], ...] = ()  # sorted; one that is absent may have any value
    via: str = ""  # the composed op that made the call

    def __str__(self) -> str:
        details = [" x ".join(dict.fromkeys(self.inputs)), " or ".join(self.layouts)]
        details += [
            value if name == "epilogue" else f"{name} {value}"
            for name, value in self.axes
            if (name, value) != ("epilogue", "none")
        ]
        return f"{self.op} ({', '.join(filter(None, details))})"

    def kinds(self, catalog: Catalog) -> list[Kind]:
        """One for each layout, and each value of an absent axis, that would do."""
        axes = dict(self.axes)
        return [
            kind
            for kind in kinds_of_op(catalog, self.op)
            if (kind.inputs, kind.output) == (self.inputs, self.output)
            and kind.layout in self.layouts
            and all(axes.get(name, str(value)) == str(value) for name, value in kind.variant)
        ]


@dataclass(frozen=True)
class Call:
    demand: Demand
    shape: str  # such as batch:1,m:64,n:64,k:64, without the sizes that are not known
    place: Place = field(compare=False)
    target: str = ""  # with `instance`, if a kernel of ours ran
    instance: str = ""
    tuned: bool = False  # whether the profiler chose the instance; else dispatch did
    cast: bool = False  # whether its data type may not follow that of the model's weights

    @property
    def sizes(self) -> dict[str, list[int]]:
        pairs = (size.partition(":")[::2] for size in self.shape.split(","))
        parts = ((name, value.split("x")) for name, value in pairs)
        return {
            name: [int(each) for each in values]
            for name, values in parts
            if all(each.isascii() and each.isdigit() and len(each) < 20 for each in values)
        }


def shape_text(sizes: Mapping[str, int | list[int] | None]) -> str:
    listed = ((name, [size] if isinstance(size, int) else size) for name, size in sizes.items())
    return ",".join(f"{name}:{'x'.join(map(str, size))}" for name, size in listed if size) or "any"


@lru_cache(maxsize=256)
def kinds_of_op(catalog: Catalog, op: str) -> list[Kind]:
    return [kind for kind in catalog.kinds if kind.op == op]

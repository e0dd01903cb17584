"""How presets extend each other."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from buildcfg.base import limits
from buildcfg.base.errors import InputError, Place, Problems, quote, suggest_or_list
from buildcfg.inputs.config.settings import Layer
from buildcfg.inputs.reading.text import INVISIBLE

# Before the name of a shipped preset that one of the user's hides. No preset can be named so.
SHADOWED = "shipped "


def preset_key(name: str) -> str:
    return name.translate(INVISIBLE).strip("\"' \t").lower()


def unknown_preset(name: str, presets: Mapping[str, Layer], place: Place) -> InputError:
    hint = suggest_or_list(name, presets) or "the configuration defines no presets"
    return InputError(f"unknown preset {quote(name)}", place, hint)


def check_ancestry(presets: Mapping[str, Layer], problems: Problems) -> None:
    """Reports and cuts each link that is unknown, closes a cycle or goes too deep."""
    depths: dict[str, int] = {}

    def visit(trail: tuple[str, ...]) -> int:
        name = trail[-1]
        if name not in depths:
            depth, links = 1, presets[name].extends
            for parent, place in list(links):
                with problems.caught(place):
                    links.remove((parent, place))
                    depth = max(depth, 1 + follow(trail, parent, place))
                    links.append((parent, place))
            depths[name] = depth
        return depths[name]

    def follow(trail: tuple[str, ...], parent: str, place: Place) -> int:
        if parent not in presets:
            raise unknown_preset(parent, presets, place)
        if parent in trail:
            cycle = " -> ".join((*trail[trail.index(parent) :], parent))
            raise InputError(f"presets extend each other in a cycle: {cycle}")
        if len(trail) >= limits.PRESET_DEPTH or visit((*trail, parent)) >= limits.PRESET_DEPTH:
            raise InputError(f"presets extend too deeply: the limit is {limits.PRESET_DEPTH}")
        return depths[parent]

    for name in presets:
        visit((name,))


def lineage(names: Iterable[str], presets: Mapping[str, Layer]) -> list[Layer]:
    """Each preset after all that it extends, and each of them once."""
    order: dict[str, Layer] = {}

    def visit(current: str) -> None:
        if current not in order:
            for parent, _ in presets[current].extends:
                visit(parent)
            order[current] = presets[current]

    for name in names:
        visit(name)
    return list(order.values())


def overlaid(shipped: Mapping[str, Layer], own: Mapping[str, Layer]) -> dict[str, Layer]:
    """The user's win, but a shipped preset still extends the shipped one of a name."""

    def key(name: str) -> str:
        return SHADOWED + name if name in own else name

    return dict(own) | {
        key(name): replace(layer, extends=[(key(parent), place) for parent, place in layer.extends])
        for name, layer in shipped.items()
    }

"""The short command that adds kernels to every installed pack, from which buildcfg reads on."""

from __future__ import annotations

import shlex
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ck_kernels import _installation
from ck_kernels._errors import NotBuiltError, Reason

_START = ["buildcfg", "build"]


class Place(NamedTuple):
    installed: Path | None  # for --installed; None in this Python's own site-packages
    is_split: bool


def place_of(pack_folder: str) -> Place | None:
    """Where buildcfg finds this pack and those beside it, if it is here and can."""
    folder = Path(pack_folder).resolve()
    is_split = folder.name.startswith("ck_kernels_pack_")
    if not _installation.has_tool() or not (is_split or folder.parent.name == "packs"):
        return None
    installed = folder.parent if is_split else folder.parent.parent
    site = Path(sysconfig.get_path("platlib")).resolve()
    root = _installation.root().resolve()
    is_own = root.parent == site and installed in (site, root)
    return Place(None if is_own else installed, is_split)


def error(
    problem: str, reason: Reason, rules: Sequence[str], new_target: str, place: Place
) -> NotBuiltError:
    words = _START + [word for rule in rules for word in ("--mend", rule)]
    words += ["--gpu-targets", new_target] if new_target else []
    words += ["--installed", str(place.installed)] if place.installed else []
    command = shlex.join(words + ["--split"] * place.is_split)
    lines = [problem, "To add it to every installed pack, run", f"    {command}"]
    if place.installed:
        lines += ["and install what it prints, with `pip install --force-reinstall --no-deps`."]
    lines += ["With CK_BUILD_ON_DEMAND=1, a call compiles what it lacks."]
    return NotBuiltError("\n".join(lines), reason, command)


def one_command(errors: Iterable[NotBuiltError]) -> str:
    """For all these kernels at once. Commands that cannot be joined stand on lines of their own."""
    joined: dict[tuple[str, ...], dict[str, None]] = {}
    for words in (shlex.split(each.command) for each in errors if each.command):
        rest, rules = words[len(_START) :], list[str]()
        while rest[:1] == ["--mend"]:
            rules, rest = [*rules, rest[1]], rest[2:]
        joined.setdefault(tuple(rest), {}).update(dict.fromkeys(rules))
    return "\n".join(
        shlex.join([*_START, *(word for rule in rules for word in ("--mend", rule)), *rest])
        for rest, rules in joined.items()
    )

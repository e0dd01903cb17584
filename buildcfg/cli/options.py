"""The flags that every command takes which resolves a plan."""

from __future__ import annotations

import argparse
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from buildcfg.base.errors import InputError, printable, quote
from buildcfg.inputs.config import Config, load
from buildcfg.outputs.lock import require_within
from buildcfg.selection import resolve
from buildcfg.selection.budget import check_budget
from buildcfg.selection.plan import Plan
from buildcfg.selection.untargeted import is_untargeted, on_sample_targets

_REPEATED = {
    "dtypes": ("LIST", "input data types, such as fp16,bf16"),
    "gpu_targets": ("LIST", "targets, such as cpu,gfx11 or MI300X"),
    "ops": ("LIST", "ops, groups or globs; none: only what includes add"),
    "layouts": ("LIST", "narrows the ops that have one of these layouts"),
    "families": ("LIST", "instruction families, such as wmma,dl"),
    "axis": ("NAME=LIST", "narrows the instances that have this axis, such as head_dim=64,128"),
    "exclude": ("RULE", "removes instances, such as op=conv_bwd,dtype=int8"),
    "include": ("RULE", "adds instances beyond the lists"),
}
_SELECTING = ("preset", *_REPEATED, "no_rules")


def add_selection(parser: argparse.ArgumentParser, *, config: bool = True) -> None:
    group = parser.add_argument_group("selection", "Lists replace those of the file; rules add up.")
    if config:
        group.add_argument("--config", metavar="FILE", help="default: ./ck.toml, if there is one")
    group.add_argument(
        "--preset", action="append", metavar="NAME", help="a [presets.NAME]; several apply in order"
    )
    for name, (metavar, summary) in _REPEATED.items():
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, action="append", metavar=metavar, help=summary)
    group.add_argument("--no-rules", action="store_true", help="drop all rules but the flags'")
    group.add_argument("--catalog", metavar="FILE", help="another project's catalog")


def _output(text: str, folder: bool) -> Path:
    if not text.strip():  # an unset shell variable, which Path would read as this folder
        raise argparse.ArgumentTypeError("the path is empty")
    path = Path(text)
    if path.exists() and path.is_dir() != folder:
        raise argparse.ArgumentTypeError(f"{quote(text)} is {'not ' if folder else ''}a folder")
    return path


def output_file(text: str) -> Path:
    return _output(text, folder=False)


def output_folder(text: str) -> Path:
    return _output(text, folder=True)


def add_command(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.usage = "%(prog)s [OPTIONS] -- COMMAND..."
    parser.add_argument("command", nargs="*", metavar="COMMAND", help=summary)


def require_command(arguments: argparse.Namespace, example: str) -> list[str]:
    command: list[str] = arguments.command
    if not command:
        raise InputError("no command is given", hint=f"as in `{example}`")
    if not shutil.which(command[0]):
        raise InputError(
            f"the command {quote(command[0])} is not a program",
            hint="give its words one by one; a line for a shell goes after `sh -c`",
        )
    return command


def load_config(arguments: argparse.Namespace, **overrides: Any) -> Config:
    """`overrides` are keywords of `load`, in place of the flags."""
    flags = {name: getattr(arguments, name) for name in (*_SELECTING, "catalog")}
    return load(arguments.config, **flags | overrides)


def has_selection(arguments: argparse.Namespace) -> bool:
    return any(getattr(arguments, name) for name in (*_SELECTING, "config"))


def print_notes(notes: Iterable[str], label: str = "note") -> None:
    for note in notes:
        print(f"{label}: {printable(note)}", file=sys.stderr)


def resolve_plan(
    arguments: argparse.Namespace, *, budget: bool = True, report: bool = False
) -> Plan:
    """The plan that the flags ask for. Prints its notes, and holds it to lock and budget.

    `report`: nothing is built from it, so it may be for targets that the user has not named.
    """
    config = load_config(arguments)
    if not report and is_untargeted(config):
        raise InputError(
            "no target is named, and nothing in this catalog runs on the default one, cpu",
            hint="set gpu_targets in ck.toml, or pass --gpu-targets",
        )
    plan = resolve(on_sample_targets(config))
    if getattr(arguments, "locked", False):  # of the commands that have that flag
        plan = require_within(plan)
    print_notes(plan.notes)
    print_notes(plan.warnings, "warning")
    if budget:
        check_budget(plan)
    return plan

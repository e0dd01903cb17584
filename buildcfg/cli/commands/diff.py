"""`buildcfg diff`."""

from __future__ import annotations

import argparse
import os

from buildcfg.base.errors import InputError, quote
from buildcfg.cli.options import add_selection, load_config
from buildcfg.outputs.report.difference import difference, difference_json
from buildcfg.selection import resolve
from buildcfg.selection.plan import Plan
from buildcfg.selection.untargeted import on_sample_targets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="A.toml", help="a file; FILE:PRESET applies a preset")
    parser.add_argument("after", metavar="B.toml", help="the same")
    parser.add_argument("--all", action="store_true", help="list every instance")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_selection(parser, config=False)


def _plan(arguments: argparse.Namespace, side: str) -> Plan:
    path, colon, preset = side.rpartition(":")
    if not colon or os.path.lexists(side):
        path, preset = side, arguments.preset
    if not path:  # which load would read as ./ck.toml
        raise InputError(f"{quote(side)} names no file", hint="give FILE, or FILE:PRESET")
    flags = {**vars(arguments), "config": path, "preset": preset}
    return resolve(on_sample_targets(load_config(argparse.Namespace(**flags))))


def run(arguments: argparse.Namespace) -> int:
    before, after = _plan(arguments, arguments.before), _plan(arguments, arguments.after)
    if arguments.json:
        print(difference_json(before, after), end="")
    else:
        print(difference(before, after, arguments.all))
    return 0

"""`buildcfg init`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from buildcfg.base.errors import InputError, Place, printable
from buildcfg.base.files import write_file
from buildcfg.base.version import source_root
from buildcfg.cli.options import add_selection, load_config, output_file, print_notes
from buildcfg.outputs.emit.config_file import config_file
from buildcfg.selection import resolve

_DECIDED_BY_TRACE = (
    "preset",
    "dtypes",
    "ops",
    "layouts",
    "families",
    "axis",
    "exclude",
    "include",
    "catalog",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        "--config",
        metavar="FILE",
        type=output_file,
        default=Path("ck.toml"),
        help="the file to write (default: ./ck.toml)",
    )
    parser.add_argument("--force", action="store_true", help="overwrite that file if it exists")
    parser.add_argument(
        "--from-trace",
        metavar="FILE",
        type=Path,
        nargs="+",
        action="extend",
        help="keep only what the calls in these trace and tuning files need",
    )
    add_selection(parser, config=False)


def _from_flags(arguments: argparse.Namespace) -> str:
    """The shipped selection, or for another catalog everything, as the flags change it."""
    base = os.devnull if arguments.catalog else source_root() / "ck.toml"
    # Without the environment, which would otherwise stay in the file after it has changed.
    config = load_config(argparse.Namespace(**vars(arguments), config=base), environ={})
    plan = resolve(config)
    print_notes(plan.notes)
    catalog = arguments.catalog and os.path.relpath(arguments.catalog, arguments.out.parent)
    return config_file(plan, catalog)


def _from_trace(arguments: argparse.Namespace) -> str:
    from buildcfg.trace.trimmed_config import trimmed_config

    for name in _DECIDED_BY_TRACE:
        if getattr(arguments, name):
            raise InputError(
                f"--{name.replace('_', '-')} does not go with --from-trace",
                hint="the calls decide all but --gpu-targets; edit the file afterwards",
            )
    if arguments.out.resolve() in (path.resolve() for path in arguments.from_trace):
        raise InputError("--out would overwrite a trace", Place(str(arguments.out)))
    text, notes = trimmed_config(arguments.from_trace, arguments.gpu_targets or ())
    print_notes(notes)
    return text


def run(arguments: argparse.Namespace) -> int:
    path: Path = arguments.out
    if path.is_file() and not arguments.force:
        hint = "pass --force to overwrite it, or --out FILE to write another"
        raise InputError("the file exists", Place(str(path)), hint)
    write_file(path, _from_trace(arguments) if arguments.from_trace else _from_flags(arguments))
    print(f"wrote {printable(str(path))}; `buildcfg plan` shows what it builds", file=sys.stderr)
    return 0

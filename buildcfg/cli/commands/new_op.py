"""`buildcfg new-op`."""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

from buildcfg.base.errors import InputError, Place, Problems, printable, quote
from buildcfg.base.files import write_file
from buildcfg.base.version import source_root
from buildcfg.cli.options import output_file
from buildcfg.inputs.catalog import Catalog, load_catalog
from buildcfg.inputs.catalog.op_folders.op_file import usable_in_code
from buildcfg.inputs.config.editing import with_op_folder
from buildcfg.inputs.config.file import FILE_NAME, ConfigReader
from buildcfg.inputs.config.merging import catalog_of

FOLDER = "ops"
_TEMPLATE_NAME = "my_op"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="what the op is called, such as my_op")
    parser.add_argument(
        "--new-kind", action="store_true", help="start from a transpose that has its own host.hpp"
    )
    parser.add_argument(
        "--config",
        metavar="FILE",
        type=output_file,
        default=Path(FILE_NAME),
        help=f"the file to add it to; {FOLDER}/ lies beside it (default: ./{FILE_NAME})",
    )


def _check_name(name: str, catalog: Catalog) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        like = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        like = like if re.fullmatch(r"[a-z].{0,63}", like) else _TEMPLATE_NAME
        hint = f"use up to 64 small letters, digits and underscores, such as {like}"
        raise InputError(f"{quote(name)} cannot name an op", hint=hint)
    try:
        usable_in_code(name)
    except ValueError as error:
        message, _, hint = str(error).partition("\n")
        raise InputError(message, hint=hint) from None
    if name in (*catalog.ops, *catalog.groups, "all", "none"):
        hint = f"choose another, such as my_{name}"
        raise InputError(f"{quote(name)} is the name of an op or a group already", hint=hint)


def _listed(config: Path) -> list[Path]:
    problems = Problems()
    folders = ConfigReader(config, problems).op_folders()
    problems.raise_any()
    return [path.resolve() for path, _ in folders]


def _edited(config: Path) -> bytes:
    """The file with the folder in it, once that has been read back."""
    data = with_op_folder(config.read_bytes() if config.exists() else b"", FOLDER)
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, FILE_NAME)
        trial.write_bytes(data)
        try:
            if trial.with_name(FOLDER).resolve() in _listed(trial):
                return data
        except InputError:
            pass
    hint = f'add "{FOLDER}" to op_folders yourself, and run this again'
    raise InputError("the file cannot be edited safely", Place(str(config)), hint)


def run(arguments: argparse.Namespace) -> int:
    name, config = arguments.name, arguments.config
    folder = config.parent / FOLDER / name
    listed = _listed(config) if config.exists() else []
    # A folder that is listed before its first op is written is no fault.
    has_ops = any(any(path.glob("**/op.toml")) for path in listed)
    if re.fullmatch(r"\w{1,64}", name) and os.path.lexists(folder):
        raise InputError("the folder exists", Place(str(folder)), "choose another name")
    _check_name(name, catalog_of(config) if has_ops else load_catalog())
    is_listed = not {folder.resolve(), folder.parent.resolve()}.isdisjoint(listed)
    edited = None if is_listed else _edited(config)
    templates = source_root() / "library/templates" / ("new_kind" if arguments.new_kind else "rows")
    folder.mkdir(parents=True)
    for path in sorted(filter(Path.is_file, templates.iterdir())):
        text = path.read_text(encoding="utf-8")
        write_file(folder / path.name, text.replace(_TEMPLATE_NAME, name))
    if edited:
        write_file(config, edited)
    done = f"wrote {folder}/" + (
        f", and added {FOLDER} to op_folders in {config}" if edited else ""
    )
    print(printable(done), file=sys.stderr)
    print(f"build it with: buildcfg build --ops {name} --packs-only", file=sys.stderr)
    return 0

"""`buildcfg scan`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

import tomli

from buildcfg.base.errors import BuildError, InputError, Place, count, printable, quote
from buildcfg.base.files import write_file
from buildcfg.cli.options import print_notes
from buildcfg.foreign.scan.draft import Draft
from buildcfg.foreign.scan.library import Library, read_library
from buildcfg.foreign.scan.listing import source_files
from buildcfg.foreign.scan.previous import Edition, Previous, checksum, read_previous
from buildcfg.foreign.scan.rules import TEMPLATE, Rules
from buildcfg.foreign.scan.summary import changes, findings, review_list


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tree", metavar="DIR", type=Path, help="holds the sources, one instance in each"
    )
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="the catalog")
    parser.add_argument(
        "--rules",
        metavar="FILE",
        type=Path,
        help="corrections (default: those of the last scan, or NAME.rules.toml beside NAME.toml)",
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if the catalog is out of date"
    )
    parser.add_argument("--force", action="store_true", help="overwrite an edited catalog")


def _rules_path(arguments: argparse.Namespace, previous: Previous | None) -> Path:
    """The default file need not exist. One that was named must, or its corrections are lost."""
    out: Path = arguments.out
    default = out.with_name(f"{out.stem}.rules.toml")
    recorded = out.parent / previous.rules if previous and previous.rules else None
    path: Path = arguments.rules or recorded or default
    if path.resolve() == out.resolve():
        raise InputError("the rules and the catalog must be two files", Place(str(out)))
    if not path.exists() and (arguments.rules or path != default):
        hint = "name it with --rules" if not arguments.rules else ""
        raise InputError("there is no such rules file", Place(str(path)), hint)
    return path


def _guard(previous: Previous, out: Path, rules: Path) -> None:
    if not previous.scanned:
        hint = "choose another --out, or pass --force to overwrite it"
        raise InputError("the file exists, and no scan wrote it", Place(str(out)), hint)
    if previous.edited:
        hint = f"move the edits into {printable(str(rules))}, and scan again with --force"
        raise InputError(
            "the catalog was edited, and a scan would undo that", Place(str(out)), hint
        )


def _read_tree(tree: Path, rules: Rules, edition: Edition) -> Library:
    library = read_library(tree, source_files(tree, rules.suffixes), rules, edition)
    if not library.readings:
        hint = f"it looks for {' '.join(rules.suffixes)}; `suffixes` in a rules file names others"
        raise InputError("the scan finds no source file", Place(str(tree)), hint)
    for reading in library.readings:
        if not reading.source.isprintable():
            hint = "rename the file, or list it under `ignore` in the rules file"
            raise InputError(
                f"a catalog cannot hold {quote(reading.source)}", Place(str(tree)), hint
            )
    return library


def _relative(path: Path, out: Path) -> str:
    text = os.path.relpath(path.resolve(), out.parent.resolve())
    if not text.isprintable():
        raise InputError(f"a catalog cannot hold the path {quote(text)}", hint="rename it")
    return text


def run(arguments: argparse.Namespace) -> int:
    tree: Path = arguments.tree
    out: Path = arguments.out
    if out.exists() and not out.is_file():
        raise InputError("--out must name a file", Place(str(out)), "such as catalog.toml")
    previous = read_previous(out)
    rules_path = _rules_path(arguments, previous)
    if previous and not (arguments.force or arguments.check):
        _guard(previous, out, rules_path)
    rules = Rules(rules_path if rules_path.exists() else None)
    edition = previous.edition if previous else max(Edition)
    library = _read_tree(tree, rules, edition if arguments.check else max(edition, Edition.TRAITS))
    readings = library.readings
    text = Draft(library, rules, tree, _relative(tree, out)).text(_relative(rules_path, out))

    print_notes(rules.notes)
    data = tomli.loads(text)
    if arguments.check:
        for line in changes(previous.data, data) if previous else ():
            print(line)
        if not previous or checksum(previous.data) != checksum(data):
            raise BuildError(f"{printable(str(out))} is out of date", "scan again without --check")
        return 0

    if not rules.path:
        write_file(rules_path, TEMPLATE)
    write_file(out, text)
    for line in (*review_list(readings), *(changes(previous.data, data) if previous else ())):
        print(line)
    doubted = sum(bool(reading.doubts) for reading in readings)
    summary = (
        f"{out}: {count(len(readings), 'file')} of {count(len(data['op']), 'op')}, "
        f"{doubted} to review; corrections go into {rules_path}"
    )
    sys.stdout.flush()
    for line in findings(library):
        print(printable(line), file=sys.stderr)
    print(printable(summary), file=sys.stderr)
    return 0

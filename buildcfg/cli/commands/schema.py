"""`buildcfg schema`."""

from __future__ import annotations

import argparse
from pathlib import Path

from buildcfg.inputs.catalog import load_catalog
from buildcfg.outputs.report.reference import option_reference, schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the option reference")
    parser.add_argument("--catalog", metavar="FILE", type=Path, help="complete this one's names")


def run(arguments: argparse.Namespace) -> int:
    text = option_reference() if arguments.markdown else schema(load_catalog(arguments.catalog))
    print(text, end="")
    return 0

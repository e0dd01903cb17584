"""`buildcfg schema`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from buildcfg.inputs.config.merging import catalog_of
from buildcfg.outputs.report.reference import option_reference, schema


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the option reference")
    parser.add_argument("--config", metavar="FILE", help="complete its ops (default: ./ck.toml)")
    parser.add_argument("--catalog", metavar="FILE", type=Path, help="complete this one's names")


def run(arguments: argparse.Namespace) -> int:
    if arguments.markdown:
        print(option_reference(), end="")
    else:
        config = arguments.config or (os.devnull if arguments.catalog else None)
        print(schema(catalog_of(config, arguments.catalog)), end="")
    return 0

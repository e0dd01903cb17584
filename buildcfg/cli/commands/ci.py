"""Write a GitHub workflow or a GitLab pipeline for the ck.toml of this folder."""

import argparse
import sys
from pathlib import Path

from buildcfg.base.errors import InputError, Place, printable
from buildcfg.base.files import write_file, write_tree
from buildcfg.build.shipping.matrix import REQUIREMENTS
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.options import output_file
from buildcfg.inputs.config import load
from buildcfg.selection import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["github", "gitlab"], default="github")
    parser.add_argument(
        "--requirement",
        metavar="TEXT",
        help="how the jobs install ck-kernels, as a line for pip "
        f"(default: from a copy of this tool, which is put in {REQUIREMENTS.parent}/)",
    )
    parser.add_argument(
        "--branch", metavar="NAME", help="GitHub: the default branch (default: main and master)"
    )
    parser.add_argument("--out", type=output_file, metavar="FILE", help="default: the usual one")
    parser.add_argument("--force", action="store_true", help="overwrite that file if it differs")


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.shipping.workflows import PIPELINES, pipeline, tool_files

    config = load(environ={})
    if config.path is None:
        hint = "run this at the top of the repository; `buildcfg init` writes one"
        raise InputError("there is no ck.toml here, so CI would not know what to build", hint=hint)
    config.catalog.require_own()
    for preset in config.ci.presets or [None]:
        resolve(load(preset=preset, environ={}))
    path = arguments.out or Path(PIPELINES[arguments.format])
    text = pipeline(arguments.format, arguments.branch)
    if path.is_file() and path.read_bytes() != text.encode() and not arguments.force:
        hint = "pass --force to overwrite it, or --out FILE to write another"
        raise InputError("the file exists, and has other contents", Place(str(path)), hint)
    files = tool_files((arguments.requirement or "").strip() or None)
    write_tree(REQUIREMENTS.parent, files)
    write_file(path, text)
    print(printable(f"wrote {path} and {REQUIREMENTS.parent}/; commit both"), file=sys.stderr)
    return 0

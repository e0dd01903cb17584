"""`buildcfg init`."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from buildcfg.base.errors import InputError, Place, printable
from buildcfg.base.files import write_file
from buildcfg.base.version import source_root
from buildcfg.cli.options import add_selection, load_config, output_file, print_notes
from buildcfg.outputs.emit.config_file import config_file
from buildcfg.selection import resolve
from buildcfg.selection.plan import Plan
from buildcfg.selection.untargeted import on_sample_targets

_DECIDED_BY_TRACE = (
    "preset",
    "ops",
    "layouts",
    "families",
    "axis",
    "exclude",
    "include",
    "catalog",
    "for_client",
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
        help="keep only what the calls in these traces, tuning files and logs of MIOpenDriver, "
        "hipblaslt-bench or rocblas-bench need; --dtypes retypes them",
    )
    parser.add_argument(
        "--from-model",
        metavar="FILE",
        type=Path,
        nargs="+",
        action="extend",
        help="the same for ONNX models, and those of torch.export",
    )
    parser.add_argument(
        "--only-chosen-tiles",
        action="store_true",
        help="drop the tiles that only other sizes would choose, on the targets that were traced",
    )
    parser.add_argument(
        "--for-client",
        metavar="PATH",
        type=Path,
        nargs="+",
        action="extend",
        help="keep only the files of --catalog that these binaries, sources or folders refer to",
    )
    parser.add_argument(
        "--library",
        metavar="DIR",
        type=Path,
        nargs="+",
        action="extend",
        help="for --for-client: where that library's headers and other sources are "
        "(default: the checkout that holds the catalog's files)",
    )
    add_selection(parser, config=False)


def _plan(arguments: argparse.Namespace, **overrides: Any) -> Plan:
    """The shipped selection, or for another catalog everything, as the flags change it."""
    base = os.devnull if arguments.catalog else source_root() / "ck.toml"
    # Without the environment, which would otherwise stay in the file after it has changed.
    flags = argparse.Namespace(**vars(arguments), config=base)
    return resolve(on_sample_targets(load_config(flags, environ={}, **overrides)))


def _text(arguments: argparse.Namespace, plan: Plan) -> str:
    catalog = arguments.catalog and os.path.relpath(arguments.catalog, arguments.out.parent)
    return config_file(plan, catalog)


def _from_flags(arguments: argparse.Namespace) -> str:
    plan = _plan(arguments)
    print_notes(plan.notes)
    return _text(arguments, plan)


def _for_client(arguments: argparse.Namespace) -> str:
    from buildcfg.foreign.clients.client_config import ClientConfig
    from buildcfg.foreign.file_lists import require_foreign

    config = load_config(argparse.Namespace(**vars(arguments), config=os.devnull), environ={})
    require_foreign(
        config.catalog, "name one with --catalog; for a client of ck-kernels, use --from-trace"
    )
    client = ClientConfig(config.catalog, arguments.for_client, arguments.library or ())
    plan = _plan(arguments)
    rules = client.rules(plan)
    # The flags and these rules must still leave something of all that is asked for by name.
    both = {
        kind: [*(getattr(arguments, kind) or ()), *(r.flag for r in rules if r.kind == kind)]
        for kind in ("exclude", "include")
    }
    narrowed = _plan(arguments, **both)
    print_notes(narrowed.config.notes)
    for note in client.notes(plan):
        print(f"note: {note}", file=sys.stderr)
    return _text(arguments, plan) + "".join(rule.text for rule in rules)


def _from_trace(arguments: argparse.Namespace) -> str:
    from buildcfg.trace.request import Request
    from buildcfg.trace.retyping import dtypes_in
    from buildcfg.trace.trimmed_config import trimmed_config

    source = "--from-trace" if arguments.from_trace else "--from-model"
    for name in _DECIDED_BY_TRACE:
        if getattr(arguments, name):
            raise InputError(
                f"--{name.replace('_', '-')} does not go with {source}",
                hint="only --gpu-targets and --dtypes do; edit the file afterwards",
            )
    request = Request(
        traces=arguments.from_trace or (),
        models=arguments.from_model or (),
        dtypes=dtypes_in(arguments.dtypes, "--dtypes"),
        targets=arguments.gpu_targets or (),
        only_chosen=arguments.only_chosen_tiles,
    )
    for what, paths in (("trace", request.traces), ("model", request.models)):
        if arguments.out.resolve() in (path.resolve() for path in paths):
            raise InputError(f"--out would overwrite a {what}", Place(str(arguments.out)))
    text, advice = trimmed_config(request, arguments.out)
    print_notes(advice.notes)
    print_notes(advice.warnings, "warning")
    return text


def run(arguments: argparse.Namespace) -> int:
    path: Path = arguments.out
    if path.is_file() and not arguments.force:
        hint = "pass --force to overwrite it, or --out FILE to write another"
        raise InputError("the file exists", Place(str(path)), hint)
    if arguments.library and not arguments.for_client:
        raise InputError("--library goes only with --for-client")
    traced = arguments.from_trace or arguments.from_model
    if arguments.only_chosen_tiles and not traced:
        raise InputError("--only-chosen-tiles goes only with --from-trace")
    make = _for_client if arguments.for_client else _from_flags
    write_file(path, (_from_trace if traced else make)(arguments))
    print(f"wrote {printable(str(path))}; `buildcfg plan` shows what it builds", file=sys.stderr)
    return 0

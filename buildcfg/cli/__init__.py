"""The `buildcfg` command. Each subcommand is a module of buildcfg.cli.commands, imported on use."""

from __future__ import annotations

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from buildcfg.base.errors import (
    BuildcfgError,
    InputError,
    printable,
    quote,
    suggest,
    suggest_or_list,
)
from buildcfg.base.version import VERSION

COMMANDS = {
    "trace": "record the calls that a PyTorch script would make",
    "init": "write a commented ck.toml",
    "add": "add to ck.toml what traces, logs or models need",
    "new-op": "write a working op of your own, and add it to ck.toml",
    "check": "validate the configuration",
    "plan": "show what would be built, and what it would cost",
    "explain": "say why instances are in or out, and what would change that",
    "diff": "compare the instances and cost of two configurations",
    "lock": "write or check the resolved instance list in ck.lock",
    "generate": "write the headers, CMake lists, unit sources and manifest",
    "build": "build, audit and write wheels",
    "merge": "make the wheels from the parts of all shards",
    "audit": "prove from the binaries that they hold the plan",
    "verify": "run every installed instance against its reference",
    "fit": "measure the installed tiles on a GPU, for dispatch to choose by",
    "index": "add wheels to a static package index, for pip and uv",
    "ci": "write a GitHub workflow or GitLab pipeline that builds and indexes the wheels",
    "matrix": "print CI jobs, one per target or shard",
    "gather": "make a set of wheels, and an index, of what those jobs left",
    "scan": "draft a catalog for an existing tree of instance sources",
    "sources": "list the files that are selected from such a catalog, with their targets",
    "wrap": "run another library's own build, compiling only the selected files",
    "list": "show the ops, data types, targets and other names that exist",
    "schema": "print the JSON Schema of ck.toml",
    "calibrate": "measure the figures behind the cost estimates afresh",
    "doctor": "report on the toolchain and the GPUs",
    "farm-node": "set up the compilers of a distcc server",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        hint = ""
        if message.startswith("unrecognized arguments: "):
            word = message.split()[2].partition("=")[0]
            hint = suggest(word, self._option_string_actions) if word.startswith("-") else ""
            if not word.startswith("-"):
                hint = "a list is one argument: join it with commas, or put it in quotes"
        raise InputError(printable(message), hint=hint or f"see `{self.prog} --help`")


def _overview() -> str:
    lines = ["usage: buildcfg COMMAND [OPTIONS]", "", "Decides which kernels a build holds.", ""]
    lines += [f"  {name:<11}{summary}" for name, summary in COMMANDS.items()]
    return "\n".join([*lines, "", "`buildcfg COMMAND --help` shows a command's options."])


def _clean_flag(argument: str) -> str:
    """--GPU_TARGETS is --gpu-targets."""
    flag, equals, value = argument.partition("=")
    return flag.lower().replace("_", "-") + equals + value if flag.startswith("--") else argument


def command_parser(name: str) -> argparse.ArgumentParser:
    module = import_module(f"buildcfg.cli.commands.{name.replace('-', '_')}")
    parser = _Parser(prog=f"buildcfg {name}", description=COMMANDS[name], allow_abbrev=False)
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def _run(argv: Sequence[str]) -> int:
    if not argv:
        print(_overview(), file=sys.stderr)
        return 2
    name, *rest = argv
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(_overview())
        return 0
    if name in ("-V", "--version"):
        print(f"buildcfg {VERSION}")
        return 0
    if name not in COMMANDS:
        hint = (
            "the command comes first" if name.startswith("-") else suggest_or_list(name, COMMANDS)
        )
        raise InputError(f"unknown command {quote(name)}", hint=hint)
    own = rest.index("--") if "--" in rest else len(rest)  # the rest is another program's
    arguments = command_parser(name).parse_args([*map(_clean_flag, rest[:own]), *rest[own:]])
    return int(arguments.run(arguments))


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 2 for bad input, and 1 for a failed build or check."""
    # A run builds many small objects and next to no cycles, so it need seldom collect.
    gc.set_threshold(200_000)
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BuildcfgError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(printable(f"{place}error: {error.strerror or error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return status

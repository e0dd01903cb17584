"""`buildcfg check`."""

from __future__ import annotations

import argparse

from buildcfg.base.errors import count, printable
from buildcfg.cli.options import add_selection, resolve_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)


def run(arguments: argparse.Namespace) -> int:
    plan = resolve_plan(arguments)
    subject = printable(str(plan.config.path or "the selection"))
    targets = ", ".join(target.name for target in plan.targets)
    print(f"{subject} is valid: {count(plan.instance_count, 'instance')} for {targets}")
    return 0

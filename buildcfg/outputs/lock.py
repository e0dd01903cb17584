"""ck.lock: the resolved instance list, kept under version control so that growth is reviewed."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from buildcfg.base import formats, limits
from buildcfg.base.errors import BuildError, Problems, count, printable
from buildcfg.inputs.reading import Model, check_format, read_document, validate
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.selection.plan import Plan

Pair = tuple[str, str]  # a target and an instance's id

_UPDATE = "if that is intended, run `buildcfg lock` with the same selection"
_MOST_SHOWN = 10


class LockFile(Model):
    format: Literal[1]
    instances: Mapping[str, tuple[str, ...]]


def lock_path(plan: Plan) -> Path:
    """Beside the configuration."""
    return (plan.config.path or Path("ck.toml")).with_name("ck.lock")


def lock_text(plan: Plan) -> str:
    lines = [
        "# Written by `buildcfg lock`. Do not edit.",
        f"format = {formats.LOCK}",
        "",
        "[instances]",
    ]
    for pack in plan.packs:
        lines.append(f"{toml_string(pack.target.name)} = [")
        lines += [f"    {toml_string(instance.id)}," for instance in pack.instances]
        lines.append("]")
    return "\n".join(lines) + "\n"


def _locked(path: Path) -> set[Pair]:
    if not path.exists():
        raise BuildError(f"there is no lock file at {path}", "`buildcfg lock` writes one")
    problems = Problems()
    document = read_document(path, limits.CATALOG_BYTES, problems)
    check_format(document, formats.LOCK)
    lock = validate(LockFile, document, problems).value
    problems.raise_any()
    return {(target, name) for target, names in lock.instances.items() for name in names}


def _planned(plan: Plan) -> set[Pair]:
    return {(pack.target.name, instance.id) for pack in plan.packs for instance in pack.instances}


def _listing(sign: str, pairs: set[Pair]) -> list[str]:
    lines = [printable(f"{sign} {name} for {target}") for target, name in sorted(pairs)]
    more = [f"{sign} and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
    return lines[:_MOST_SHOWN] + more


def require_equal(plan: Plan) -> None:
    path = lock_path(plan)
    locked, planned = _locked(path), _planned(plan)
    if locked != planned:
        gained, lost = planned - locked, locked - planned
        raise BuildError(
            f"{path} is out of date: the plan adds {count(len(gained), 'instance')} "
            f"and drops {len(lost):,}",
            "\n".join([*_listing("+", gained), *_listing("-", lost), _UPDATE]),
        )


def require_within(plan: Plan) -> None:
    """A plan may be a part of the lock, as a CI job for one target is."""
    path = lock_path(plan)
    if beyond := _planned(plan) - _locked(path):
        raise BuildError(
            f"the plan goes beyond {path} by {count(len(beyond), 'instance')}",
            "\n".join([*_listing("+", beyond), _UPDATE]),
        )

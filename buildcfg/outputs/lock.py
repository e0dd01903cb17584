"""ck.lock: the resolved instance list, kept under version control so that growth is reviewed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from buildcfg.base import formats, limits
from buildcfg.base.errors import BuildError, InputError, Problems, count, enumerate_names, printable
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, union
from buildcfg.inputs.config import Config, load
from buildcfg.inputs.reading import Model, check_format, read_document, validate
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.selection import select
from buildcfg.selection.checks import check_outcome
from buildcfg.selection.locking import Lock, Verdict, judge
from buildcfg.selection.plan import Plan

Pair = tuple[str, str]  # a target and an instance's id

_USUAL_NAME = "ck.lock"
_UPDATE = "if that is intended, run `buildcfg lock` with the same selection"
_MOST_SHOWN = 10

_Flag = Literal["dtypes", "ops", "layouts", "families", "axis", "exclude", "include"]


class LockFile(Model):
    format: Literal[1]
    selection: Mapping[_Flag, tuple[str, ...]] | None = None
    instances: Mapping[str, tuple[str, ...]]


def own_lock_path(config: Config) -> Path:
    """Where `buildcfg lock` writes: NAME.lock beside NAME.toml."""
    path = config.path
    if path is None or not path.is_file():  # a pipe has nothing beside it
        return Path(_USUAL_NAME)
    if path.suffix == ".toml":
        return path.with_suffix(".lock")
    return path.with_name(f"{path.name}.{_USUAL_NAME}")


def lock_path(plan: Plan) -> Path:
    """The one that is read. A configuration with no lock of its own shares its folder's."""
    own = own_lock_path(plan.config)
    shared = own.with_name(_USUAL_NAME)
    return shared if shared.exists() and not own.exists() else own


def _selection(config: Config) -> dict[str, Iterable[str]]:
    """As flags, with groups and globs kept: they tell later what the library has added to them."""
    lists = {name: config.settings[name] for name in ("dtypes", "ops", "layouts", "families")}
    axes = [f"{name}={','.join(axis.spelling) or '[]'}" for name, axis in config.axes.items()]
    more = {
        "axis": axes,
        "exclude": [rule.text for rule in config.exclude],
        "include": [rule.text for rule in config.include],
    }
    return {
        **{name: setting.spelling for name, setting in lists.items()},
        **{name: texts for name, texts in more.items() if texts},
    }


def lock_text(plan: Plan) -> str:
    lines = ["# Written by `buildcfg lock`. Do not edit.", f"format = {formats.LOCK}"]
    # Another project's new file may be needed to link, so it is never left out as newer.
    if not plan.catalog.external:
        lines += ["", "[selection]"]
        for name, texts in _selection(plan.config).items():
            lines.append(f"{name} = [{', '.join(map(toml_string, texts))}]")
    lines += ["", "[instances]"]
    for pack in plan.packs:
        lines.append(f"{toml_string(pack.target.name)} = [")
        lines += [f"    {toml_string(instance.id)}," for instance in pack.instances]
        lines.append("]")
    return "\n".join(lines) + "\n"


def _read(path: Path) -> LockFile:
    if not path.exists():
        raise BuildError(f"there is no lock file at {path}", "`buildcfg lock` writes one")
    problems = Problems()
    document = read_document(path, limits.CATALOG_BYTES, problems)
    check_format(document, formats.LOCK)
    lock = validate(LockFile, document, problems).value
    problems.raise_any()
    return lock


def _selected(file: LockFile, plan: Plan) -> dict[str, Mask] | None:
    if file.selection is None:
        return None
    flags = file.selection.get
    try:
        config = load(
            os.devnull,
            catalog=plan.catalog,
            environ={},
            dtypes=flags("dtypes"),
            ops=flags("ops"),
            layouts=flags("layouts"),
            families=flags("families"),
            axis=flags("axis"),
            exclude=flags("exclude"),
            include=flags("include"),
        )
    except InputError:  # the catalog has lost one of its names, so it explains nothing
        return {}
    targets = tuple(target for target in plan.targets if target.name in file.instances)
    packs = select(replace(config, targets=targets), Problems()).packs
    return {pack.target.name: pack.built for pack in packs}


def _pairs(catalog: Catalog, masks: Iterable[tuple[str, Mask]]) -> set[Pair]:
    return {(target, instance.id) for target, mask in masks for instance in catalog.select(mask)}


def _listing(sign: str, pairs: set[Pair]) -> list[str]:
    lines = [printable(f"{sign} {name} for {target}") for target, name in sorted(pairs)]
    more = [f"{sign} and {len(lines) - _MOST_SHOWN:,} more"] if len(lines) > _MOST_SHOWN else []
    return lines[:_MOST_SHOWN] + more


def require_equal(plan: Plan) -> None:
    path = lock_path(plan)
    locked = {(target, name) for target, names in _read(path).instances.items() for name in names}
    planned = _pairs(plan.catalog, ((pack.target.name, pack.built) for pack in plan.packs))
    if locked != planned:
        gained, lost = planned - locked, locked - planned
        raise BuildError(
            f"{path} is out of date: the plan adds {count(len(gained), 'instance')} "
            f"and drops {len(lost):,}",
            "\n".join([*_listing("+", gained), *_listing("-", lost), _UPDATE]),
        )


def _notes(path: Path, plan: Plan, lock: Lock, verdicts: list[Verdict]) -> Iterator[str]:
    catalog = plan.catalog

    def listing(names: Iterable[str]) -> str:
        return f"{count(len(listed := sorted(names)), 'instance')} ({enumerate_names(listed, 3)})"

    ids = {name for target in plan.targets for name in lock.ids.get(target.name, ())}
    gone = ids - catalog.positions.keys()
    if renamed := gone & catalog.successors.keys():
        yield f"{path} lists under a former name {listing(renamed)}; the successors serve"
    if retired := gone - renamed:
        yield f"{path} lists {listing(retired)} that the library has retired"
    if stand_ins := catalog.select(union(verdict.stand_ins for verdict in verdicts)):
        yield f"in their place come {listing(i.id for i in stand_ins)}, or calls would go unserved"
    if newer := catalog.select(union(verdict.newer for verdict in verdicts)):
        yield (
            f"newer than {path}, and so left out: {listing(i.id for i in newer)}; "
            "`buildcfg lock` adds what is newer"
        )


def require_within(plan: Plan) -> Plan:
    """What the lock lists of `plan`. That may be a part of it, as a CI job for one target is."""
    path = lock_path(plan)
    file = _read(path)
    lock = Lock({t: frozenset(ids) for t, ids in file.instances.items()}, _selected(file, plan))
    verdicts = list(judge(plan, lock))
    held = replace(plan, packs=tuple(verdict.pack for verdict in verdicts))
    unserved = Problems()  # names that only newer instances would serve
    notes = [note for note in check_outcome(held, unserved) if note not in plan.notes]
    beyond = ((v.pack.target.name, v.beyond or (v.newer if unserved else 0)) for v in verdicts)
    if pairs := _pairs(plan.catalog, beyond):
        raise BuildError(
            f"the plan goes beyond {path} by {count(len(pairs), 'instance')}",
            "\n".join([*_listing("+", pairs), _UPDATE]),
        )
    return replace(held, notes=(*plan.notes, *notes, *_notes(path, plan, lock, verdicts)))

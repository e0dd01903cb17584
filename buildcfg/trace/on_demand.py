"""Compiles the kernels of one call into the user's cache, as a pack of their own."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from buildcfg.base.errors import BuildError, Place, printable
from buildcfg.base.files import cache_folder
from buildcfg.base.version import VERSION, source_root
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.inputs.catalog import Catalog
from buildcfg.outputs.emit.user_ops import kinds_of, user_files
from buildcfg.selection.plan import Plan
from buildcfg.trace.demands import Call, Demand, shape_text
from buildcfg.trace.keeping import plan_of, rules_for
from buildcfg.trace.own_ops import own_ops
from buildcfg.trace.readers.records import HEADER, record_of
from buildcfg.trace.workload import Workload

_FOLDER = "on-demand"
_COMPILER_SETTINGS = ("CXX", "CXXFLAGS", "LDFLAGS", "CK_GPU_COMPILER", "CK_PTXAS")


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def trace_of(root: Path) -> Path:
    """The calls that the install at `root` has had built."""
    return cache_folder() / _FOLDER / f"{_hash(str(root.resolve()))}.trace"


@cache
def _sources() -> tuple[Catalog, str]:
    """With a hash of all that a kernel may depend on."""
    catalog, _ = own_ops(Path("ck.toml"))
    headers = (p for name in ("include", "library") for p in (source_root() / name).rglob("*.h*"))
    total = hashlib.sha256((source_root() / "pyproject.toml").read_bytes())  # pins the compilers
    for path in (*sorted(headers), *catalog.files, *user_files(catalog).values()):
        total.update(path.read_bytes())
    return catalog, total.hexdigest()


def _plan(catalog: Catalog, call: Call) -> Plan:
    """Every tile, so that other sizes need no second build. A composed op comes part by part."""
    workload = Workload(catalog, [replace(call, demand=replace(call.demand, via=""))])
    rules, _ = rules_for(workload, plan_of([call.target], catalog=catalog))
    return plan_of([call.target], rules, catalog)


def _build(plan: Plan, folder: Path, what: str) -> None:
    """The folder appears whole or not at all, and whoever waited for the lock finds it."""
    with needing_build_extra():
        from buildcfg.build.build_files import NINJA_FILE
        from buildcfg.build.folder import locked_folder
        from buildcfg.build.indexes import is_sealed, seal_folder
        from buildcfg.build.prepare import find_tools, prepare_alone
        from buildcfg.build.recipes import GENERATED

    if is_sealed(folder):
        return
    started = time.monotonic()
    # The lock is never removed: a process that waits holds that very file.
    with locked_folder(folder.with_name(f".{folder.name}")) as lock:
        if is_sealed(folder):
            return
        work = replace(lock, path=lock.path / "work")
        for stale in (work.path, folder):  # of a build that was killed, or damaged since
            shutil.rmtree(stale, ignore_errors=True)
        print(f"ck_kernels: building {what}", file=sys.stderr)
        made = prepare_alone(work.path, plan, find_tools(plan), plan.units)
        work.compile(len(made.recipes), made.recipes, NINJA_FILE)
        seal_folder(work.path / GENERATED)
        (work.path / GENERATED / plan.packs[0].folder).rename(folder)
        shutil.rmtree(work.path)
    seconds = time.monotonic() - started
    print(f"ck_kernels: built in {seconds:.1f} s; `buildcfg add` keeps it", file=sys.stderr)


class Supply(NamedTuple):
    folder: Path  # of the pack
    call: Call
    is_guess: bool  # an op's own kind tells the call's axes only once some pack has brought it

    def remember(self, root: Path) -> None:
        """For `buildcfg add`. A cache that is read-only still serves."""
        with suppress(OSError), trace_of(root).open("a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            known = file.read().splitlines()
            file.writelines(
                f"{new}\n" for new in (HEADER, record_of(self.call)) if new not in known
            )


def _settled(catalog: Catalog, demand: Demand) -> Demand:
    """With the first declared value of each axis that it leaves open, and with a layout."""
    declaration = catalog.ops[demand.op].declaration if demand.op in catalog.ops else None
    if declaration is None:
        return demand
    axes = {
        name: each.table.choices[0]
        for name, each in declaration.parameters.items()
        if each.selects
        and each.table.choices
        and f"{{{name}}}" not in (declaration.file.forms or "")
    } | dict(demand.axes)
    layouts = demand.layouts if any(demand.layouts) else declaration.layouts[:1] or ("",)
    return replace(demand, layouts=layouts, axes=tuple(sorted(axes.items())))


def provide(
    *,
    op: str,
    inputs: str,
    output: str,
    layout: str,
    axes: str,
    instance: str,
    via: str,
    target: str,
) -> Supply:
    """The keywords are as in a trace; `axes` has its key=value pairs."""
    catalog, sources = _sources()
    pairs = sorted((name, value) for name, _, value in (a.partition("=") for a in axes.split()))
    demand = Demand(op, tuple(inputs.split(",")), output, (layout,), tuple(pairs), via)
    settled = _settled(catalog, demand)
    if not settled.kinds(catalog):
        hint = "for an op of your own, run in the folder of its ck.toml"
        raise BuildError(f"the sources have no {settled}", hint)
    call = Call(settled, shape_text({}), Place("the call"), target, instance)
    plan = _plan(catalog, call)
    settings = [os.environ.get(name) for name in _COMPILER_SETTINGS]
    has_host_code = target == "cpu" or kinds_of(plan.packs[0])  # machines may share a home folder
    host = (platform.machine(), platform.libc_ver()) if has_host_code else ()
    key = _hash(VERSION, sources, plan.digest, host, settings)
    folder = cache_folder() / _FOLDER / f"{plan.units[0].id}-{key}"
    _build(plan, folder, printable(f"{settled} for {target} into {folder.parent}"))
    return Supply(folder, call, settled != demand)

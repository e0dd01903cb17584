"""Compares the binaries with the manifests and indexes beside them."""

import posixpath
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from buildcfg.base.errors import BuildError, count, printable
from buildcfg.build.audit.binaries import (
    ELF_MAGIC,
    BadBinaryError,
    exports_kind,
    read_host_needs,
    read_unit,
)
from buildcfg.build.audit.checksums import record_problems
from buildcfg.build.audit.claims import (
    BadRecordError,
    IndexedUnit,
    PlannedUnit,
    Stamp,
    read_index,
    read_manifest,
)
from buildcfg.build.audit.contents import Contents
from buildcfg.build.audit.core import LIBRARY, core_problems
from buildcfg.build.audit.portability import tag_problems
from buildcfg.inputs.targets.table import GPU_EXTENSIONS, UNIT_EXTENSIONS

T = TypeVar("T")

RUNTIME = f"ck_kernels/lib/{LIBRARY}"
_HOST_PROGRAMS = {RUNTIME, "ck_kernels/bin/ck-profiler"}
_PACK_FILE = re.compile(
    r"(?P<pack>(?P<root>(?:.*/)?(?:ck_kernels|generated)/|)packs/[^/]+/|(?:.*/)?ck_kernels_pack_\w+/).+"
)
_LISTED_PROBLEMS = 40


@dataclass(frozen=True)
class Summary:
    targets: tuple[str, ...]
    units: int
    kernels: int

    def __str__(self) -> str:
        if not self.targets:
            return "the core, with no unit"
        targets = ", ".join(self.targets)
        return f"{count(self.kernels, 'kernel')} in {count(self.units, 'unit')} for {targets}"


def audit(contents: Contents) -> Summary:
    """Raises a BuildError that lists the problems, if there is one."""
    run = _Audit(contents)
    if run.problems:
        lines = run.problems[:_LISTED_PROBLEMS]
        if more := len(run.problems) - len(lines):
            lines.append(f"and {more} more")
        raise BuildError("\n    ".join([f"{contents.label} fails the audit:", *lines]))
    units = [unit for unit in run.planned.values() if not unit.is_kind]
    targets = tuple(sorted({unit.target for unit in units}))
    return Summary(targets, len(units), sum(len(unit.symbols) for unit in units))


class _Audit:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.problems: list[str] = []
        self.planned: dict[str, PlannedUnit] = {}
        self.stamps: dict[str, Stamp] = {}  # of each pack's index
        matches = list(filter(None, map(_PACK_FILE.fullmatch, contents.names)))
        packs = {match["pack"] for match in matches}
        roots = {match["root"] for match in matches if match["root"] is not None}
        if "index.txt" in contents.names:
            packs.add("")
        if "ck_kernels/manifest.json" in contents.names:
            roots.add("ck_kernels/")
        for pack in sorted(packs):
            self._check_pack(pack)
        for root in sorted(roots):
            self._check_whole_plan(root)
        self._check_no_other_unit(tuple(packs))
        if contents.is_wheel:
            self._check_wheel(is_pack=bool(packs) and not roots)
        elif not packs and not roots:
            self.problems.append("it holds no pack, and no wheel")
        for name, problem in (*core_problems(contents, self.stamps), *record_problems(contents)):
            self._report(name, [problem])

    def _report(self, name: str, problems: Iterable[str]) -> None:
        lines = (printable(f"{name}: {problem}") for problem in problems)
        self.problems += [line for line in lines if line not in self.problems]

    def _record(self, name: str, parse: Callable[[bytes], T]) -> T | None:
        try:
            if name in self.contents.names:
                return parse(self.contents.read(name))
            self._report(name, ["it is missing"])
        except BadRecordError as error:
            self._report(name, [str(error)])
        return None

    def _check_pack(self, pack: str) -> None:
        expected, planned = self._record(f"{pack}manifest.json", read_manifest) or (None, {})
        stamp, indexed = self._record(f"{pack}index.txt", read_index) or (None, {})
        if stamp and expected:
            self._report(f"{pack}index.txt", _stamp_problems(stamp, expected, Stamp._fields))
        if stamp:
            self.stamps[pack] = stamp
            differing = [
                file
                for file in sorted(planned.keys() | indexed.keys())
                if file not in planned
                or file not in indexed
                or planned[file].symbols != indexed[file].symbols
            ]
            self._report(
                f"{pack}index.txt", (f"it and the manifest differ on {f}" for f in differing)
            )
        for file, unit in planned.items():
            name = pack + file
            self.planned[name] = unit
            if name in self.contents.names:
                entry = indexed.get(file)
                self._report(name, _unit_problems(self.contents.read(name), unit, entry))
            else:
                self._report(name, [f"unit {unit.id} is missing"])

    def _check_whole_plan(self, root: str) -> None:
        """The manifest of a build must be the sum of its packs'."""
        build, whole = self._record(f"{root}manifest.json", read_manifest) or (None, {})
        if build is None:
            return
        for pack, stamp in self.stamps.items():
            if pack.startswith(f"{root}packs/"):
                problems = _stamp_problems(stamp, build, ("version", "abi"), f"{root}manifest.json")
                self._report(f"{pack}index.txt", problems)
        expected = {root + file: unit for file, unit in whole.items()}
        found = {name for name in self.planned if name.startswith(f"{root}packs/")}
        for name in sorted(expected.keys() | found):
            if name not in found:
                self._report(name, [f"unit {expected[name].id} is missing"])
            elif expected.get(name) != self.planned[name]:
                self._report(name, [f"{root}manifest.json and the pack's manifest differ on it"])

    def _check_no_other_unit(self, packs: tuple[str, ...]) -> None:
        for name in sorted(self.contents.names - self.planned.keys() - _HOST_PROGRAMS):
            ours = self.contents.is_wheel or name.startswith(packs)
            is_unit = name.endswith(UNIT_EXTENSIONS)
            if ours and (is_unit or self.contents.read(name).startswith(ELF_MAGIC)):
                self._report(name, ["this binary is not in the plan"])

    def _check_wheel(self, is_pack: bool) -> None:
        if not is_pack and RUNTIME not in self.contents.names:
            self._report(RUNTIME, ["the runtime is missing"])
        tag = posixpath.basename(self.contents.label).removesuffix(".whl").rpartition("-")[2]
        for name in sorted(self.contents.names & (self.planned.keys() | _HOST_PROGRAMS)):
            if not name.endswith(GPU_EXTENSIONS):
                self._report(name, _tag_problems(self.contents.read(name), tag))


def _stamp_problems(
    stamp: Stamp, expected: Stamp, keys: Iterable[str], other: str = "the pack's manifest"
) -> Iterator[str]:
    for key in keys:
        if getattr(stamp, key) != getattr(expected, key):
            yield f"it has {key} {getattr(stamp, key)}, but {other} has {getattr(expected, key)}"


def _unit_problems(data: bytes, unit: PlannedUnit, entry: IndexedUnit | None) -> Iterator[str]:
    if entry and (entry.size, entry.crc32) != (len(data), zlib.crc32(data)):
        yield f"unit {unit.id} has not the size and checksum that the index records"
    try:
        binary = read_unit(data)
    except BadBinaryError as error:
        yield f"unit {unit.id} is no readable binary: {error}"
        return
    if sorted(binary.target.split(":")) != sorted(unit.target.split(":")):
        yield f"it is for {binary.target}, but the plan says {unit.target}"
    yield from (f"it lacks {symbol}" for symbol in sorted(unit.symbols - binary.symbols))
    yield from (f"{symbol} is not in the plan" for symbol in sorted(binary.symbols - unit.symbols))
    if unit.is_kind and not exports_kind(data):
        yield "it lacks ck_kind, or the tables that let an exception pass"
    yield from binary.faults


def _tag_problems(data: bytes, tag: str) -> Iterator[str]:
    try:
        needs = read_host_needs(data)
    except BadBinaryError as error:
        yield f"it is no readable binary: {error}"
        return
    if needs is not None:
        yield from tag_problems(needs, tag)

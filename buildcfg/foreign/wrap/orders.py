"""Turns a compiler's command line into the work that the shim does in its place."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from buildcfg.foreign.scan.includes import INCLUDE, source_text
from buildcfg.foreign.symbols.invocation import DEPENDENCY_FLAGS, Invocation, Option
from buildcfg.foreign.symbols.stubs import Style
from buildcfg.foreign.wrap.retargeting import retargeted
from buildcfg.foreign.wrap.stand_ins import StandIn
from buildcfg.foreign.wrap.verdicts import Verdict, Verdicts


@dataclass
class Order:
    verdicts: list[Verdict] = field(default_factory=list)
    stand_ins: list[StandIn] = field(default_factory=list)
    commands: list[list[str]] = field(default_factory=list)
    outputs: dict[str, list[str]] = field(default_factory=dict)  # each with its sources
    altered: set[str] = field(default_factory=set)  # the outputs that a plain build makes otherwise
    spares: list[str] = field(default_factory=list)  # objects of stubs, for the links to come

    @property
    def kept(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.fate == "kept"]


def real(call: Invocation, name: str) -> Path:
    return (call.folder / name).resolve()


def plain_object(call: Invocation, path: str) -> Option:
    """A file for the linker, wherever it stands in a command that names a language."""
    language = [] if call.is_nvcc else call.values("-x")[-1:]
    words = ("-x", "none", path, "-x", *language) if language else (path,)
    return Option("", path, words)


class Planner:
    def __init__(self, call: Invocation, verdicts: Verdicts, folder: Path) -> None:
        self.call, self.verdicts, self.folder = call, verdicts, folder
        self.order = Order()

    def _temporary(self, name: str) -> str:
        return str(Path(mkdtemp(dir=self.folder), name))

    def _stand_in(self, source: str, part: str, stubs: str, absent: list[Verdict]) -> None:
        catalog, empty = self.verdicts.plan.catalog, ""
        # In an archive, a stub would hide the kernel that another shard has.
        if any(verdict.fate == "elsewhere" for verdict in absent) and not self.call.links:
            stubs, empty = self._temporary("spare.o"), stubs
            self.order.spares.append(stubs)
        message = "; or it ".join(list(dict.fromkeys(verdict.message for verdict in absent))[:4])
        weak = self.verdicts.shard is not None  # the objects of all shards link together
        style = Style(message, catalog.adding_functions, catalog.failing_functions, weak)
        self.order.stand_ins.append(StandIn(source, part, stubs, empty, tuple(style)))

    def _part(self, bundle: Path, members: set[Path]) -> str:
        """A copy of a file that only includes others, with just these."""

        def rewritten(match: re.Match[str]) -> str:
            member = (bundle.parent / match[1]).resolve()
            return f'#include "{member}"' if member in members else ""

        path = self._temporary(bundle.name)
        Path(path).write_bytes(os.fsencode(INCLUDE.sub(rewritten, source_text(bundle))))
        return path

    def _options(self, kept: list[Verdict | None]) -> list[Option]:
        if not all(verdict and verdict.targets for verdict in kept):
            return self.call.options
        targets = {target: None for verdict in kept if verdict for target in verdict.targets}
        return retargeted(self.call, list(targets), self.verdicts.names_targets)

    def _split(self, source: str, members: Mapping[Path, Verdict | None], output: str) -> None:
        """Compiles the kept members of a bundle, and joins them with the stubs of the others."""
        absent = {path: v for path, v in members.items() if v and v.fate != "kept"}
        bundle, halves = real(self.call, source), [self._temporary("part.o") for _ in range(2)]
        self._stand_in(source, self._part(bundle, set(absent)), halves[0], [*absent.values()])
        options = self._options([v for path, v in members.items() if path not in absent])
        flags = [o for o in options if o.flag not in ("", "-o", "-c", *DEPENDENCY_FLAGS)]
        kept = self._part(bundle, members.keys() - absent.keys())
        compile_ = [*self.call.command(flags), "-c", kept, "-o", halves[1]]
        self.order.commands += [compile_, ["ld", "-r", *halves, "-o", output]]

    def plan(self) -> Order:
        call, order = self.call, self.order
        replaced: dict[str, list[Option]] = {}
        kept: list[Verdict | None] = []
        whole: list[str] = []
        for source in call.sources:
            path, output = real(call, source), str(real(call, call.output(source)))
            verdict = self.verdicts.of(path)
            found = {path: verdict} if verdict else self.verdicts.members(path)
            members = {member: self.verdicts.in_command(v, call) for member, v in found.items()}
            if members:
                order.verdicts += filter(None, members.values())
                order.outputs.setdefault(output, []).append(str(path))
            if not (absent := [v for v in members.values() if v and v.fate != "kept"]):
                kept += members.values() or [None]
                whole.append(output)
                continue
            order.altered.add(output)
            stubs = self._temporary(f"{path.stem}.o") if call.links else output
            replaced[source] = [plain_object(call, stubs)] if call.links else []
            if len(absent) == len(members):
                self._stand_in(source, source, stubs, absent)
            else:
                self._split(source, members, stubs)
        if kept or call.links:
            options = self._options(kept) if kept else call.options
            if options is not call.options:
                order.altered.update(whole)
            options = [
                n for o in options for n in (replaced.get(o.value, [o]) if o.is_source else [o])
            ]
            order.commands.append(call.command(options) if order.altered else call.words)
        return order

"""The sources of a library that bear on its catalog: those in it, and those that lead to them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Set

from buildcfg.foreign.clients.code_file import CodeFile
from buildcfg.foreign.clients.following import Follower
from buildcfg.foreign.clients.name_lookup import SourceEvaluator
from buildcfg.foreign.clients.offers import LibraryFile, Offer, Offers
from buildcfg.foreign.clients.pasting import Pasting
from buildcfg.foreign.clients.surroundings import Surroundings

_PROGRAM = re.compile(r"\bint\s+main\s*\(")
_NOT_SHIPPED = re.compile(r"test|example|sample|bench", re.IGNORECASE)


class LibraryCode:
    def __init__(
        self,
        surroundings: Surroundings,
        listed: Collection[CodeFile],
        others: Collection[CodeFile],
        clients: Iterable[CodeFile],
    ) -> None:
        """`listed` are the catalog's files, and `others` the library's further sources."""
        self._surroundings = surroundings
        programs = {file for file in others if _PROGRAM.search(file.text)}
        self._program_folders = {file.path.parent for file in programs}
        self._unrelated = set(others) - programs
        units = (*listed, *self._unrelated, *clients)
        self._files = set[CodeFile]().union(*map(surroundings.seen_by, units))
        self._pasting = Pasting(self._files)
        self._telling: set[CodeFile] = set()  # the files that may name a definition
        self.sources: dict[CodeFile, LibraryFile] = {}
        found, names = set(listed), frozenset[str]()
        while found:
            self.sources |= {file: LibraryFile(file, surroundings) for file in found}
            self.offers = Offers(self.sources.values())
            fresh, names = self.offers.names - names, self.offers.names
            self._telling |= {f for f in self._files - self._telling if self._names(f, fresh)}
            found = set(filter(self._tells, self._unrelated))
            self._unrelated -= found

    def _names(self, file: CodeFile, names: Set[str]) -> bool:
        macros = (m for same in file.macros.values() for m in same) if "##" in file.text else ()
        return not names.isdisjoint(file.words) or any(
            self._pasting.names(m, names) for m in macros
        )

    def _tells(self, file: CodeFile) -> bool:
        return not self._telling.isdisjoint(self._surroundings.seen_by(file))

    def registry(self, file: CodeFile, name: str) -> LibraryFile | None:
        """A further source, at this path in the library, if it may enlist kernels as it loads."""
        source = self.sources.get(file)
        shipped = file.path.parent not in self._program_folders and not _NOT_SHIPPED.search(name)
        return source if source and shipped and source.registrations else None

    def may_look_into(self, registry: LibraryFile, words: Set[str]) -> bool:
        """Whether these words name a function of its headers, or a class that it enlists in."""
        enlisting = set[str]().union(*(entity.words for entity in registry.registrations))
        seen = set[str]().union(*(file.words & words for file in registry.evaluator.files))
        return any(
            entity.kind == "function" or (entity.kind != "alias" and word in enlisting)
            for word in seen - self.offers.names
            for entity in registry.evaluator.entities(word)
        )

    def defines_elsewhere(self, name: str) -> bool:
        """Whether a source that has nothing to do with the catalog defines this."""
        files = (LibraryFile(f, self._surroundings) for f in self._unrelated if name in f.words)
        return any(name in (o.name, o.entity.name) for file in files for o in file.offers)

    def used_by_client(self, source: CodeFile, own: Set[CodeFile]) -> set[Offer]:
        if not self._tells(source):
            return set()
        evaluator = SourceEvaluator(self._surroundings.seen_by(source))
        return Follower(source, evaluator, self.offers, self._pasting).follow(own, {})

    def used_by(self, source: LibraryFile) -> set[Offer]:
        follower = Follower(source.file, source.evaluator, self.offers, self._pasting)
        return follower.follow({source.file}, source.expanded)

"""The files of a catalog that some clients need, directly or through the library's other files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from buildcfg.base.errors import InputError, Place, quote
from buildcfg.foreign.clients import linked
from buildcfg.foreign.clients.code_file import WORD, CodeFile
from buildcfg.foreign.clients.library_code import LibraryCode
from buildcfg.foreign.clients.offers import LibraryFile, Offer
from buildcfg.foreign.clients.surroundings import CODE, SOURCES, Surroundings, code_files
from buildcfg.inputs.catalog import Catalog

_STRING = re.compile(r'"\w+"')
_BINARIES = re.compile(r"\.(?:o|obj|a|so(?:\.\d+)*)$")
_KINDS = "give a shared library, a program, an object, an archive, or C or C++ sources"


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in SOURCES


def _files_of(client: Path, library: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Its sources and its binaries. `library` are folders that are not the client's."""
    place, path = Place(str(client)), client.resolve()
    if path.is_dir():
        inner = [folder for folder in library if folder != path and folder.is_relative_to(path)]

        def own(paths: Iterable[Path]) -> list[Path]:
            return [p for p in paths if not any(map(p.is_relative_to, inner))]

        sources = own(p for p in code_files(path) if "CMakeFiles" not in p.parts)
        built = own(p for p in sorted(path.rglob("*")) if _BINARIES.search(p.name) and p.is_file())
        # A build folder has a few generated headers, and a source folder may have a stale build.
        binaries = [] if any(map(_is_source, sources)) else list(filter(linked.is_binary, built))
        if not (sources or binaries):
            raise InputError("the folder has no sources and no objects", place, _KINDS)
        return sources, binaries
    if not path.is_file():
        raise InputError("there is no such file or folder", place, _KINDS)
    if linked.is_binary(path):
        return [], [client]
    if path.suffix.lower() not in CODE:
        raise InputError("it is neither an ELF binary nor a source", place, _KINDS)
    return [path], []


class Needs:
    """`folders` hold the library's headers and its other sources."""

    def __init__(self, catalog: Catalog, clients: Sequence[Path], folders: Sequence[Path]) -> None:
        root = catalog.root.resolve()
        listed = {root / instance.source: instance.source for instance in catalog.instances}
        if gone := next((path for path in listed if not path.is_file()), None):
            hint = "the tree has moved or changed; scan it again"
            raise InputError(f"there is no file {quote(gone)}", Place(str(catalog.path)), hint)
        given = {client: _files_of(client, [root, *folders]) for client in clients}
        own = {path for sources, _ in given.values() for path in sources} - listed.keys()
        others = {p: str(p.relative_to(folder)) for folder in folders for p in code_files(folder)}
        self._surroundings = Surroundings([*others, *sorted(own)])
        file = self._surroundings.file
        further = [p for p in others if _is_source(p) and p not in own and p not in listed]
        self._code = LibraryCode(
            self._surroundings, [*map(file, listed)], [*map(file, further)], map(file, own)
        )
        self._offers = self._code.offers
        every = (offer for same in self._offers.by_name.values() for offer in same)
        self._namespaces = {n for o in every for n in o.entity.declaration.namespaces[:1]} - {"std"}
        names = {self._code.sources[file(path)]: source for path, source in listed.items()}
        self._words: set[str] = set()  # of the clients' sources and symbols
        self._kept: set[LibraryFile] = set()
        self.unmapped: list[
            str
        ] = []  # symbols and includes that are of the library, but of no file
        self.idle: list[Path] = []  # the clients that refer to nothing

        symbols = {b: linked.read_symbols(b) for _, found in given.values() for b in found}
        defined = {name for found in symbols.values() for name in found.defined}
        for client, (sources, binaries) in given.items():
            offers = self._of_sources([path for path in sources if path in own], own)
            for binary in binaries:
                offers |= self._of_binary(binary, symbols[binary], defined)
            if not offers:
                self.idle.append(client)
            self._keep(offer.source for offer in offers)
        self.doubted: dict[str, list[str]] = defaultdict(list)  # by the reason
        # A client that names only kernels has no use for a registry, or for Python's bindings.
        indirect = self.idle or self.unmapped or self._kept - names.keys()
        unnamed = dict(names)
        for path in further:
            registry = self._code.registry(file(path), others[path])
            if registry and (indirect or self._code.may_look_into(registry, self._words)):
                unnamed |= {registry: others[path]} if self._code.used_by(registry) else {}
        doubted = [one for one in unnamed if one.doubt and one not in self._kept]
        for one in doubted:
            self.doubted[one.doubt].append(unnamed[one])
        self._keep(doubted)
        self.sources = {source for one, source in names.items() if one in self._kept}

    def _keep(self, files: Iterable[LibraryFile]) -> None:
        """These, and all that they use in turn."""
        waiting = list(files)
        while waiting:
            if (source := waiting.pop()) not in self._kept:
                self._kept.add(source)
                waiting += {offer.source for offer in self._code.used_by(source)}

    def _of_sources(self, paths: Sequence[Path], own: Collection[Path]) -> set[Offer]:
        surroundings, names = self._surroundings, self._offers.names
        found: set[Offer] = set()
        read: set[CodeFile] = set()
        mine = set(map(surroundings.file, own))
        # A header is read with the sources that include it, and by itself if there is none.
        for path in sorted(paths, key=lambda path: not _is_source(path)):
            file = surroundings.file(path)
            if file in read and not _is_source(path):
                continue
            read |= surroundings.seen_by(file)
            found |= self._code.used_by_client(file, mine)
            for name in names.intersection(WORD.findall(" ".join(_STRING.findall(file.text)))):
                found.update(self._offers.by_name[name])  # for dlsym
        self._words.update(*(file.words for file in read & mine))
        self._note_missing_includes(read, own)
        return found

    def _note_missing_includes(self, read: Collection[CodeFile], own: Collection[Path]) -> None:
        """Those of the client that are the library's, by the folder that they start with."""
        mine = [file for file in read if file.path in own]
        theirs = [str(file.path) for file in read if file.path not in own]
        names = {name for file in mine for name in file.includes if "/" in name}
        found = {n.split("/")[0] for n in names if any(p.endswith(f"/{n}") for p in theirs)}
        missing = {name for file in mine for name in self._surroundings.missing.get(file, ())}
        for name in sorted(missing & names):
            if (folder := name.split("/")[0]) in found:
                self.unmapped.append(f"#include <{name}>")
            elif folder in self._namespaces:
                hint = "name the folder of the library's headers with --library"
                raise InputError(
                    f"the client includes {quote(name)}, which is not found", hint=hint
                )

    def _of_binary(self, path: Path, symbols: linked.Symbols, defined: set[str]) -> set[Offer]:
        offers = self._offers
        wanted = symbols.wanted - defined
        further = set(symbols.contained)
        if "dlsym" in wanted:
            further.update(linked.named_in_strings(path, offers.names))
        paths = {symbol: linked.path_of(symbol) for symbol in wanted | further}
        self._words.update(*paths.values(), *map(linked.path_of, symbols.defined))
        related = sorted(
            symbol
            for symbol, names in paths.items()
            if not offers.names.isdisjoint(names)
            or (symbol in wanted and self._namespaces & {*names[:1]})
        )
        found: set[Offer] = set()
        for symbol, text in zip(related, linked.demangled(related), strict=True):
            candidates, fits = linked.definers(symbol, text, offers)
            if fits or symbol in wanted:
                found.update(candidates)
            if (
                not fits
                and symbol in wanted
                and not self._code.defines_elsewhere(paths[symbol][-1])
            ):
                self.unmapped.append(text)
        return found

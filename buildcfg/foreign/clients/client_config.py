"""The rules of a ck.toml that leave out what no client needs, and what the user is told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from buildcfg.base.errors import InputError, count, enumerate_names, printable
from buildcfg.foreign.clients.needs import Needs
from buildcfg.foreign.clients.surroundings import library_top
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, mask_of, union, union_of
from buildcfg.outputs.emit.quoting import toml_string
from buildcfg.selection.plan import Plan

_SHOWN = 20


class ClientRule(NamedTuple):
    kind: str
    key: str
    names: Sequence[str]
    comment: str

    @property
    def flag(self) -> str:
        return f"{self.key}={'|'.join(self.names)}"

    @property
    def text(self) -> str:
        names = "".join(f"    {toml_string(name)},\n" for name in self.names)
        return f"\n# {self.comment}\n[[{self.kind}]]\n{self.key} = [\n{names}]\n"


def _left_by_flags(plan: Plan) -> Mask:
    grounds = ((why, mask & ~pack.built) for pack in plan.packs for why, mask in pack.grounds)
    return union(mask for why, mask in grounds if why.cause not in ("target", "twin"))


def _listed(title: str, names: Iterable[str]) -> str:
    shown = sorted(set(names))
    more = [f"and {len(shown) - _SHOWN:,} more"] if len(shown) > _SHOWN else []
    return "\n    ".join([title, *(printable(name)[:200] for name in shown[:_SHOWN]), *more])


class ClientConfig:
    def __init__(self, catalog: Catalog, clients: Sequence[Path], folders: Sequence[Path]) -> None:
        """Without `folders`, the library is the checkout that the catalog's files are in."""
        self._catalog = catalog
        self._clients = printable(enumerate_names(map(str, clients), 3))
        self._folders = [folder.resolve() for folder in folders] or [library_top(catalog.root)]
        self._needs = needs = Needs(catalog, clients, self._folders)
        if not needs.sources:
            raise InputError(
                f"no use of the catalog's files was found in {self._clients}",
                hint=f"the library was looked for in {self._searched}; see --library\n"
                "a stripped program that was linked statically shows none: give its objects",
            )
        instances = enumerate(catalog.instances)
        self._needed: Mask = mask_of(at for at, one in instances if one.source in needs.sources)

    @property
    def _searched(self) -> str:
        return printable(", ".join(map(str, self._folders)))

    def rules(self, plan: Plan) -> list[ClientRule]:
        """They take away, so that files which the library adds or generates later are built."""
        catalog, needed = self._catalog, self._needed
        unused = sorted(op for op, mask in catalog.by_op.items() if not mask & needed)
        rest = union(mask & ~needed for mask in catalog.by_op.values() if mask & needed)
        lesser = union_of(catalog.by_family, (n for n, f in catalog.families.items() if f.twin_of))
        twins = needed & lesser & ~_left_by_flags(plan)
        rules = [
            ClientRule("exclude", "op", unused, f"The ops that {self._clients} has no use for."),
            ClientRule("exclude", "id", self._ids(rest), "The unused files of the ops in use."),
            ClientRule("include", "id", self._ids(twins), "In use, even where they have a twin."),
        ]
        return [rule for rule in rules if rule.names]

    def _ids(self, mask: Mask) -> list[str]:
        return [instance.id for instance in self._catalog.select(mask)]

    def notes(self, plan: Plan) -> Iterator[str]:
        """`plan` is that of the flags alone."""
        needs, catalog = self._needs, self._catalog
        yield (
            f"{len(needs.sources):,} of {count(len(catalog.instances), 'file')} are kept for "
            f"{self._clients}; the library's other code was read in {self._searched}"
        )
        if other := self._needed & ~union(pack.possible for pack in plan.packs):
            yield f"of those, the targets cannot run {other.bit_count():,}, which are not built"
        for doubt, sources in sorted(needs.doubted.items()):
            yield _listed(f"kept, since {doubt} ({count(len(sources), 'file')}):", sources)
        if needs.unmapped:
            yield _listed("these could not be mapped to a file:", needs.unmapped)
        for client in needs.idle:
            yield f"no use of the library was found in {printable(str(client))}"
        if narrowed := self._needed & _left_by_flags(plan):
            sources = [instance.source for instance in catalog.select(narrowed)]
            yield _listed("the flags leave out these, though they are in use:", sources)

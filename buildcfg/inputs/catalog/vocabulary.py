"""What the words of a list or rule stand for in a catalog."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from buildcfg.base import limits, words
from buildcfg.base.errors import InputError, enumerate_names, quote, suggest, suggest_or_list
from buildcfg.inputs.catalog.axes import TILE
from buildcfg.inputs.catalog.instances import Catalog
from buildcfg.inputs.catalog.masks import Mask, mask_of, union_of
from buildcfg.inputs.dtypes import parse_dtype

_NOUNS = {
    "op": "op",
    "dtype": "data type",
    "layout": "layout",
    "family": "family",
    "id": "instance",
}
# A search for the nearest name reads each candidate, so for ids only some are tried.
_MOST_CANDIDATES = 200


def find(word: str, names: Collection[str], noun: str, also: Iterable[str] = ()) -> list[str]:
    """The names that a name or glob stands for. `also` are further names to suggest."""
    if word in names:
        return [word]
    if not words.is_glob(word):
        raise InputError(
            f"unknown {noun} {quote(word)}", hint=suggest_or_list(word, [*names, *also])
        )
    if not (found := words.matching(word, names)):
        raise InputError(
            f"the glob {quote(word)} matches no {noun}", hint=suggest(word, [*names, *also])
        )
    return found


def own_name(catalog: Catalog, word: str) -> str:
    """A hint if `word` is another library's name for an op, such as aten::mm.default."""

    def bare(name: str) -> str:
        return name.lower().replace("_", "")

    for piece in map(bare, reversed(re.split(r"[.:]+", word))):
        ops = [
            op.name for op in catalog.ops.values() if piece in map(bare, (op.name, *op.elsewhere))
        ]
        if ops:
            return f"{catalog.name} calls that {' or '.join(map(quote, ops))}"
    return ""


class Vocabulary:
    """Looks words up in a catalog, and bounds the work that globs may cause."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._glob_tests = 0
        self._known: dict[tuple[str, str], tuple[str, list[str]]] = {}
        self._former: dict[str, dict[str, list[str]]] = {}
        self._former_used: dict[tuple[str, str], list[str]] = {}

    def _table(self, key: str) -> Mapping[str, Mask]:
        if key in self.catalog.by_axis:
            return self.catalog.by_axis[key]
        return getattr(self.catalog, f"by_{key}")  # type: ignore[no-any-return]

    def names(self, key: str) -> Collection[str]:
        """Every name of one kind: op, dtype, layout, family, id or an axis."""
        catalog = self.catalog
        if key == "id":
            return catalog.positions
        if key in ("op", "dtype"):
            return catalog.ops if key == "op" else catalog.dtypes
        return catalog.by_axis.get(key) or sorted(filter(None, self._table(key)))

    def look_up(self, key: str, word: str) -> tuple[str, list[str]]:
        """The canonical spelling of `word`, and the names that it stands for."""
        if (key, word) not in self._known:
            self._known[key, word] = self._look_up(key, word)
        return self._known[key, word]

    def _look_up(self, key: str, typed: str) -> tuple[str, list[str]]:
        word = typed.lower()
        names = self._ids_for(word) if key == "id" and words.is_glob(word) else self.names(key)
        if word in self.catalog.by_axis.get(key, ()):  # even "all", or a negative number
            return word, [word]
        if word == "all":
            return word, list(names)
        if words.is_glob(word):
            self._glob_tests += len(names) + len(self._former_names(key))
            if self._glob_tests > limits.GLOB_TESTS:
                raise InputError(
                    f"too many globs for a catalog of this size, from {quote(typed)} on",
                    hint=f"globs times names may not exceed {limits.GLOB_TESTS:,}; "
                    "select by op, dtype, layout or family in place of id",
                )
            if (found := self._with_former(key, word, names)) is not None:
                return word, found
        elif word not in names and (bare := word.removeprefix("ck_")) in self._former_names(key):
            self._former_used[key, bare] = self._former_names(key)[bare]
            return bare, self._former_used[key, bare]
        elif key == "dtype":
            word = parse_dtype(typed, self.catalog.dtypes)
        elif key != "id":
            word = word.replace("-", "_")
        elif word not in names:
            if of_file := self._ids_by_source.get(typed):
                return typed, of_file
            word = word.removeprefix("ck_")  # a symbol
            if word not in names:
                raise InputError(f"unknown instance {quote(typed)}", hint=self._nearest_id(word))
        groups = self.catalog.groups if key == "op" else {}
        if word in groups:
            return word, list(groups[word])
        if key == "op" and word not in names and (hint := own_name(self.catalog, word)):
            raise InputError(f"unknown op {quote(typed)}", hint=hint)
        return word, find(word, names, _NOUNS.get(key, key), groups)

    def _former_names(self, key: str) -> Mapping[str, list[str]]:
        """The names that are gone, each with its successors."""
        catalog = self.catalog
        if key == "id" and key not in self._former:
            renamed = {former: [name] for former, name in catalog.successors.items()}
            self._former[key] = {name: [] for name in catalog.retired} | renamed
        return catalog.former_tiles if key == TILE else self._former.get(key, {})

    def _with_former(self, key: str, glob: str, names: Iterable[str]) -> list[str] | None:
        """What `glob` stands for, if names that are gone make a difference to that."""
        former = self._former_names(key)
        if not former or not (gone := words.matching(glob, former)):
            return None
        present = set(words.matching(glob, names))
        telling = [name for name in gone if not present or not present.issuperset(former[name])]
        self._former_used |= {(key, name): former[name] for name in telling}
        return sorted(present.union(*(former[name] for name in gone)))

    def notes(self) -> Iterator[str]:
        """On the names that were looked up and are gone."""
        for key, noun in (("id", "instance"), (TILE, "tile")):
            used = sorted((name, new) for (of, name), new in self._former_used.items() if of == key)
            if renamed := [f"{name} (now {' and '.join(new)})" for name, new in used if new]:
                yield f"a renamed {noun} stands for its successor: {enumerate_names(renamed, 3)}"
            if retired := [name for name, new in used if not new]:
                yield f"a retired {noun} matches nothing: {enumerate_names(retired, 3)}"

    @cached_property
    def _ids(self) -> list[str]:
        return list(self.catalog.positions)

    @cached_property
    def _ids_by_source(self) -> Mapping[str, list[str]]:
        """Reports and stubs name another library's instances by their files."""
        found: dict[str, list[str]] = {}
        for instance in self.catalog.instances:
            if instance.source:
                found.setdefault(instance.source, []).append(instance.id)
        return found

    def _ids_for(self, glob: str) -> list[str]:
        """Those that start as `glob` does. If none does, all: one of them may be suggested."""
        start, ids = words.literal_start(glob), self._ids
        return ids[bisect_left(ids, start) : bisect_left(ids, start + "~")] or ids

    def _nearest_id(self, word: str) -> str:
        ids = self._ids
        first = max(0, bisect_left(ids, word) - _MOST_CANDIDATES // 2)
        hint = suggest(word, ids[first : first + _MOST_CANDIDATES])
        return hint or "`buildcfg list instances` shows them all"

    def mask(self, key: str, names: Iterable[str]) -> Mask:
        """The instances that have one of these names."""
        if key == "id":
            return mask_of(self.catalog.positions[name] for name in names)
        return union_of(self._table(key), names)

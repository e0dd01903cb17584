"""The text of a scanned catalog."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place, Problem, Problems, quote
from buildcfg.foreign.scan.corrections import FIELDS
from buildcfg.foreign.scan.groups import groups_with_folders, in_place_of
from buildcfg.foreign.scan.library import Library
from buildcfg.foreign.scan.previous import Edition, checksum
from buildcfg.foreign.scan.rules import Rules
from buildcfg.foreign.scan.tokens import Reading
from buildcfg.inputs.catalog import Catalog, load_catalog
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.outputs.emit.quoting import toml_string

_SETTINGS = ("name", "macro_prefix", "targets", "guards", "generated", "functions", "cost")
_FIRST_XDL_TARGETS = ("gfx908", "gfx90a", "gfx942", "gfx950")  # the default of the older editions


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return str(value) if isinstance(value, int) else toml_string(str(value))


def _held(reading: Reading, field: str) -> Iterable[str]:
    value = getattr(reading, field)
    return [value] if isinstance(value, str) else list(value)


def _ids(readings: Sequence[Reading]) -> dict[str, str]:
    """For the files whose paths would give one id, such as a.cpp and a.hip."""
    stems = {
        r.source: re.sub(r"[^a-z0-9]", "_", r.source.lower().rpartition(".")[0]) for r in readings
    }
    uses = Counter(stems.values())
    return {
        source: f"{stem}_{hashlib.sha256(source.encode()).hexdigest()[:6]}"
        for source, stem in stems.items()
        if uses[stem] > 1
    }


class Draft:
    """Remembers where each line came from, so that an error names what the user wrote."""

    def __init__(
        self, library: Library, rules: Rules, tree: Path, root: str, rows_only: bool = False
    ) -> None:
        """With `rows_only`, it has no groups and macros, which may name the ops of other files."""
        self._library, self._rules, self._tree = library, rules, tree
        self._lines: list[str] = []
        self._origins: dict[int, KeyPath | Reading] = {}
        self._settings(root)
        self._table("families", self._families())
        if not rows_only:
            self._table("groups", self._groups())
            macros = {n: t.model_dump(exclude_defaults=True) for n, t in rules.file.macros.items()}
            self._table("macros", macros)
        self._ops(library.readings)

    def _families(self) -> dict[str, object]:
        rules = self._rules
        families = {n: t.model_dump(exclude_defaults=True) for n, t in rules.families.items()}
        own = rules.file.families.get("xdl")
        if self._library.edition < Edition.SIBLINGS and not (own and own.targets is not None):
            families["xdl"]["targets"] = _FIRST_XDL_TARGETS
        return dict(families)

    def _groups(self) -> dict[str, tuple[str, ...]]:
        successors = defaultdict(set)
        for reading in self._library.readings:
            successors[self._library.folders.get(reading.source, reading.op)].add(reading.op)
        ops = {reading.op for reading in self._library.readings}
        gone = {folder: members for folder, members in successors.items() if folder not in ops}
        own = {name: in_place_of(names, gone) for name, names in self._rules.file.groups.items()}
        return groups_with_folders(successors) | own

    def _add(self, line: str, origin: KeyPath | Reading | None = None) -> None:
        self._lines.append(line)
        if origin:
            self._origins[len(self._lines)] = origin

    def _settings(self, root: str) -> None:
        self._add("# Written by `buildcfg scan`. Corrections go into the rules file named below.")
        self._add(f"format = {formats.CATALOG}")
        self._add(f"root = {_value(root)}")
        given = self._rules.file.model_dump(include=set(_SETTINGS), exclude_defaults=True)
        library, kept = self._library, self._rules.file.kept_dtypes
        found = {
            "targets": library.platforms if library.platforms != ("amd",) else (),
            "extra_dtypes": tuple(dict.fromkeys(self._rules.extra_dtypes + library.block_formats)),
            "kept_dtypes": kept or library.kept_dtypes,
        }
        given |= {key: names for key, names in found.items() if names}
        for key, value in ({"name": self._tree.resolve().name} | given).items():
            self._add(f"{key} = {_value(value)}", (key,))

    def _table(self, name: str, entries: Mapping[str, object]) -> None:
        if entries:
            self._lines += ["", f"[{name}]"]
        for key, value in entries.items():
            self._add(f"{_key(key)} = {_value(value)}", (name, key))

    def _ops(self, readings: Sequence[Reading]) -> None:
        ids = _ids(readings)
        for op, members in groupby(sorted(readings, key=lambda r: r.op), lambda r: r.op):
            files = list(members)
            self._add("")
            self._add(f"[op.{_key(op)}]", files[0])
            self._add("instances = [")
            for file in files:
                row = {
                    "source": file.source,
                    "id": ids.get(file.source),
                    "dtypes": file.dtypes,
                    "layout": file.layout,
                    "family": file.family,
                    "axes": {name: v if len(v) > 1 else v[0] for name, v in file.axes.items()},
                    "targets": file.targets,
                    "tags": file.tags,
                }
                review = f"  # review: {'; '.join(file.doubts.values())}" if file.doubts else ""
                self._add(f"  {_value({k: v for k, v in row.items() if v})},{review}", file)
            self._add("]")

    def catalog(self) -> Catalog:
        with TemporaryDirectory() as folder:
            path = Path(folder, "catalog.toml")
            path.write_text("\n".join(self._lines), encoding="utf-8")
            try:
                return load_catalog(path)
            except InputError as error:
                problems = Problems()
                for problem in map(self._traced_back, error.problems):
                    problems.add(problem.message, problem.place, problem.hint)
                problems.raise_any()
                raise

    def text(self, rules_path: str) -> str:
        """A catalog that is known to load. `rules_path` is relative to it."""
        self.catalog()
        body = "\n".join(self._lines) + "\n"
        record = {
            "rules": rules_path,
            "edition": self._library.edition.value,
            "checksum": checksum(tomli.loads(body)),
        }
        first, rest = body.split("\n\n", 1)
        return f"{first}\nscan = {_value(record)}\n\n{rest}"

    def _traced_back(self, problem: Problem) -> Problem:
        origin = self._origins.get(problem.place.line) if problem.place else None
        if not isinstance(origin, Reading):
            return replace(problem, place=self._rules.place(origin) if origin else None)
        # The field that the message quotes, or failing that any that a correction has set.
        fields = sorted(
            ("dtypes", *FIELDS),
            key=lambda name: not any(quote(v) in problem.message for v in _held(origin, name)),
        )
        place = next(filter(None, (self._rules.origin(origin.source, f) for f in fields)), None)
        if place and quote(origin.source) not in problem.message:
            return replace(problem, place=place)
        hint = f"{problem.hint}\nrename the file, or list it under `ignore` in the rules file"
        return Problem(problem.message, Place(str(self._tree)), hint.strip())

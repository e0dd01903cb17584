"""The text of a scanned catalog."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli

from buildcfg.base import formats
from buildcfg.base.errors import InputError, Place, Problem, Problems, quote
from buildcfg.foreign.scan.groups import groups_of
from buildcfg.foreign.scan.previous import checksum
from buildcfg.foreign.scan.rules import Rules
from buildcfg.foreign.scan.tokens import Reading
from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.outputs.emit.quoting import toml_string

_SETTINGS = ("name", "macro_prefix", "targets", "guards", "cost")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return toml_string(str(value))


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

    def __init__(self, readings: Sequence[Reading], rules: Rules, tree: Path, root: str) -> None:
        self._rules, self._tree = rules, tree
        self._lines: list[str] = []
        self._origins: dict[int, KeyPath | Reading] = {}
        self._settings(root)
        families = {n: t.model_dump(exclude_none=True) for n, t in rules.families.items()}
        self._table("families", families)
        self._table("groups", groups_of({reading.op for reading in readings}) | rules.file.groups)
        macros = {n: t.model_dump(exclude_none=True) for n, t in rules.file.macros.items()}
        self._table("macros", macros)
        self._ops(readings)

    def _add(self, line: str, origin: KeyPath | Reading | None = None) -> None:
        self._lines.append(line)
        if origin:
            self._origins[len(self._lines)] = origin

    def _settings(self, root: str) -> None:
        self._add("# Written by `buildcfg scan`. Corrections go into the rules file named below.")
        self._add(f"format = {formats.CATALOG}")
        self._add(f"root = {_value(root)}")
        given = self._rules.file.model_dump(include=set(_SETTINGS), exclude_defaults=True)
        if self._rules.extra_dtypes:
            given["extra_dtypes"] = self._rules.extra_dtypes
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
                }
                review = f"  # review: {'; '.join(file.doubts.values())}" if file.doubts else ""
                self._add(f"  {_value({k: v for k, v in row.items() if v})},{review}", file)
            self._add("]")

    def text(self, rules_path: str) -> str:
        """A catalog that is known to load. `rules_path` is relative to it."""
        body = "\n".join(self._lines) + "\n"
        with TemporaryDirectory() as folder:
            path = Path(folder, "catalog.toml")
            path.write_text(body, encoding="utf-8")
            try:
                load_catalog(path)
            except InputError as error:
                problems = Problems()
                for problem in map(self._traced_back, error.problems):
                    problems.add(problem.message, problem.place, problem.hint)
                problems.raise_any()
        record = {"rules": rules_path, "checksum": checksum(tomli.loads(body))}
        first, rest = body.split("\n\n", 1)
        return f"{first}\nscan = {_value(record)}\n\n{rest}"

    def _traced_back(self, problem: Problem) -> Problem:
        origin = self._origins.get(problem.place.line) if problem.place else None
        if not isinstance(origin, Reading):
            return replace(problem, place=self._rules.place(origin) if origin else None)
        # The field that the message quotes, or failing that any that a correction has set.
        fields = sorted(
            ("dtypes", "family", "layout", "op"),
            key=lambda name: quote(getattr(origin, name)) not in problem.message,
        )
        place = next(filter(None, (self._rules.origin(origin.source, f) for f in fields)), None)
        if place and quote(origin.source) not in problem.message:
            return replace(problem, place=place)
        hint = f"{problem.hint}\nrename the file, or list it under `ignore` in the rules file"
        return Problem(problem.message, Place(str(self._tree)), hint.strip())

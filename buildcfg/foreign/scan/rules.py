"""The rules file: what a project knows about its tree that the names do not tell."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from buildcfg.base import formats, limits, words
from buildcfg.base.errors import InputError, Place, Problems, quote, suggest
from buildcfg.foreign.scan.corrections import FIELDS, Correction, clean
from buildcfg.foreign.scan.includes import SUFFIXES
from buildcfg.foreign.scan.tokens import DTYPE_TOKENS, NameReader, Reading, block_formats, tokens_of
from buildcfg.inputs.catalog.declarations import FamilyTable, MacroName, MacroTable, Name, Texts
from buildcfg.inputs.dtypes import OUTPUT_ONLY, parse_dtype
from buildcfg.inputs.reading import Model, check_format, read_document, validate
from buildcfg.inputs.reading.spans import KeyPath

# Where the instructions exist. A library may support fewer chips, or emulate them on more.
FAMILIES = {
    "xdl": FamilyTable(targets=("gfx908", "gfx90a", "gfx94*", "gfx950")),
    "wmma": FamilyTable(targets=("gfx11", "gfx12")),
    "dpp": FamilyTable(targets=("gfx10", "gfx11", "gfx12", "gfx125*")),
    "dl": FamilyTable(targets=("amd",)),
}

TEMPLATE = """\
# Corrections for `buildcfg scan`, which applies them on every scan and never changes this file.
format = 1

# macro_prefix = "CK"               # of the macros in config.h, and of the folder that holds it
# ignore = ["tests", "*_impl.cpp"]  # folders, files or globs that are no instances

# Which family runs where. These are the defaults; a further name is a further token to look for.
# [families]
# xdl = { targets = ["gfx908", "gfx90a", "gfx94*", "gfx950"] }
# wmma = { targets = ["gfx11", "gfx12"] }
# dpp = { targets = ["gfx10", "gfx11", "gfx12", "gfx125*"] }
# dl = { targets = ["amd"] }

# Further tokens for a data type or a family.
# [tokens]
# half = "fp16"
# mfma = "xdl"

# Further macros for config.h. Each is defined when a file that it matches is built.
# [macros]
# DL_KERNELS = { family = ["dl", "dpp"] }

# A correction sets op, dtypes, layout, family, axes, tags or targets of the files that it matches,
# and a later one wins. With reviewed = true it takes them off the review list as they are.
# [[files]]
# match = "reduce/*_b16_f32_b16_*"
# dtypes = "bf16"

# The named groups of a regular expression set the same, and any other name is an axis.
# [[files]]
# pattern = '_d(?P<head_dim>[0-9]+)_'
"""


class RulesFile(Model):
    format: Literal[1] = 1
    name: str | None = None
    macro_prefix: MacroName | None = None
    targets: Texts | None = None
    extra_dtypes: Texts = ()
    kept_dtypes: Texts | None = None
    guards: Texts | None = None
    generated: Texts = ()
    functions: dict[str, Texts] = Field(default_factory=dict)
    suffixes: Texts = SUFFIXES
    ignore: Texts = ()
    cost: dict[str, str] = Field(default_factory=dict)
    tokens: dict[str, str] = Field(default_factory=dict)
    families: dict[Name, FamilyTable] = Field(default_factory=dict)
    groups: dict[Name, Texts] = Field(default_factory=dict)
    macros: dict[MacroName, MacroTable] = Field(default_factory=dict)
    files: tuple[Correction, ...] = ()


def _matching(pattern: str, sources: list[str]) -> list[str]:
    """A pattern is a file, a folder or a glob for either, in which * also matches a slash."""
    glob = pattern.strip().replace("\\", "/").removeprefix("./").strip("/")
    return [*words.matching(glob, sources), *words.matching(f"{glob}/*", sources)]


class Rules:
    def __init__(self, path: Path | None) -> None:
        """Without a path, the defaults."""
        self.path = path
        self.notes: list[str] = []
        self.file = RulesFile()
        self._problems = Problems()
        if path:
            document = read_document(path, limits.CONFIG_BYTES, self._problems)
            check_format(document, formats.SCAN_RULES)
            self._validated = validate(RulesFile, document, self._problems)
            self.file = self._validated.value
        self.suffixes = tuple("." + clean(suffix).lstrip("*.") for suffix in self.file.suffixes)
        self.extra_dtypes = tuple(map(clean, self.file.extra_dtypes))
        self.families = dict(FAMILIES)
        for name, table in self.file.families.items():
            default = FAMILIES.get(name, table).targets
            self.families[name] = (
                table.model_copy(update={"targets": default}) if table.targets is None else table
            )
        self.tokens = {clean(token): clean(name) for token, name in self.file.tokens.items()}
        self.reader = self._reader()
        if len(self.file.files) + len(self.file.ignore) > limits.RULES:
            self._problems.add(f"too many rules: the limit is {limits.RULES:,}", Place(str(path)))
        self._problems.raise_any()
        self._sources: list[str] = []
        # For each file, the corrections that were applied to it.
        self.applied: dict[str, list[int]] = {}

    def place(self, path: KeyPath) -> Place | None:
        return self._validated.place(path) if self.path else None

    @property
    def named_families(self) -> set[str]:
        """Those that the rules file itself speaks of."""
        return self.families.keys() & {*self.file.families, *self.tokens.values()}

    def _reader(self) -> NameReader:
        dtypes = DTYPE_TOKENS | {name: name for name in self.extra_dtypes}
        families = {name: name for name in self.families}
        known = list(dict.fromkeys([*dtypes.values(), *OUTPUT_ONLY]))
        for typed, meaning in self.file.tokens.items():
            token, name = clean(typed), clean(meaning)
            with self._problems.caught(self.place(("tokens", typed))):
                if [token] not in (
                    tokens_of(token),
                    block_formats([token]),
                ) and token not in dtypes:
                    hint = "a token is letters and digits; for more, use a [[files]] correction"
                    raise InputError(f"{quote(typed)} is not one token", hint=hint)
                dtypes.pop(token, None)
                families.pop(token, None)
                if name in self.families:
                    families[token] = name
                elif name:
                    dtypes[token] = self._dtype(name, known)
        return NameReader(dtypes, families, {t for t, name in self.tokens.items() if not name})

    def _dtype(self, name: str, known: list[str]) -> str:
        try:
            return parse_dtype(name, known)
        except InputError:
            hint = suggest(name, [*known, *self.families]) or "add it to extra_dtypes or [families]"
            raise InputError(f"{quote(name)} is no data type or family", hint=hint) from None

    def _matches(self, patterns: tuple[str, ...], at: KeyPath, sources: list[str]) -> set[str]:
        matched: set[str] = set()
        for index, pattern in enumerate(patterns):
            place = self.place((*at, index))
            with self._problems.caught(place):
                # No error, for a rule must outlast a version of the library that lacks its files.
                if not (found := _matching(pattern, sources)):
                    self.notes.append(f"{place}: {quote(pattern)} matches no file")
                matched.update(found)
        return matched

    def not_ignored(self, sources: list[str]) -> list[str]:
        self._sources = sources
        ignored = self._matches(self.file.ignore, ("ignore",), sources)
        return [source for source in sources if source not in ignored]

    def _files_of(self, index: int) -> list[str]:
        correction, at = self.file.files[index], ("files", index)
        sources = self._sources
        if correction.match is not None:
            sources = sorted(self._matches(correction.match, (*at, "match"), sources))
        elif not correction.pattern:
            hint = "give it match, with files, folders or globs, or pattern, a regular expression"
            self._problems.add("the correction names no files", self.place(at), hint)
        if not (any(correction.setters()) or correction.reviewed):
            hint = f"give it {', '.join(FIELDS)}, reviewed = true, or a pattern with named groups"
            self._problems.add("the correction sets nothing", self.place(at), hint)
        found = list(filter(correction.expression.search, sources))
        if sources and not found:
            place = self.place((*at, "pattern"))
            self.notes.append(f"{place}: {quote(correction.pattern)} matches no file")
        return found

    def corrected(self, readings: list[Reading], reader: NameReader) -> list[Reading]:
        """`readings` are those of the files that `not_ignored` gave."""
        by_source = {reading.source: reading for reading in readings}
        for index, correction in enumerate(self.file.files):
            for source in self._files_of(index):
                if old := by_source.get(source):
                    by_source[source] = correction.applied_to(old, reader)
                    self.applied.setdefault(source, []).append(index)
        self._problems.raise_any()
        return list(by_source.values())

    def origin(self, source: str, field: str) -> Place | None:
        """Where the correction stands that set a field of a file."""
        for index in reversed(self.applied.get(source, [])):
            for found, key in self.file.files[index].setters():
                if found == field:
                    return self.place(("files", index, key))
        return None

"""Reads a whole tree: its names, what their siblings add, and the corrections."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from buildcfg.foreign.scan.includes import bundled_sources, written_for_hip
from buildcfg.foreign.scan.previous import Edition
from buildcfg.foreign.scan.rules import Rules
from buildcfg.foreign.scan.survey import Survey
from buildcfg.foreign.scan.tokens import Reading, block_formats
from buildcfg.inputs.catalog import Catalog

# Quantised weights are multiplied with activations of these types, whatever their own format is.
_WORKING_TYPES = ("fp32", "fp16")


@dataclass(frozen=True)
class Library:
    readings: Sequence[Reading]
    edition: Edition
    folders: Mapping[str, str] = field(default_factory=dict)  # by source: the op of its top folder
    platforms: tuple[str, ...] = ()  # where its files run, if their suffixes tell
    block_formats: tuple[str, ...] = ()
    kept_dtypes: tuple[str, ...] = ()
    bundles: Sequence[str] = ()  # the files that only include others


def _is_cuda(source: str) -> bool:
    return source.lower().endswith(".cu")


def _surveyed(
    sources: Sequence[str],
    name: str,
    rules: Rules,
    formats: Collection[str],
    cuda: bool,
    known: Catalog | None = None,
) -> tuple[list[Reading], dict[str, str]]:
    """The corrected readings, and the top folder's op of each file that no rule gives one."""
    # The default families are AMD's. In a CUDA library, wmma is NVIDIA's interface of that name.
    reader = rules.reader.for_tree(formats, rules.named_families if cuda else rules.families)
    plain = [reader.read(source, name) for source in sources]
    survey = Survey(plain, reader, known.by_axis if known else (), known.ops if known else ())
    found = list(survey.complete())
    readings = rules.corrected(found, reader)
    triples = zip(plain, found, readings, strict=True)
    return readings, {own.source: own.op if a.op == b.op else b.op for own, a, b in triples}


def _on_platforms(
    readings: Sequence[Reading], cuda: tuple[str, ...]
) -> tuple[list[Reading], tuple[str, ...]]:
    """`cuda` is where .cu files run. Other C++ is compiled wherever the kernels beside it are."""
    by_suffix = {"cu": cuda, "hip": ("amd",)}
    own = [by_suffix.get(r.source.lower().rpartition(".")[2], ()) for r in readings]
    every = {platform for platforms in own for platform in platforms}
    if 2 * own.count(()) >= len(own):  # mostly plain C++, which is how HIP kernels are written
        every.add("amd")
    for word in {word for reading in readings for word in reading.targets}:
        every.add("nvidia" if word.startswith(("sm", "nv")) else "cpu" if word == "cpu" else "amd")
    return [
        r
        if r.targets or r.family or {*platforms} in (every, set())
        else replace(r, targets=platforms)
        for r, platforms in zip(readings, own, strict=True)
    ], tuple(sorted(every))


def read_library(tree: Path, sources: list[str], rules: Rules, edition: Edition) -> Library:
    name, sources = tree.resolve().name, rules.not_ignored(sources)
    if edition < Edition.SIBLINGS:
        readings = [rules.reader.read(source, name) for source in sources]
        if edition == Edition.TRAITS:
            readings = Survey(readings, rules.reader).with_traits()
        return Library(rules.corrected(readings, rules.reader), edition)

    listed = {tree / source for source in sources}
    members = {source: bundled_sources(tree / source, rules.suffixes) for source in sources}
    bundles = {s for s, found in members.items() if found and listed.issuperset(found)}
    sources = [source for source in sources if source not in bundles]
    formats = tuple(f for f in block_formats(sources) if f not in rules.tokens)
    cuda = [tree / source for source in sources if _is_cuda(source)]
    readings, folders = _surveyed(sources, name, rules, formats, 2 * len(cuda) > len(sources))
    platforms: tuple[str, ...] = ()
    if rules.file.targets is None:
        both = written_for_hip(cuda)
        readings, platforms = _on_platforms(readings, ("amd", "nvidia") if both else ("nvidia",))
    inputs = {dtype for reading in readings for dtype in reading.dtypes.partition("-")[0].split()}
    quantised = any("_" in dtype for dtype in inputs.intersection(formats))
    unset = rules.file.kept_dtypes is None
    kept = tuple(dtype for dtype in _WORKING_TYPES if unset and quantised and dtype in inputs)
    return Library(readings, edition, folders, platforms, formats, kept, sorted(bundles))


def read_beside(catalog: Catalog, sources: list[str], rules: Rules) -> Library:
    """Further files of a catalog's tree, by their names alone."""
    formats = tuple(f for f in block_formats([*catalog.dtypes, *sources]) if f not in rules.tokens)
    sources = rules.not_ignored(sources)
    cuda = 2 * sum(map(_is_cuda, sources)) > len(sources)
    readings, folders = _surveyed(sources, catalog.name, rules, formats, cuda, catalog)
    return Library(readings, Edition.SIBLINGS, folders, block_formats=formats)

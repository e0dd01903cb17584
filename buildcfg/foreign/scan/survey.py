"""What a file's siblings add to the reading of its own name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from buildcfg.base import limits
from buildcfg.foreign.scan.chips import capability_of, is_chip, nvidia_targets
from buildcfg.foreign.scan.op_names import op_folder, op_in_name, split_directions
from buildcfg.foreign.scan.tokens import NO_DTYPE, NameReader, Reading
from buildcfg.foreign.scan.traits import Trait, axes_and_tags, traits_of, varying

_LONE_TYPE = "its name starts with a type, but no sibling has another, so it is kept for all"


@dataclass(frozen=True)
class _Name:
    reading: Reading
    tokens: Sequence[str]  # of the file's own name
    chips: Sequence[str]  # of the nearest name that has any
    traits: Sequence[Sequence[Trait]]  # of its own name, and of each folder from the nearest on
    free: Sequence[str]  # `tokens`, with those that have a meaning blanked


class Survey:
    """`axes` and `ops` are those that other files of the same tree are known to have."""

    def __init__(
        self,
        readings: Sequence[Reading],
        reader: NameReader,
        axes: Collection[str] = (),
        ops: Collection[str] = (),
    ) -> None:
        self._reader, self._known_ops = reader, ops
        self._names = {reading.source: self._name(reading) for reading in readings}
        every = (trait for name in self._names.values() for own in name.traits for trait in own)
        self._axes = varying(every) | set(axes)

    def _is_chip(self, token: str) -> bool:
        return is_chip(token) and token not in self._reader.plain

    def _name(self, reading: Reading) -> _Name:
        names = self._reader.names(reading.source)
        free = [
            ["" if self._is_chip(token) else token for token in self._reader.unread(tokens)]
            for tokens in names
        ]
        chips = next(filter(None, ([t for t in n if self._is_chip(t)] for n in names)), [])
        traits = [
            [Trait(t.tags) if self._reader.is_tag(t.tags[0]) else t for t in traits_of(tokens)]
            for tokens in free
        ]
        return _Name(reading, names[0], chips, traits, free[0])

    def with_traits(self) -> list[Reading]:
        """The readings, with their axes and tags."""
        readings = []
        for name in self._names.values():
            axes, tags = axes_and_tags((t for own in name.traits for t in own), self._axes)
            readings.append(replace(name.reading, axes=axes, tags=tags))
        uses = Counter(tag for reading in readings for tag in reading.tags)
        if len(uses) > limits.AXIS_VALUES // 2:  # serial numbers or hashes, which select nothing
            return [replace(r, tags=tuple(t for t in r.tags if uses[t] > 1)) for r in readings]
        return readings

    def complete(self) -> Iterator[Reading]:
        """The readings, also with their ops and chips, and only the doubts that matter."""
        targets, lone = self._targets(), self._lone_types()
        ops = self._ops() | {source: op_in_name(self._names[source].tokens) for source in lone}
        readings = self.with_traits()
        mostly_typed = 2 * sum(bool(reading.dtypes) for reading in readings) > len(readings)
        for reading in readings:
            source, doubts = reading.source, dict(reading.doubts)
            # Where types are not what tells the files apart, a name without one is no surprise.
            expected = mostly_typed and op_folder(source) and not reading.axes
            if doubts.get("dtypes") == NO_DTYPE and not expected:
                del doubts["dtypes"]
            if source in lone:
                doubts["dtypes"] = _LONE_TYPE
            if source in ops:
                doubts.pop("op", None)
            yield replace(
                reading,
                op=ops.get(source, reading.op),
                dtypes="" if source in lone else reading.dtypes,
                targets=targets.get(source, ()),
                doubts=doubts,
            )

    def _words(self, name: _Name) -> list[str]:
        """The file's own tokens, with those of its axes blanked too."""
        sizes = {tag for t in name.traits[0] if t.axis in self._axes for tag in t.tags}
        return ["" if token in sizes else token for token in name.free]

    def _ops(self) -> dict[str, str]:
        names = self._names
        ops = {
            source: op_folder(source) or op_in_name(self._words(name)) or op_in_name(name.free[:1])
            for source, name in names.items()
        }
        if len(set(ops.values())) > limits.NAMES:
            ops = {source: op_folder(source) for source in names}
        ops = {source: op for source, op in ops.items() if op}
        words = {
            s: [t for own in names[s].traits for trait in own for t in trait.tags] for s in ops
        }
        return ops | split_directions(ops, words, self._known_ops)

    def _targets(self) -> Mapping[str, tuple[str, ...]]:
        siblings: dict[object, list[_Name]] = defaultdict(list)
        for source, name in self._names.items():
            if name.chips:
                path = (t for n in self._reader.names(source) for t in n if not self._is_chip(t))
                siblings[tuple(path)].append(name)
        targets = {}
        for names in siblings.values():
            capabilities = {capability_of(chip) for name in names for chip in name.chips}
            for name in names:
                own = {capability_of(chip) for chip in name.chips} - {0}
                amd = (chip for chip in name.chips if not capability_of(chip))
                nvidia = nvidia_targets(own, capabilities) if own else ()
                targets[name.reading.source] = (*amd, *nvidia)
        return targets

    def _lone_types(self) -> set[str]:
        """Files such as fp8.cu among a library's own code, which are about a type."""

        def shape(name: _Name) -> tuple[object, ...]:
            return PurePosixPath(name.reading.source).parent, *filter(None, self._words(name))

        shapes = Counter(map(shape, self._names.values()))
        return {
            source
            for source, name in self._names.items()
            if name.reading.dtypes
            and not op_folder(source)
            and self._reader.is_dtype("".join(name.tokens[:1]))
            and shapes[shape(name)] == 1
        }

"""The names that a macro may put together with ##."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Set
from functools import cache, cached_property

from buildcfg.foreign.clients.code_file import WORD, CodeFile, Macro
from buildcfg.foreign.clients.lexing import token_at

Pieces = tuple[str, ...]  # an empty one is an argument

_ARGUMENTS = r"\s*\((?:[^()]|\([^()]*\))*"


def _pastes(macro: Macro) -> Iterator[Pieces]:
    pieces: list[str] = []
    for at, token in enumerate(macro.body):
        if token != "##":
            pieces.append("" if token in (*(macro.parameters or ()), "__VA_ARGS__") else token)
            if token_at(macro.body, at + 1) != "##":
                if len(pieces) > 1 and "," not in pieces:
                    yield tuple(pieces)
                pieces = []


@cache
def _forms(macro: Macro) -> frozenset[Pieces]:
    return frozenset(_pastes(macro))


def _can_make(pieces: Pieces, name: str, words: Set[str]) -> bool:
    if not all(piece in name for piece in pieces):
        return False
    ends = {0}
    for piece in pieces:
        if piece:
            ends = {end + len(piece) for end in ends if name.startswith(piece, end)}
        for _ in range(0 if piece else 2):  # an argument may itself be pasted, or be empty
            spans = ((end, n) for end in ends for n in range(end + 1, len(name) + bool(end)))
            ends |= {n for end, n in spans if name[end:n] in words}
    return len(name) in ends


def can_paste(macro: Macro, name: str, words: Set[str]) -> bool:
    """Whether it makes `name` of arguments that are among `words`."""
    return any(_can_make(pieces, name, words) for pieces in _forms(macro))


class Pasting:
    def __init__(self, files: Collection[CodeFile]) -> None:
        """`files` are all that may call a macro."""
        self._files = files
        self._tried: dict[Pieces, set[str]] = defaultdict(set)
        self._made: dict[Pieces, set[str]] = defaultdict(set)

    @cached_property
    def _words(self) -> set[str]:
        """Those that may be an argument: what stands in a macro, or in the call of one."""
        macros = [m for file in self._files for same in file.macros.values() for m in same]
        names = {macro.name for macro in macros if macro.parameters is not None}
        words = set[str]().union(*(macro.body for macro in macros))
        for file in self._files:
            if called := names & file.words:
                calls = re.findall(f"(?:{'|'.join(called)}){_ARGUMENTS}", file.text)
                words.update(WORD.findall(" ".join(calls)))
        return words

    def names(self, macro: Macro, candidates: Set[str]) -> set[str]:
        """Those of the `candidates` that some call of it, in any file, may make."""
        found: set[str] = set()
        for pieces in _forms(macro) if "##" in macro.body else ():
            fresh = candidates - self._tried[pieces]
            self._tried[pieces] |= fresh
            self._made[pieces].update(
                name for name in fresh if _can_make(pieces, name, self._words)
            )
            found |= self._made[pieces] & candidates
        return found

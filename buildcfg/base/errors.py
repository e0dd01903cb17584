"""Errors that give place, value, rule and fix."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from buildcfg.base import limits

_EXCERPT_WIDTH = 120


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quote(text: object) -> str:
    shown = str(text)
    return '"' + printable(shown if len(shown) <= 100 else shown[:97] + "...") + '"'


def enumerate_names(names: Iterable[str], most: int = 12) -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def nearest(word: str, names: Iterable[str]) -> str | None:
    """The name that `word` most likely stands for."""
    from difflib import SequenceMatcher

    word = word.lower()[: limits.NAME_LENGTH]
    letters = sorted(word)
    matcher = SequenceMatcher(b=word)
    best, best_score = None, 0.6
    for name in names:
        if sorted(name.lower()) == letters:  # swapped letters, which the ratio rates too low
            return name
        matcher.set_seq1(name.lower())
        if matcher.quick_ratio() > best_score and (score := matcher.ratio()) > best_score:
            best, best_score = name, score
    return best


def suggest(word: str, names: Iterable[str]) -> str:
    name = nearest(word, names)
    return f"did you mean {quote(name)}?" if name else ""


def suggest_or_list(word: str, names: Iterable[str]) -> str:
    known = list(names)
    return suggest(word, known) or (f"choose from {enumerate_names(known)}" if known else "")


@dataclass(frozen=True)
class Place:
    """Where something was typed: a span of a file's line, a flag or an environment variable."""

    source: str
    line: int = 0  # from 1; 0 where there are no lines
    column: int = 0  # from 1
    width: int = 0
    text: str = ""  # the whole line

    def __str__(self) -> str:
        return printable(self.source) + (f":{self.line}" if self.line else "")

    def narrowed(self, word: str, skip: int = 0) -> Place:
        """The span of `word`, at least `skip` characters into this one; else this one."""
        start = self.column - 1
        found = self.text.find(word, start + skip, start + self.width) if self.line else -1
        if found < 0 or self.width <= len(word) + 2:  # a lone word keeps its quotes
            return self
        return Place(self.source, self.line, found + 1, len(word), self.text)

    def excerpt(self) -> list[str]:
        """The line, with carets under the span."""
        start = self.column - 1
        first = max(0, start - _EXCERPT_WIDTH // 2) if len(self.text) > _EXCERPT_WIDTH else 0
        text = self.text[first : first + _EXCERPT_WIDTH].replace("\t", " ")
        start -= first
        indent = len(printable(text[:start]))
        width = max(1, len(printable(text[start : start + self.width])))
        return [printable(text).rstrip(), " " * indent + "^" * width]


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place | None = None
    hint: str = ""

    def __str__(self) -> str:
        place, details = self.place, self.hint.splitlines()
        prefix = f"{place}: " if place else ""
        if place and place.line:
            prefix = f"{place}:{place.column}: "
            details = place.excerpt() + details
        return "\n    ".join([f"{prefix}error: {self.message}", *details])


class BuildcfgError(Exception):
    """A failure that is reported without a traceback."""

    exit_status = 1

    def __init__(self, *problems: Problem) -> None:
        super().__init__()
        self.problems = problems

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[: limits.SHOWN_PROBLEMS]]
        if len(self.problems) > limits.SHOWN_PROBLEMS:
            lines.append("error: too many errors; mend these first")
        return "\n".join(lines)


class InputError(BuildcfgError):
    """Bad input."""

    exit_status = 2

    def __init__(self, message: str, place: Place | None = None, hint: str = "") -> None:
        super().__init__(Problem(message, place, hint))


class BuildError(BuildcfgError):
    """A failed build or check."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(Problem(message, None, hint))


class Problems:
    """Gathers bad input, so that one run reports all of it."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, message: str, place: Place | None = None, hint: str = "") -> None:
        self._found[Problem(message, place, hint)] = None
        if len(self._found) > limits.SHOWN_PROBLEMS:
            self.raise_any()

    @contextmanager
    def caught(self, place: Place | None = None) -> Iterator[None]:
        """Keeps an InputError of the block. `place` stands in where the error has none."""
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                self.add(problem.message, problem.place or place, problem.hint)

    def raise_any(self) -> None:
        if not self._found:
            return
        sources = list(dict.fromkeys(p.place.source for p in self._found if p.place))

        def position(problem: Problem) -> tuple[int, int, int]:
            place = problem.place
            if place is None:
                return len(sources), 0, 0
            return sources.index(place.source), place.line, place.column

        error = InputError("")
        error.problems = tuple(sorted(self._found, key=position))
        raise error

"""Finds the commands of AMD's benchmark programs among other text, and splits off their flags."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import Place, quote
from buildcfg.inputs.reading.text import INVISIBLE

_PROGRAMS = r"\b(?:miopendriver|hipblaslt-bench|rocblas-bench)\b"
# A command goes on after a backslash, and on a line that starts with a flag.
_COMMAND = re.compile(
    rf"(?P<program>{_PROGRAMS})(?:\.exe)?[\"']?(?=\s)"
    rf"(?P<rest>(?:\\[ \t]*\n|\n[ \t>]*(?=--?[a-z])|(?!{_PROGRAMS})[^\n`|;&#]){{0,4000}})",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FLAG = re.compile(r"--?[A-Za-z_!@$%^]")
# Word processors and chat programs change these.
_TYPESET = {0x2014: "--", 0x2013: "-", 0x2212: "-", 0x2011: "-", 0x201C: '"', 0x201D: '"'}


class UnreadableError(Exception):
    """The command is reported with this reason, and the others still count."""


@dataclass(frozen=True)
class Command:
    program: str  # in lower case
    verb: str  # the word before the flags
    flags: dict[str, str]  # without their dashes; the value of a switch is empty
    place: Place

    def text(self, names: str, default: str = "") -> str:
        """`names` are the spellings of one flag."""
        found = (self.flags[name] for name in names.split() if self.flags.get(name))
        return next(found, default).lower()

    def number(self, names: str, default: int) -> int:
        word = self.text(names, str(default))
        if not re.fullmatch(r"[0-9]{1,18}", word):
            name = next(name for name in names.split() if self.flags.get(name))
            raise UnreadableError(f"{'-' * min(len(name), 2)}{name} {quote(word)} is no size")
        return int(word)


def _flags(words: Sequence[str]) -> dict[str, str]:
    flags: dict[str, str] = {}
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if _FLAG.match(word):
            name, _, value = word.lstrip("-").partition("=")
            if joined := re.fullmatch(r"([A-Za-z])([0-9]+)", name):
                name, value = joined.groups()
            flags[name] = value or ("" if _FLAG.match(following) else following)
    return flags


def commands_in(path: Path, text: str) -> Iterator[Command]:
    """Each distinct one once. A mere mention of a program, with no flag, is none."""
    text = _COLOUR.sub("", text.translate(INVISIBLE | _TYPESET))
    seen: set[str] = set()
    line, counted = 1, 0
    for match in _COMMAND.finditer(text):
        if match[0] in seen:
            continue
        seen.add(match[0])
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        typed = re.sub(r"\\n|[\\\"',<>]", " ", match["rest"]).split()
        words = [word.rstrip(".)]}") for word in typed]
        flags = _flags(words)
        if flags and not flags.keys() & {"help", "h", "version"}:
            verb = "" if _FLAG.match(words[0]) else words[0].lower()
            first = match[0].partition("\n")[0]
            place = Place(str(path), line, 1, len(first), first)
            yield Command(match["program"].lower(), verb, flags, place)

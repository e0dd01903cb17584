"""A TOML file, and the places of its keys and values."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import tomli

from buildcfg.base import limits
from buildcfg.base.errors import InputError, Place, Problems
from buildcfg.inputs.reading.spans import KeyPath, Span, Spans, find_spans
from buildcfg.inputs.reading.text import INVISIBLE, read_as_typed

_MOST_SYNTAX_ERRORS = 10
# Each may lack its end, so that no text is scanned twice.
_STRINGS_AND_COMMENTS = re.compile(
    r'("""(?:[^"\\]|\\[\s\S]|"(?!""))*"{0,5}'
    r"|'''(?:[^']|'(?!''))*'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*"?'
    r"|'[^'\n]*'?|#.*)"
)
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]*){{{limits.NESTING}}}")


def _clean_between_strings(text: str) -> str:
    if not any(chr(code) in text for code in INVISIBLE):
        return text
    pieces = _STRINGS_AND_COMMENTS.split(text)
    return "".join(p if p.startswith(("'", '"')) else p.translate(INVISIBLE) for p in pieces)


def _syntax_hint(line: str, message: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return 'use straight quotes ("), not typographic ones'
    if line.lstrip().startswith("```"):
        return "remove the Markdown fence around the text"
    if re.match("<{7}|={7}|>{7}", line):
        return "the file has an unresolved merge conflict"
    if header := re.match(r"\s*\[+\s*([\w.-]*(?:exclude|include))\s*\]", line, re.IGNORECASE):
        return f"each rule has its own [[{header[1]}]] header, with two pairs of brackets"
    if "overwrite" in message or "twice" in message:
        return "this is set earlier in the file; keep one of the two"
    if "\\" in line:
        return "write a path with forward slashes, or between single quotes"
    if re.match(r"\s*[\w-]+\s*=[\s\[]*[A-Za-z_]", line):
        return 'text needs quotes: key = ["one", "two"]'
    if re.match(r"\s*[\w-]+\s*:", line):
        return "write key = value"
    if re.match(r"\s*(//|;)", line):
        return "a comment starts with #"
    if "Unclosed array" in message:
        return "a comma or a closing ] is missing here, or just before"
    return ""


class Document:
    """Parsed TOML that can say where each key and value stands."""

    def __init__(self, name: str, text: str, problems: Problems) -> None:
        self.name = name
        self.lines = text.split("\n")
        self.damaged = False  # whether lines that do not parse were skipped
        self._check_nesting(text)
        self.data = self._parse(problems)

    def _check_nesting(self, text: str) -> None:
        # First, because the parser recurses, and takes quadratic time for a long dotted key.
        bare = _STRINGS_AND_COMMENTS.sub("", text)
        depths = accumulate(1 if c in "[{" else -1 for c in re.findall(r"[\[\]{}]", bare))
        if max(depths, default=0) > limits.NESTING or _DEEP_KEY.search(bare):
            message = f"the file nests too deeply: the limit is {limits.NESTING} levels"
            raise InputError(message, Place(self.name))

    def _parse(self, problems: Problems) -> dict[str, Any]:
        """Skips a bad line that stands by itself, so that the faults after it are found too."""
        for _ in range(_MOST_SYNTAX_ERRORS):
            try:
                return tomli.loads("\n".join(self.lines))
            except tomli.TOMLDecodeError as error:
                line = self.lines[error.lineno - 1]
                place = Place(self.name, error.lineno, error.colno, 1, line)
                message = f"invalid TOML: {error.msg[0].lower()}{error.msg[1:]}"
                problems.add(message, place, _syntax_hint(line, error.msg))
                whole = re.match(r"\s*[\w-]+\s*[=:]", line) and line.count("[") == line.count("]")
                if not whole or "Unclosed" in error.msg:
                    break
                self.lines[error.lineno - 1] = ""
                self.damaged = True
            except (RecursionError, ValueError):
                problems.add("invalid TOML: a value is too long or too deep", Place(self.name))
                break
        problems.raise_any()
        raise AssertionError("a syntax error was recorded")

    @cached_property
    def _spans(self) -> Spans:
        return find_spans("\n".join(self.lines))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _at(self, span: Span) -> Place:
        line = bisect_right(self._line_starts, span[0])
        column = span[0] - self._line_starts[line - 1]
        text = self.lines[line - 1]
        return Place(self.name, line, column + 1, min(span[1] - span[0], len(text) - column), text)

    def place(self, path: KeyPath, key: bool = False) -> Place:
        """Of the value at `path`, or of its key; failing that, of what encloses it."""
        tables = [self._spans.values, self._spans.keys][:: -1 if key else 1]
        for length in range(len(path), 0, -1):
            for table in tables:
                if path[:length] in table:
                    return self._at(table[path[:length]])
        return Place(self.name)


def read_document(path: Path, most_bytes: int, problems: Problems) -> Document:
    return Document(str(path), _clean_between_strings(read_as_typed(path, most_bytes)), problems)

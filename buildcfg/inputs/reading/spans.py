"""Finds each key and value in TOML that is known to be valid. tomli keeps no positions."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import tomli

KeyPath = tuple[str | int, ...]
Span = tuple[int, int]

_STRING = (
    r'"""(?:[^"\\]|\\.|"(?!""))*"{3,5}'
    r"|'''(?:[^']|'(?!''))*'{3,5}"
    r'|"(?:[^"\\\n]|\\.)*"'
    r"|'[^'\n]*'"
)
_BLANK = re.compile(r"(?:\s+|#[^\n]*)*")
_KEY = re.compile(rf"{_STRING}|[\w-]+", re.DOTALL)
_SCALAR = re.compile(rf"{_STRING}|[^,\]}}#\n]*[^,\]}}#\s]", re.DOTALL)


@dataclass
class Spans:
    keys: dict[KeyPath, Span] = field(default_factory=dict)
    values: dict[KeyPath, Span] = field(default_factory=dict)


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.spans = Spans()
        self.last_index: dict[KeyPath, int] = {}  # of each array of tables

    def take(self, pattern: re.Pattern[str]) -> Span:
        match = pattern.match(self.text, self.position)
        start, self.position = self.position, match.end() if match else self.position + 1
        return start, self.position

    def accept(self, token: str) -> bool:
        self.take(_BLANK)
        found = self.text.startswith(token, self.position)
        self.position += len(token) if found else 0
        return found

    def key(self, path: KeyPath) -> KeyPath:
        while True:
            if path in self.last_index:
                path = (*path, self.last_index[path])
            self.take(_BLANK)
            start, end = self.take(_KEY)
            name = self.text[start:end]
            path = (*path, tomli.loads(f"key = {name}")["key"] if name[0] in "\"'" else name)
            self.spans.keys.setdefault(path, (start, end))
            if not self.accept("."):
                return path

    def pair(self, table: KeyPath) -> None:
        path = self.key(table)
        self.accept("=")
        self.value(path)

    def value(self, path: KeyPath) -> None:
        self.take(_BLANK)
        start = self.position
        if self.accept("["):
            index = 0
            while not self.accept("]"):
                self.value((*path, index))
                self.accept(",")
                index += 1
        elif self.accept("{"):
            while not self.accept("}"):
                self.pair(path)
                self.accept(",")
        else:
            self.take(_SCALAR)
        self.spans.values[path] = (start, self.position)

    def document(self) -> Spans:
        table: KeyPath = ()
        while (start := self.take(_BLANK)[1]) < len(self.text):
            if self.accept("[["):
                array = self.key(())
                self.accept("]]")
                self.last_index[array] = self.last_index.get(array, -1) + 1
                table = (*array, self.last_index[array])
                self.spans.values[table] = (start, self.position)
            elif self.accept("["):
                table = self.key(())
                self.accept("]")
                self.spans.values[table] = (start, self.position)
            else:
                self.pair(table)
        return self.spans


def find_spans(text: str) -> Spans:
    return _Scanner(text).document()

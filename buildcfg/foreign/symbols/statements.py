"""Cuts C, C++, CUDA or HIP text into the statements of its namespaces or of a class."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple


def nested(opening: str, closing: str, depth: int = 40) -> str:
    """A pattern for a bracket and all up to its partner."""
    plain, pattern = f"[^{opening}{closing}]*", "(?!)"
    for _ in range(depth):
        pattern = rf"\{opening}{plain}(?:{pattern}{plain})*\{closing}"
    return pattern


PARENTHESES = nested("(", ")")
BRACES = re.compile(nested("{", "}"))
ATTRIBUTE = re.compile(
    rf"(?:__attribute__|__attribute|__declspec|alignas|__asm__|__asm|__launch_bounds__)\s*"
    rf"{PARENTHESES}|\[\[.*?\]\]|__extension__",
    re.DOTALL,
)

# Each branch starts with a fixed character, which lets the search skip the rest quickly.
_NOISE = re.compile(
    r'"(?<=R")([^\s()\\"]{0,16})\((?s:.*?)\)\1"'
    r'|"(?:[^"\\\n]|\\.)*"'
    r"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.)+'"
    r"|//.*|/\*(?s:.*?)\*/"
    r"|#(?:.*\\\r?\n)*.*"
)
_LAYOUT_PRAGMA = re.compile(r"#\s*pragma\s+(?:GCC\s+visibility|pack)\b")
_LITERAL = re.compile(r'"(\d+)"|`(\d+)`;')
_RUN = re.compile(rf"[^;{{}}()]*(?:{PARENTHESES}[^;{{}}()]*)*")
_SCOPE = re.compile(r'\s*(?:(inline\s+)?namespace\b([\w\s:]*)|extern\s*"(C|C\+\+)"\s*)$')
_GOES_ON = re.compile(rf"\s*(?:[;,{{>.=&|+*/?(-]|catch\b|__attribute__\s*{PARENTHESES}\s*;)")
_UNFINISHED = re.compile(
    r"\s*(?:\w+\s+)*?(?:struct|class|union|enum)\b[^()]*$|.*\brequires\s*(?:\([^{}]*\)\s*)?$",
    re.DOTALL,
)


class Scope(NamedTuple):
    namespaces: tuple[str, ...] = ()  # without the inline and the unnamed ones
    unnamed: bool = False
    c_linkage: bool = False


class Statement(NamedTuple):
    text: str
    body: int  # where its last braces start, or its length
    scope: Scope
    frame: bool = False  # it opens or closes a scope, or is a pragma


class Literals:
    """Takes comments, directives and literals out of a text, so that every bracket counts."""

    def __init__(self) -> None:
        self._held: list[str] = []

    def hide(self, text: str) -> str:
        return _NOISE.sub(self._hidden, text)

    def _hidden(self, match: re.Match[str]) -> str:
        found = match[0]
        if found in ('"C"', '"C++"'):
            return found
        if found[0] in "\"'":
            self._held.append(found)
            return f'"{len(self._held) - 1}"'
        if _LAYOUT_PRAGMA.match(found):
            self._held.append(f"\n{found}\n")
            return f"`{len(self._held) - 1}`;"
        return " "

    def restore(self, text: str) -> str:
        return _LITERAL.sub(lambda match: self._held[int(match[1] or match[2])], text)


def _inner(outer: Scope, opening: re.Match[str]) -> Scope:
    if opening[3]:
        return outer._replace(c_linkage=opening[3] == "C")
    names = re.findall(r"\w+", re.sub(r"inline\s+\w+", "", opening[2]))
    if not names:
        return outer._replace(unnamed=True)
    return outer if opening[1] else outer._replace(namespaces=(*outer.namespaces, *names))


def statements(text: str) -> Iterator[Statement]:
    """Of a text whose literals are hidden. Together they are that text."""
    scopes = [Scope()]
    start = position = 0
    body = -1
    while (run := _RUN.match(text, position)) and (at := run.end()) < len(text):
        position, frame, scope = at + 1, False, scopes[-1]
        if text[at] == "{":
            head = ATTRIBUTE.sub(" ", text[start:at])
            if body < 0 and (opening := _SCOPE.match(head)):
                scopes.append(_inner(scope, opening))
                frame = True
            elif braces := BRACES.match(text, at):
                body, position = at, braces.end()
                if _GOES_ON.match(text, position) or _UNFINISHED.match(head):
                    continue
        elif text[at] == "}":
            frame, scopes = True, scopes[:-1] or scopes
        elif text[at] == ";":
            frame = text[at - 1] == "`"
        else:  # a lone parenthesis, as the branches of an #if leave them in raw text
            continue
        yield Statement(
            text[start:position], (position if body < 0 else body) - start, scope, frame
        )
        start, body = position, -1

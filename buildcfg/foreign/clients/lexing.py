"""C++ text as tokens, and the brackets among them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

Tokens = Sequence[str]

BRANCH = "@"  # stands where an #if cuts through an expression or a statement

_TOKEN = re.compile(r'"[^"]*"|\w+|::|&&|\|\||[=!<]=|<<|->|\.\.\.|##|\S')
_OPERATORS = {"and": "&&", "or": "||", "not": "!"}
_PARTNERS = {"(": ")", "[": "]", "{": "}"}
_CLOSERS = frozenset(_PARTNERS.values())


def lex(text: str) -> list[str]:
    return [_OPERATORS.get(token, token) for token in _TOKEN.findall(text)]


def token_at(tokens: Tokens, at: int) -> str:
    return tokens[at] if 0 <= at < len(tokens) else ""


def closing(tokens: Tokens, start: int) -> int:
    """Where the bracket at `start` ends; -1 if it does not, as when `<` is a comparison."""
    angle, depth, angles = token_at(tokens, start) == "<", 0, 0
    if not angle and token_at(tokens, start) not in _PARTNERS:
        return -1
    for at in range(start, len(tokens)):
        token = tokens[at]
        depth += (token in _PARTNERS) - (token in _CLOSERS)
        if angle and not depth:
            angles += (token == "<") - (token == ">")
        if depth < 0 or (angle and not depth and token in (";", "||")):
            break
        if not depth and not angles:
            return at
    return -1


def outermost(tokens: Tokens, start: int = 0, angles: bool = True) -> Iterator[int]:
    """The positions that are in no bracket, with those of the opening brackets."""
    at = start
    while at < len(tokens):
        yield at
        opens = tokens[at] in _PARTNERS or (angles and tokens[at] == "<")
        at = max(at, closing(tokens, at) if opens else at) + 1


def split(tokens: Tokens, separator: str, angles: bool = True) -> list[Tokens]:
    cuts = [at for at in outermost(tokens, angles=angles) if tokens[at] == separator]
    bounds = zip([-1, *cuts], [*cuts, len(tokens)], strict=True)
    return [tokens[first + 1 : last] for first, last in bounds] if tokens else []


def inside(tokens: Tokens, at: int, bracket: str) -> Tokens | None:
    """What is within the `bracket` at this position, if there is one."""
    end = closing(tokens, at) if token_at(tokens, at) == bracket else -1
    return tokens[at + 1 : end] if end >= 0 else None


def declared_at(tokens: Tokens, name: str) -> int:
    """The position of the name that a declaration declares; -1 if it is not there."""
    return next((at for at in outermost(tokens) if tokens[at] == name), -1)

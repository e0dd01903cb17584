"""The value of a type or a constant expression."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from buildcfg.foreign.clients.code_file import Entity
from buildcfg.foreign.clients.lexing import BRANCH, Tokens, closing, inside, outermost, split
from buildcfg.foreign.clients.terms import UNKNOWN, Arguments, Term, Type, differ

BUILT_IN = frozenset(
    {"void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
    | {"_Float16", "__fp16", "__bf16", "_BitInt"}
)
_SAME = ("is_same", "is_same_v", "same_as")
_DECORATIONS = frozenset({"const", "volatile", "typename", "struct", "class", "enum", "*", "&"})
INTEGER = re.compile(r"(-?(?:0|[1-9][0-9]{0,18}))[uUlL]*")
_DEEPEST = 24  # of names within names


class Context(NamedTuple):
    """Where an expression stands."""

    entity: Entity | None
    bound: Mapping[str, Term]  # its template's parameters
    open: tuple[object, ...] = ()  # what is being evaluated, so that no circle is followed


NOWHERE = Context(None, {})


def _built_in(tokens: Tokens) -> Term:
    words = sorted(token for token in tokens if token not in ("(", ")"))
    if not all(word in BUILT_IN or word.isdigit() for word in words):
        return None
    kept = (w for w in words if w != "int" and (w != "signed" or "char" in words))
    return Type(" ".join(kept) or "int")


class Evaluator:
    """For demangled symbols, in which each name is itself."""

    def arguments(self, tokens: Tokens | None, context: Context = NOWHERE) -> Arguments:
        if tokens is None or BRANCH in tokens:
            return UNKNOWN
        terms: list[Term] = []
        for argument in split(tokens, ","):
            if "..." in argument or self._is_macro(argument):  # it may stand for any number
                return Arguments(tuple(terms))
            terms.append(self.value(argument, context))
        return Arguments(tuple(terms), complete=True)

    def value(self, tokens: Tokens, context: Context = NOWHERE) -> Term:
        outer = {tokens[at] for at in outermost(tokens)}
        if not tokens or BRANCH in tokens or "?" in outer or len(context.open) > _DEEPEST:
            return None
        for operator in ("||", "&&", "==", "!="):
            if operator in outer:
                parts = [self.value(part, context) for part in split(tokens, operator)]
                return _combined(operator, parts)
        if tokens[0] == "!":
            negated = self.value(tokens[1:], context)
            return int(not negated) if isinstance(negated, int) else None
        if tokens[0] == "(":
            end = closing(tokens, 0)
            if end == len(tokens) - 1:
                return self.value(tokens[1:end], context._replace(open=(*context.open, "(")))
            return self._cast(tokens[end + 1 :]) if end > 0 else None
        if number := INTEGER.fullmatch("".join(tokens)):
            return int(number[1])
        if list(tokens) in (["true"], ["false"]):
            return int(tokens[0] == "true")
        return self._type(tokens, context)

    def _type(self, tokens: Tokens, context: Context) -> Term:
        first, last = 0, len(tokens)
        while first < last and tokens[first] in (*_DECORATIONS - {"*", "&"}, "::"):
            first += 1
        while first < last and tokens[last - 1] in _DECORATIONS:
            last -= 1
        tokens = tokens[first:last]
        if tokens and tokens[0] in BUILT_IN:
            return _built_in(tokens) if "(" not in tokens or "_BitInt" in tokens else None
        at = 0
        while at + 2 < len(tokens) and tokens[at + 1] == "::":
            at += 2
        if not tokens or not tokens[at].isidentifier():
            return None
        listed = inside(tokens, at + 1, "<")
        rest = "".join(tokens[at + (1 if listed is None else len(listed) + 3) :])
        deeper = context._replace(open=(*context.open, "<"))
        given = None if listed is None else self.arguments(listed, deeper)
        if tokens[at] in _SAME and given and rest in ("", "::value", "{}", "()"):
            return 0 if len(given.terms) == 2 and differ(*given.terms) else None
        return None if rest else self._named(tokens[0:at:2], tokens[at], given, context)

    def _is_macro(self, tokens: Tokens) -> bool:
        return False

    def _cast(self, tokens: Tokens) -> Term:
        """An enumerator is demangled as (kind)2."""
        return self.value(tokens)

    def _named(self, scopes: Tokens, name: str, given: Arguments | None, context: Context) -> Term:
        return Type(name, given)


def _combined(operator: str, parts: list[Term]) -> Term:
    numbers = [part for part in parts if isinstance(part, int)]
    known = len(numbers) == len(parts)
    if operator == "||":
        return 1 if any(numbers) else 0 if known else None
    if operator == "&&":
        return 0 if not all(numbers) else 1 if known else None
    return int((parts[0] == parts[1]) == (operator == "==")) if known and len(parts) == 2 else None

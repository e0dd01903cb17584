"""Types and constants, as far as they are known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias


class Type(NamedTuple):
    """It has no namespace, const, pointer or reference: types that are one are so without them."""

    name: str
    arguments: Arguments | None = None
    certain: bool = True  # else its declaration is out of sight, and it may be another's alias


class Variable(NamedTuple):
    """A parameter of a partial specialisation."""

    name: str


Term: TypeAlias = Type | Variable | int | None  # None: it may be anything


class Arguments(NamedTuple):
    terms: tuple[Term, ...] = ()
    complete: bool = False  # else more may follow


UNKNOWN = Arguments()


def _may_equal(pattern: Term, term: Term, bound: dict[str, Term]) -> bool:
    if isinstance(pattern, Variable):
        if bound.get(pattern.name) is None:
            bound[pattern.name] = term
        return not differ(bound[pattern.name], term)
    if isinstance(pattern, int) and isinstance(term, int):
        return pattern == term
    if isinstance(pattern, Type) and isinstance(term, Type) and pattern.certain and term.certain:
        return pattern.name == term.name and may_match(
            pattern.arguments or UNKNOWN, term.arguments or UNKNOWN, bound
        )
    return True


def may_match(patterns: Arguments, given: Arguments, bound: dict[str, Term] | None = None) -> bool:
    """False only if they surely differ. `bound` gets the values of the variables."""
    if patterns.complete and given.complete and len(patterns.terms) != len(given.terms):
        return False
    bound = {} if bound is None else bound
    pairs = zip(patterns.terms, given.terms, strict=False)
    return all(_may_equal(pattern, term, bound) for pattern, term in pairs)


def differ(first: Term, second: Term) -> bool:
    """Whether they surely do."""
    return not _may_equal(first, second, {})


def spelled_alike(first: Arguments, second: Arguments) -> bool:
    """Whether both are known in full, and read the same."""

    def alike(one: Term, other: Term) -> bool:
        if isinstance(one, Type) and isinstance(other, Type):
            own, others = one.arguments or UNKNOWN, other.arguments or UNKNOWN
            return one.name == other.name and spelled_alike(own, others)
        return isinstance(one, int) and one == other

    return len(first.terms) == len(second.terms) and all(map(alike, first.terms, second.terms))


def agreed(terms: Iterable[Term]) -> Term:
    """The one value that all the meanings of a name have."""
    found = set(terms)
    return found.pop() if len(found) == 1 else None

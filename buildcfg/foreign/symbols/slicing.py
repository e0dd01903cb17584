"""The few declarations of a translation unit that its exported ones depend on.

A symbol's name needs only the names of its classes, so a class stays hollow unless an expression
or a member of it is used. Looking a name up errs towards too many declarations.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from buildcfg.foreign.symbols.definitions import Declaration

# The text of a declaration in the slice, given whether its classes must be complete.
Render = Callable[[Declaration, bool], str]

# A name that is no member of an object, after the names that qualify it and with what follows it.
_USE = re.compile(r"(?<![\w)\]]\.)\b((?:\w+\s*::\s*)*)([A-Za-z_]\w*)(?=\s*([(<])?)")
_LOOKS_INSIDE = re.compile(r">\s*::|\b(?:sizeof|alignof|__alignof__|decltype|requires|__is_\w+)\b")
_USING_GLOBAL = re.compile(r"\s*using\s*::\s*\w+\s*;")
_WORD = re.compile(r"\w+")


class Index:
    def __init__(self, found: Sequence[Declaration]) -> None:
        self.all = found
        self.by_name: dict[str, list[Declaration]] = defaultdict(list)
        self.members: dict[str, list[Declaration]] = defaultdict(list)
        self.namespaces = {name for one in found for name in one.namespaces}
        frames = "".join(one.text for one in found if one.kind == "frame")
        self.inline = set(re.findall(r"\binline\s+(?:namespace\s+)?(\w+)", frames))
        self.opened: set[str] = set()  # the namespaces that a using-directive or an alias names
        for one in found:
            if one.kind == "directive":
                self.opened.update(_WORD.findall(one.head)[-1:])
            elif self.is_member(one):
                self.members[one.owner].append(one)
            else:
                for name in set(one.names):
                    self.by_name[name].append(one)

    def is_member(self, one: Declaration) -> bool:
        return bool(one.owner) and one.owner not in self.namespaces and one.owner not in self.inline

    def is_for_device(self, one: Declaration) -> bool:
        """Also what GPU headers add to std, and a host compiler would refuse.

        CUDA's declare its functions again. Clang's have a `using ::name;` for their own.
        """
        if one.is_standard and "cudart_builtin" in one.head:
            return True
        if one.kind != "alias" or not _USING_GLOBAL.match(one.text):
            return one.device_only
        found = [other for other in self.by_name[one.name] if not other.namespaces]
        return bool(found) and all(other.device_only for other in found)

    def look_up(self, name: str, qualifier: str, user: Declaration) -> list[Declaration]:
        found = self.by_name.get(name, [])
        if qualifier in self.namespaces:
            return [one for one in found if qualifier in (*one.namespaces, one.owner)] or found
        inside = {*user.namespaces, user.owner, *self.opened}
        return [one for one in found if not one.namespaces or one.namespaces[-1] in inside]


def _uses(
    index: Index, user: Declaration, text: str, complete: bool, asked: set[Hashable]
) -> Iterator[tuple[Declaration, bool]]:
    """`asked` holds the look-ups that were made already, and would find nothing new."""
    place = (user.namespaces, user.owner)
    for qualifiers, last, applied in set(_USE.findall(text)):
        path = ["", *(w for w in _WORD.findall(qualifiers) if w not in index.inline), last]
        for qualifier, name in pairwise(path):
            functions = complete or bool(applied) or name in user.names
            whole = complete or name != last
            if (question := (name, qualifier, place, functions, whole)) not in asked:
                asked.add(question)
                found = index.look_up(name, qualifier, user)
                yield from ((one, whole) for one in found if functions or one.kind != "function")


def _operators(index: Index, chosen: Iterable[Declaration]) -> Iterator[Declaration]:
    """No expression names the operators that it uses."""
    classes = {one.name for one in chosen if one.kind == "class"}
    for one in index.by_name.get("operator", ()):
        if classes.intersection(_WORD.findall(one.head)):
            yield one


def sliced(
    index: Index, roots: Iterable[Declaration], render: Render, live: bool
) -> dict[Declaration, str]:
    """`live`: the slice has code that runs, so all its classes are complete, with their members."""
    texts: dict[Declaration, str] = {}
    completed: set[Declaration] = set()
    asked: set[Hashable] = set()
    waiting = [(root, live) for root in roots]
    if live:  # the standard library finds much by other ways than names, so it stays whole
        standard = [one for one in index.all if one.is_standard]
        texts = {one: "" if index.is_for_device(one) else one.text for one in standard}
        completed = set(texts)
        words = set(_WORD.findall("".join(texts.values())))
        found = (one for word in words for one in index.by_name.get(word, ()))
        waiting += [(one, True) for one in found if not one.namespaces and not one.defines]
        others = words & index.namespaces - {name for one in standard for name in one.namespaces}
        for one in standard if others else ():  # specialisations for another library's types
            if not others.isdisjoint(_WORD.findall(texts[one])):
                waiting += _uses(index, one, texts[one], True, asked)
    while waiting:
        one, complete = waiting.pop()
        if one not in texts or (complete and one not in completed):
            texts[one] = text = render(one, complete)
            if complete:
                completed.add(one)
            computes = one.kind == "variable" or bool(_LOOKS_INSIDE.search(text))
            if one.kind == "function":
                computes = computes or "constexpr" in one.words
            elif one.body and one.body in text:
                computes = True
            waiting += _uses(index, one, text, complete or computes, asked)
            if index.is_member(one):
                waiting += [(owner, True) for owner in index.by_name.get(one.owner, ())]
            if one.kind == "class" and complete:
                members = index.members.get(one.name, ())
                waiting += [(m, True) for m in members if live or m.kind == "class"]
        if not waiting and live:
            waiting = [(o, True) for o in _operators(index, completed) if o not in texts]
    return texts

"""Which functions add instances to a list of their caller's. In doubt, a function does not."""

from __future__ import annotations

import re

from buildcfg.foreign.symbols.definitions import Declaration
from buildcfg.foreign.symbols.slicing import Index
from buildcfg.foreign.symbols.statements import ATTRIBUTE, PARENTHESES

_VERBS = {"add", "append", "register", "collect", "instance", "instances"}
_CONTAINER = re.compile(r"vector|list|deque|registry|instances|(?:\b|_)(?:map|set)\b", re.I)
_OF_NUMBERS = re.compile(
    r"[^<]*<\s*(?:\w+::)*(?:float|double|_*half\w*|\w*float16\w*|char|short|int|long|unsigned|signed"
    r"|bool|size_t|u?int\d+_t)\b[\w\s]*[,>]"
)
_OF_INSTANCES = re.compile(r"<.*(?:_ptr|instance|kernel|function|entry|op\b)|instance", re.I | re.S)
_REFERENCE = re.compile(r"(.*[^&])[&*]\s*(\w*)\s*", re.DOTALL)
_GROWS = r"\s*(?:\.|->)\s*(?:push_back|push_front|emplace\w*|insert|append|add\w*|register\w*)\b"


def _parameters(function: Declaration) -> list[str]:
    lists = re.findall(rf"[\w>]\s*({PARENTHESES})", ATTRIBUTE.sub(" ", function.head))
    parts, depth = [""], 0
    for character in lists[-1][1:-1] if lists else "":
        depth += (character in "<({") - (character in ">)}")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.partition("=")[0] for part in parts]


def _spelled_out(type_: str, index: Index) -> str:
    """The type, or what its name is an alias of."""
    for _ in range(8):
        name = re.findall(r"\w+", type_.partition("<")[0])[-1:]
        aliases = [a for a in index.by_name.get("".join(name), ()) if a.kind == "alias"]
        if not aliases or aliases[0].body:
            break
        before, _, after = aliases[0].head.rpartition("=")
        type_ = after if before else re.sub(r"\w+\s*;|\btypedef\b", "", after)
    return type_


def _speaks_of_adding(name: str) -> bool:
    return not _VERBS.isdisjoint(word.lower() for word in re.findall(r"[A-Z]?[a-z]+", name))


def adds_to_a_list(function: Declaration, index: Index) -> bool:
    if not function.returns_nothing:
        return False
    named, parameters = _speaks_of_adding(function.name), _parameters(function)
    alone = len(parameters) == 1
    for match in filter(None, map(_REFERENCE.fullmatch, parameters)):
        written, name = match[1], match[2] or "unnamed"
        type_ = _spelled_out(written, index)
        if re.search(r"\bconst\b", written.partition("<")[0] + written.rpartition(">")[2]):
            continue
        if not _CONTAINER.search(written.partition("<")[0] + " " + type_.partition("<")[0]):
            continue
        grows = bool(re.search(rf"\b{name}{_GROWS}", function.body))
        reads = re.search(
            rf"\b{name}\s*(?:\[|\.(?:at|data|front)\b)|[^:]:\s*{name}\s*\)", function.body
        )
        if _OF_NUMBERS.match(type_):  # more likely a result than a list of instances
            adds = grows and named and alone
        elif grows:
            adds = named or alone
        else:  # it hands the list on
            adds = not reads and (named or (alone and bool(_OF_INSTANCES.search(type_))))
        if adds:
            return True
    return False

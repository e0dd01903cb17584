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
_REFERENCE = re.compile(r"(.*[^&])[&*]\s*(\w+)\s*", re.DOTALL)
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


def adds_to_a_list(function: Declaration, index: Index) -> bool:
    if not function.returns_nothing:
        return False
    named = bool(_VERBS.intersection(w.lower() for w in re.findall(r"[A-Z]?[a-z]+", function.name)))
    parameters = _parameters(function)
    alone = len(parameters) == 1
    for match in filter(None, map(_REFERENCE.fullmatch, parameters)):
        written, name = match.groups()
        type_ = _spelled_out(written, index)
        if re.search(r"\bconst\b", written.partition("<")[0] + written.rpartition(">")[2]):
            continue
        if not _CONTAINER.search(written.partition("<")[0] + " " + type_.partition("<")[0]):
            continue
        grows = re.search(rf"\b{name}{_GROWS}", function.body)
        hands_on = re.search(rf"[(,]\s*\*?{name}\s*[,)]", function.body)
        if _OF_NUMBERS.match(type_):  # more likely a result than a list of instances
            if grows and named and alone:
                return True
        elif (grows and (named or alone)) or (hands_on and named):
            return True
    return False

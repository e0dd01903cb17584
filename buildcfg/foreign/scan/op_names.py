"""Ops for the files whose top folder does not name one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import PurePosixPath

from buildcfg.foreign.scan.groups import GRADIENTS
from buildcfg.foreign.scan.tokens import op_name, tokens_of
from buildcfg.foreign.scan.traits import DIRECTIONS

# These say what kind of file it is, and nothing of what it computes.
_FILLERS = frozenset(
    {"src", "csrc", "source", "sources", "template", "templates", "kernel", "kernels", "impl"}
    | {"instance", "instances", "instantiation", "instantiations", "inst", "device"}
    | {"generated", "autogen", "gen"}
)


def op_folder(source: str) -> str:
    """The first folder that is more than a container, such as src; else empty."""
    folders = PurePosixPath(source).parts[:-1]
    return next((op_name(f) for f in folders if not _FILLERS.issuperset(tokens_of(f))), "")


def op_in_name(words: Sequence[str]) -> str:
    """The first run of words, up to a direction: flash_fwd for flash_fwd_split_hdim64.

    An empty word stands for a token that says something else, such as a type or a size.
    """
    telling = (word for word in words if word not in _FILLERS)
    run = list(takewhile(bool, dropwhile(lambda word: not word, telling)))
    for at, word in enumerate(run):
        if at and word in DIRECTIONS:
            run = [
                *run[:at],
                DIRECTIONS[word],
                *(w for w in run[at + 1 : at + 2] if w in GRADIENTS),
            ]
            break
    return op_name("_".join(run)) if run else ""


def _direction(words: Sequence[str]) -> str:
    found = {DIRECTIONS[word] for word in words if word in DIRECTIONS}
    return found.pop() if len(found) == 1 else ""


def _split(op: str, files: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    directions = {source: _direction(words) for source, words in files.items()}
    others = [files[source] for source, direction in directions.items() if not direction]
    usual = _FILLERS.union(*(files[source] for source in files if directions[source]), [""])
    # Those of neither direction are named by a word that they alone share: batchnorm_infer.
    shared = (w for w in (others or [()])[0] if w not in usual and all(w in o for o in others))
    rest = next(shared, "other")
    return ((source, f"{op}_{direction or rest}") for source, direction in directions.items())


def split_directions(
    ops: Mapping[str, str], words: Mapping[str, Sequence[str]], known: Collection[str] = ()
) -> dict[str, str]:
    """By source, new ops for the files of each op that mixes forward and backward.

    `known` are the ops of further files of the same tree.
    """
    members: dict[str, dict[str, Sequence[str]]] = defaultdict(dict)
    for source, op in ops.items():
        members[op][source] = words[source]
    found: dict[str, str] = {}
    for op, files in members.items():
        directions = {*map(_direction, files.values())}
        directions.update(d for d in ("fwd", "bwd") if f"{op}_{d}" in known)
        if directions >= {"fwd", "bwd"} and not _direction(op.split("_")) and op not in known:
            found.update(_split(op, files))
    return found

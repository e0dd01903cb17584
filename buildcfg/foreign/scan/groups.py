"""Groups of ops, from the tokens that their names share."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

_DIRECTIONS = {"fwd": "fwd", "forward": "fwd", "bwd": "bwd", "backward": "bwd"}
GRADIENTS = ("data", "weight")
_SHORTEST = 4  # letters of a token that is a group by itself; `to` and `d` say too little


def _tokens(op: str) -> list[str]:
    """conv2d and convnd count as conv."""
    tokens = (re.sub(r"(?<=[a-z])\dd$|(?<=conv)nd$", "", token) for token in op.split("_"))
    return [_DIRECTIONS.get(token, token) for token in tokens]


def _directed(tokens: list[str]) -> Iterator[tuple[str, ...]]:
    """For grouped_conv2d_bwd_weight: conv, conv_bwd and conv_bwd_weight."""
    for at, token in enumerate(tokens):
        if at and token in _DIRECTIONS:
            subject = tokens[at - 1]
            yield (subject,)
            yield subject, token
            yield from ((subject, token, last) for last in tokens[at:] if last in GRADIENTS)


def groups_of(ops: Collection[str]) -> dict[str, tuple[str, ...]]:
    """A group takes in each op that has all its tokens."""
    tokens = {op: _tokens(op) for op in sorted(ops)}
    directed = {key for own in tokens.values() for key in _directed(own)}
    single = {(t,) for own in tokens.values() for t in own if len(t) >= _SHORTEST}
    holders: dict[str, set[str]] = {}
    for op, own in tokens.items():
        for token in own:
            holders.setdefault(token, set()).add(op)
    groups = {}
    for key in sorted(directed | single):
        members = tuple(sorted(set.intersection(*(holders[token] for token in key))))
        name = "_".join(key)
        if members == (name,) or name in GRADIENTS or (len(members) < 2 and key not in directed):
            continue
        if name in (*ops, "all", "none"):  # the bare name stays with the op
            name = f"any_{name}"
        if name not in ops:
            groups[name] = members
    return groups


def in_place_of(names: Iterable[str], successors: Mapping[str, Collection[str]]) -> tuple[str, ...]:
    """`names`, with each folder among them replaced by the ops of its files."""
    return tuple(dict.fromkeys(op for name in names for op in sorted(successors.get(name, [name]))))


def groups_with_folders(successors: Mapping[str, Collection[str]]) -> dict[str, tuple[str, ...]]:
    """`successors` are the ops of each top folder's files. The folder's name still selects them."""
    ops = {op for members in successors.values() for op in members}
    groups = groups_of(ops)
    for name, folders in groups_of(successors).items():
        groups[name] = tuple(sorted({*groups.get(name, ()), *in_place_of(folders, successors)}))
    groups |= {folder: in_place_of([folder], successors) for folder in successors}
    return {name: groups[name] for name in sorted(groups.keys() - ops)}

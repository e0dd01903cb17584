"""Groups of ops, from the tokens that their names share."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

_DIRECTIONS = {"fwd": "fwd", "forward": "fwd", "bwd": "bwd", "backward": "bwd"}
_GRADIENTS = ("data", "weight")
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
            yield from ((subject, token, last) for last in tokens[at:] if last in _GRADIENTS)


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
        if members == (name,) or name in _GRADIENTS or (len(members) < 2 and key not in directed):
            continue
        if name in (*ops, "all", "none"):  # the bare name stays with the op
            name = f"any_{name}"
        if name not in ops:
            groups[name] = members
    return groups

"""Lists and globs, as people type them."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable

from buildcfg.base import limits
from buildcfg.base.errors import InputError, quote

_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_PIECE = re.compile(rf"[^,;|\s{_QUOTES}\u200b\ufeff]+")
# A plus separates words, except the one that belongs to a target feature.
_WORD = re.compile(r"(?:(?:xnack|sramecc)\+(?=:)|(?!(?:xnack|sramecc)\+)[^+])*(?:[a-z]+\+)?", re.I)
# An array that was pasted from a file, but not a glob such as [bc]*[d].
_ARRAY = re.compile(r"\[(?:[^\]]*|\s*[\"'].*)\]", re.DOTALL)
_WILDCARD = re.compile(r"[*?\[]")


def split(text: str) -> list[tuple[str, int]]:
    """The words of a list, each with its offset in `text`."""
    if _ARRAY.fullmatch(text.strip()):
        text = text.replace("[", " ", 1).rstrip()[:-1]
    return [
        (word.group(), piece.start() + word.start())
        for piece in _PIECE.finditer(text)
        for word in _WORD.finditer(piece.group())
        if word.group()
    ]


def is_glob(word: str) -> bool:
    return _WILDCARD.search(word) is not None


def literal_start(glob: str) -> str:
    """What every name that `glob` matches starts with."""
    return _WILDCARD.split(glob, maxsplit=1)[0]


def matching(glob: str, names: Iterable[str]) -> list[str]:
    """The names that the shell-style `glob` matches whole."""
    if len(glob) > limits.NAME_LENGTH or len(_WILDCARD.findall(glob)) > limits.GLOB_WILDCARDS:
        raise InputError(
            f"the glob {quote(glob)} is too complex",
            hint=f"the limits are {limits.NAME_LENGTH} characters "
            f"and {limits.GLOB_WILDCARDS} wildcards",
        )
    try:
        match = re.compile(fnmatch.translate(glob)).match
    except re.error as error:
        raise InputError(f"the glob {quote(glob)} is malformed: {error.msg}") from None
    # Substring tests are ten times quicker than the pattern, and reject most names.
    for literal in filter(None, re.split(r"[*?]", glob.partition("[")[0])):
        names = [name for name in names if literal in name]
    return list(filter(match, names))

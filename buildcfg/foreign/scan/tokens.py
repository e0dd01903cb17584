"""What the whole tokens of a path say about its instance.

Where they cannot tell, the reading is the one that keeps the file in most builds: a data type that
may or may not be an input is not counted as one. Each such decision is recorded as a doubt.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath

from buildcfg.inputs.dtypes import DTYPES, EIGHT_BIT_FLOATS, OUTPUT_ONLY, SPELLINGS

# Plain words are left to the rules: `double` is as likely a buffer, and `s8` a stride, as a type.
_UNSAFE = ("b8", "s8")
DTYPE_TOKENS = {
    token: dtype
    for dtype in DTYPES
    for token in (dtype, *SPELLINGS[dtype])
    if re.search(r"\d", token) and token not in _UNSAFE
} | {"i32": "int32", "int32": "int32", "f8_e4m3": "fp8", "f8_e5m2": "bf8", "e4m3fn": "fp8"}
NO_DTYPE = "the name has no data type, so it is kept for all"

# Weights in blocks that share a scale: q4_0, q6_k, iq2_xxs, mxfp4.
_BLOCK_FORMAT = re.compile(r"\b(?:[it]?q[1-8] (?:[01ksml]|xx?s|nl)|(?:mx|nv)fp[468])\b")
_LIKE_A_DTYPE = re.compile(r"(?:b?fp?|tf|u?int|[iu])(?:4|6|8|16|32|64)")
_SPLIT_CHIP = r"sm_\d{2,3}[af]?"
_COMPUTE = ("comp", "compute")
_ACCUMULATORS = ("fp32", "fp64", "int32")
_UNKNOWN = ""

_MATRIX_PAIR = re.compile(r"g?(mk|km)_g?(kn|nk)")
_IMAGE = re.compile(r"g?n(?:g?c(?:d?h)?w|(?:d?h)?wg?c)")  # nhwc, nhwgc, ngcdhw
_CONTRACTION = re.compile(r"[km][kn]nn?")


@dataclass(frozen=True)
class Reading:
    """A text field that does not apply is empty."""

    source: str
    op: str
    dtypes: str  # a signature, as a catalog writes it
    layout: str
    family: str
    axes: Mapping[str, tuple[int | str, ...]] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()  # as a rule names them; empty for all that its family has
    doubts: Mapping[str, str] = field(default_factory=dict)  # by the field that each is about


def tokens_of(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())


def block_formats(names: Iterable[str]) -> list[str]:
    """The quantised formats that these paths name."""
    found = (match for name in names for match in _BLOCK_FORMAT.findall(" ".join(tokens_of(name))))
    return sorted({match.replace(" ", "_") for match in found})


def op_name(folder: str) -> str:
    name = "_".join(tokens_of(folder)) or "other"
    return f"{name}_ops" if name in ("all", "none") else name  # those two are words of a list


def _layout(tokens: Sequence[str]) -> str:
    """Of the first two operands of a product, or of the image of a convolution."""
    for pair in pairwise(tokens):
        if match := _MATRIX_PAIR.fullmatch("_".join(pair)):
            return "_".join(match.groups())
    return next((t for t in tokens if _IMAGE.fullmatch(t) or _CONTRACTION.fullmatch(t)), "")


def _second_is_input(dtypes: Sequence[str]) -> bool:
    first, second = dtypes[:2]
    if len(dtypes) == 2:  # in and out, or A and B; nothing converts between the two 8-bit floats
        return first == second or {first, second} == set(EIGHT_BIT_FLOATS)
    # A, B and the result, or input, accumulator and result.
    return first == second or second not in (*_ACCUMULATORS, _UNKNOWN)


class NameReader:
    def __init__(
        self,
        dtypes: Mapping[str, str],
        families: Mapping[str, str],
        plain: Collection[str] = (),
        pairs: bool = False,
    ) -> None:
        """`dtypes` and `families` map a token to the name that it stands for.

        The tokens in `plain` mean nothing. With `pairs`, two types in a name are both inputs.
        """
        self._dtypes = dtypes
        self._families = families
        self.plain = plain
        self._pairs = pairs
        phrases = sorted((re.escape(t) for t in dtypes if "_" in t), key=len, reverse=True)
        self._token = re.compile(rf"(?:{'|'.join([*phrases, _SPLIT_CHIP, '[^_]+'])})(?![^_])")

    def for_tree(self, formats: Collection[str], families: Collection[str]) -> NameReader:
        """For a tree that has these block formats, and no other families than these."""
        return NameReader(
            {name: name for name in formats} | dict(self._dtypes),
            {token: name for token, name in self._families.items() if name in families},
            self.plain,
            pairs=any("_" in name for name in formats),
        )

    def names(self, source: str) -> list[list[str]]:
        """The tokens of the file's own name, then those of its folders from the nearest on."""
        path = PurePosixPath(source)
        parts = (path.stem, *reversed(path.parts[:-1]))
        return [self._token.findall("_".join(tokens_of(part))) for part in parts]

    def is_dtype(self, token: str) -> bool:
        return token in self._dtypes

    def is_tag(self, token: str) -> bool:
        """Whether it can be no more than a tag: i4 and i16 are no two values of an axis."""
        return token in self.plain or _LIKE_A_DTYPE.fullmatch(token) is not None

    def meaning(self, token: str) -> str:
        return self._dtypes.get(token) or self._families.get(token) or token

    def unread(self, tokens: Sequence[str]) -> list[str]:
        """`tokens`, with those of types and families blanked."""
        return ["" if t in self._dtypes or t in self._families else t for t in tokens]

    def read(self, source: str, tree_name: str) -> Reading:
        folders = PurePosixPath(source).parts[:-1]
        names = self.names(source)
        dtypes, dtype_doubt = self._signature(next(filter(None, map(self._typed, names)), []))
        family, family_doubt = self._family(names)
        doubts = {
            "op": "" if folders else "it is in no folder, so its op is named after the tree",
            "dtypes": dtype_doubt,
            "family": family_doubt,
        }
        return Reading(
            source=source,
            op=op_name(folders[0] if folders else tree_name),
            dtypes=dtypes,
            layout=next(filter(None, map(_layout, names)), ""),
            family=family,
            doubts={key: text for key, text in doubts.items() if text},
        )

    def _typed(self, tokens: Sequence[str]) -> list[str]:
        """The tokens that name the types of operands, which those right after `comp` do not."""
        found, computing = [], False
        for token in tokens:
            if token not in self._dtypes and not _LIKE_A_DTYPE.fullmatch(token):
                computing = token in _COMPUTE
            elif not computing:
                found.append(token)
        return found

    def _signature(self, tokens: Sequence[str]) -> tuple[str, str]:
        """The signature, and the doubt about it."""
        if not tokens:
            return "", NO_DTYPE
        name = "_".join(tokens)
        dtypes = [self._dtypes.get(token, _UNKNOWN) for token in tokens]
        if dtypes[0] in (_UNKNOWN, *OUTPUT_ONLY):
            return "", f"{name}: {tokens[0]} is no type that can be selected, so it is kept for all"
        pair = self._pairs and len(dtypes) == 2 and dtypes[1] not in (_UNKNOWN, *OUTPUT_ONLY)
        inputs = dtypes[: 2 if pair or (len(dtypes) > 1 and _second_is_input(dtypes)) else 1]
        signature = " ".join(inputs)
        if len(dtypes) > len(inputs) and dtypes[-1] not in (inputs[0], _UNKNOWN):
            signature += f" -> {dtypes[-1]}"
        if unsure := list(dict.fromkeys(self._unsure(tokens, inputs))):
            return signature, f"{name}: {' and '.join(unsure)} may be an input, but is not counted"
        return signature, ""

    def _unsure(self, tokens: Sequence[str], inputs: Collection[str]) -> Iterator[str]:
        # The last of three or more is the result.
        for token in tokens[:-1] if len(tokens) > 2 else tokens:
            if self._dtypes.get(token) not in (*inputs, *OUTPUT_ONLY):
                yield token

    def _family(self, names: Sequence[Sequence[str]]) -> tuple[str, str]:
        for tokens in names:
            found = sorted({self._families[token] for token in tokens if token in self._families})
            if len(found) > 1:
                return "", f"it names the families {' and '.join(found)}, so it is given none"
            if found:
                return found[0], ""
        return "", ""

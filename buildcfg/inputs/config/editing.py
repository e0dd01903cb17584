"""Adds to a ck.toml, and leaves every other byte of it as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

_KEY = re.compile(
    r"""(?<![^\r\n])(?:\ufeff|\xef\xbb\xbf)?[ \t]*["']?op[-_ ]folders["']?[^\r\n=]*=[^\r\n"'\[]*"""
    r"""(?:(?P<list>\[)|(?P<text>"[^"\r\n]*"|'[^'\r\n]*'))""",
    re.IGNORECASE,
)
# A byte-order mark, the line that editors read the schema from, and comments that stand apart.
_OPENING = re.compile(
    r"(?:\ufeff|\xef\xbb\xbf)?(?:#:schema[^\r\n]*(?:\r*\n|\r))?"
    r"(?:(?:[ \t]*#[^\r\n]*(?:\r*\n|\r(?![\r\n])))*[ \t]*(?:\r*\n|\r))*"
)


def _encoding(data: bytes) -> str:
    # Latin-1 gives back the bytes of every encoding that extends ASCII.
    wide = (name for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"))
    marked = next((name for name in wide if data.startswith("\ufeff".encode(name))), None)
    encoding = marked or json.detect_encoding(data)
    return "latin-1" if encoding.startswith("utf-8") else encoding


def with_lines(data: bytes, lines: Sequence[str]) -> bytes:
    """Appends them, with the file's own line ends."""
    encoding = _encoding(data)
    text = data.decode(encoding, "surrogatepass")
    end = found[0] if (found := re.search(r"\r*\n|\r", text)) else "\n"
    start = [""] if lines and not text.endswith(("\r", "\n")) else []
    return data + "".join(line + end for line in [*start, *lines]).encode(encoding, "replace")


def with_op_folder(data: bytes, folder: str) -> bytes:
    encoding = _encoding(data)
    text, item = data.decode(encoding, "surrogatepass"), json.dumps(folder)
    if key := _KEY.search(text):
        start, end = key.span(key.lastgroup or 0)
        comma = "" if text[end:].lstrip().startswith("]") else ", "
        new = f"[{item}{comma}" if key["list"] else f"[{item}, {key['text']}]"
    else:
        opening, line_end = _OPENING.match(text), re.search(r"\r*\n|\r", text)
        start = end = opening.end() if opening else 0
        new = f"op_folders = [{item}]" + (line_end[0] if line_end else "\n") * (
            1 + bool(text[end:])
        )
    return (text[:start] + new + text[end:]).encode(encoding, "surrogatepass")

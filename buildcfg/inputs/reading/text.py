"""The text of a file that a user typed or saved."""

from __future__ import annotations

import json
import logging
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from buildcfg.base.errors import InputError, Place
from buildcfg.base.quantities import format_size

# What editors and web pages leave behind: marks in mid-file, and spaces that only look like one.
INVISIBLE = {0xFEFF: None, 0x200B: None, 0x1A: None, 0xA0: " ", 0x202F: " ", 0x3000: " "}

# It takes a file that holds only a byte-order mark for a failure, and would say so.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_as_typed(path: Path, most_bytes: int) -> str:
    """Every line ends in a line feed, and nothing else is changed."""
    place = Place(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot read the file: {reason}", place) from None
    if len(data) > most_bytes:
        raise InputError(f"the file is too large: the limit is {format_size(most_bytes)}", place)
    # A list that ends in Latin-1 leaves nothing to statistics, which misread files this short.
    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"])
    return re.sub(r"\r+\n?", "\n", text.unicode_markup or "")


def read_text(path: Path, most_bytes: int) -> str:
    """For formats of bare words, where an invisible character never means anything."""
    return read_as_typed(path, most_bytes).translate(INVISIBLE)

"""Runs installed instances against their references. These names are for a reference.py."""

from buildcfg.verify.bounds import Array, roundings
from buildcfg.verify.problem import (
    DENSE,
    FLIPPED,
    PADDED,
    RAGGED,
    SCATTERED,
    Problem,
    Shape,
    Storage,
)
from buildcfg.verify.references import call_by_name
from buildcfg.verify.subjects import Subject

__all__ = [
    "DENSE",
    "FLIPPED",
    "PADDED",
    "RAGGED",
    "SCATTERED",
    "Array",
    "Problem",
    "Shape",
    "Storage",
    "Subject",
    "call_by_name",
    "roundings",
]

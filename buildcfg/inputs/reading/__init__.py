"""Reads TOML files that people typed, and says where in them a fault is."""

from buildcfg.inputs.reading.document import Document, read_document
from buildcfg.inputs.reading.text import read_text
from buildcfg.inputs.reading.validation import Model, check_format, validate

__all__ = ["Document", "Model", "check_format", "read_document", "read_text", "validate"]

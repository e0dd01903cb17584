"""Dates back the libraries and programs whose build tool would not notice their objects."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from buildcfg.foreign.wrap.ledger import Entry, Ledger

ARCHIVERS = ("ar", "*-ar", "*-ar-[0-9]*")
# setuptools compares an extension with its sources alone, though it looks at the objects later.
_EXTENSION = re.compile(r"(?:\.cpython-[^/]*|\.abi3|\.pypy[^/]*|/lib\.linux.*)\.so$")


class Bypasses:
    """A rule may go from sources to its product in one step, or delete the objects between.

    Any other product keeps its date, for its clients' builds must see that it is new.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.watched: set[str] = set()  # the outputs that a build tool has asked about
        self._products: dict[str, dict[str, Entry]] = {}

    def add(self, product: str, inputs: Iterable[str]) -> None:
        entries = self._products.setdefault(product, {})
        for name in inputs:
            if entry := self._ledger.intact(name):
                entries[name] = entry

    def settle(self) -> None:
        for product, entries in self._products.items():
            altered = [name for name, entry in entries.items() if entry.true_time]
            unseen = (name not in self.watched or not Path(name).exists() for name in altered)
            if altered and (_EXTENSION.search(product) or any(unseen)):
                verdicts = {s: v for entry in entries.values() for s, v in entry.verdicts.items()}
                self._ledger.record(product, verdicts, altered=True)

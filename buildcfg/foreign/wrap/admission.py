"""Runs no more compiles at once than their recorded memory allows, whatever the build's -j."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class Admission:
    def __init__(self, memory: int) -> None:
        self._memory, self._taken = memory, 0
        self._changed = Condition()

    @contextmanager
    def of(self, memory: int) -> Iterator[None]:
        """A compile that would not fit at all runs alone."""
        memory = min(memory, self._memory)
        with self._changed:
            self._changed.wait_for(lambda: self._taken + memory <= self._memory)
            self._taken += memory
        try:
            yield
        finally:
            with self._changed:
                self._taken -= memory
                self._changed.notify_all()

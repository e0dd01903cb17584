"""Results that the processes of one build share, in a folder that only this user can write."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

_MOST_BYTES = 500_000_000


def _make_room(folder: Path) -> None:
    with suppress(FileNotFoundError):  # another process is at it too
        found = [(path.stat(), path) for path in folder.glob("*.result")]
        size = sum(status.st_size for status, _ in found)
        for status, path in sorted(found, key=lambda item: item[0].st_mtime):
            if size > _MOST_BYTES:
                path.unlink()
                size -= status.st_size


def shared_result(
    folder: Path,
    key: str,
    compute: Callable[[], Result],
    holds: Callable[[Result], bool] = lambda _: True,
) -> Result:
    path = folder / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.result"
    with suppress(FileNotFoundError):
        os.utime(path)
        result: Result = pickle.loads(path.read_bytes())
        if holds(result):
            return result
    result, partial = compute(), path.with_suffix(f".{os.getpid()}")
    _make_room(folder)
    partial.write_bytes(pickle.dumps(result))
    partial.replace(path)
    return result

"""Removes the compiled files of a build folder that were damaged, so that they are made again.

Ninja and Make go by dates alone. So each build ends by recording checksums, and the next starts by
comparing them. Plain CMake runs this file as a script, which is why it imports none of buildcfg.
"""

import json
import math
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

_RECORD = "CMakeFiles/buildcfg-products.json"
_PRODUCTS = (
    *(
        f"generated/packs/*/*{ending}"
        for ending in (".hsaco", ".cubin", ".ptx", ".so", "index.txt")
    ),
    *("objects/*.o", "runtime/**/*.o", "profiler/**/*.o"),
    *("runtime/libck_kernels.so*", "profiler/ck-profiler"),
)
_DATE_SLACK = 0.001  # seconds; a date that was put back may have lost its last digits


def _products(folder: Path) -> Iterator[tuple[str, float, bytes]]:
    """The name, date and content of each."""
    for path in [path for glob in _PRODUCTS for path in folder.glob(glob)]:
        if path.is_file() and not path.is_symlink():
            yield path.relative_to(folder).as_posix(), path.stat().st_mtime, path.read_bytes()


def record_products(folder: Path) -> None:
    record = {name: (date, zlib.crc32(data)) for name, date, data in _products(folder)}
    (folder / _RECORD).parent.mkdir(exist_ok=True)
    (folder / _RECORD).write_text(json.dumps(record), encoding="utf-8")


def remove_damaged_products(folder: Path) -> None:
    try:
        record = dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, ValueError, TypeError):
        record = {}
    log = folder / ".ninja_log"
    last_compile = log.stat().st_mtime if log.exists() else math.inf
    for name, date, data in _products(folder):
        recorded_date, checksum = record.get(name, (-math.inf, None))
        if checksum == zlib.crc32(data):
            continue
        # Since the record, only a build that was stopped can have written a sound file.
        rebuilt = recorded_date + _DATE_SLACK < date <= last_compile
        if not rebuilt or _is_cut(data):
            (folder / name).unlink()


def _is_cut(data: bytes) -> bool:
    """A 64-bit ELF file ends with its tables of sections and segments."""
    if not data.startswith(b"\x7fELF\x02\x01"):
        return len(data) < 64 or data.startswith(b"\0")
    start, size, count = (
        int.from_bytes(data[at : at + width], "little") for at, width in ((40, 8), (58, 2), (60, 2))
    )
    return len(data) < max(64, start + size * count)


if __name__ == "__main__":
    {"check": remove_damaged_products, "record": record_products}[sys.argv[1]](Path(sys.argv[2]))

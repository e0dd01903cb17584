"""The files that go into a wheel as they are: the loader, the tool and the kernel sources."""

import os
from collections.abc import Iterator
from pathlib import Path

from buildcfg.base.version import commit, source_root
from buildcfg.build.toolchain.project import pyproject
from buildcfg.build.wheel.distributions import SOURCE


def source_files() -> dict[str, bytes]:
    """By path below site-packages; the same from a checkout and from an installed wheel."""
    root = source_root()
    places = {
        "buildcfg": Path(__file__).parents[1],
        "ck_kernels": root / "library/python/ck_kernels",
    }
    shipped = pyproject()["tool"]["scikit-build"]["wheel"]["force-include"]
    places |= {destination: root / source for source, destination in shipped.items()}
    files = {
        (destination / file.relative_to(place)).as_posix(): file.read_bytes()
        for destination, place in places.items()
        for file in _walk(place)
    }
    return files | {f"{SOURCE}COMMIT": f"{commit()}\n".encode()}


def _walk(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for parent, folders, files in os.walk(place):
        folders[:] = [f for f in folders if _is_source(f) and Path(parent, f) != source_root()]
        yield from (Path(parent, name) for name in files if _is_source(name))


def _is_source(name: str) -> bool:
    litter = name.startswith((".", "#")) or name.endswith(("~", ".orig", ".rej", ".pyc"))
    return not litter and name != "__pycache__"

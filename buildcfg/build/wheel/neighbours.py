"""What a new wheel means for those that its folder holds already."""

from collections.abc import Iterator
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from buildcfg.base.errors import InputError, Place
from buildcfg.build.wheel.archive import Wheel

RELEASE_HINT = (
    "a release never changes: give this build its own name or version under [package] in ck.toml"
)


def require_no_other_release(wheel: Wheel, folder: Path) -> None:
    """The name of any other wheel has its digests, so only the same build replaces it."""
    path = folder / wheel.file_name
    if "+" not in wheel.file_name and path.is_file() and path.read_bytes() != wheel.data:
        hint = f"{RELEASE_HINT}.\nIf that one was never handed out, delete it"
        raise InputError("a release of this name has other contents", Place(str(path)), hint)


def preferred_to(wheel: Wheel, folder: Path) -> Iterator[Path]:
    """Other builds of its version that pip would take first: digests have no order of age."""
    name, version, _, _ = parse_wheel_filename(wheel.file_name)
    for path in sorted(folder.glob("*+*.whl")):
        try:
            other_name, other, _, _ = parse_wheel_filename(path.name)
        except InvalidWheelFilename:
            continue
        if (other_name, other.public) == (name, version.public) and other > version:
            yield path

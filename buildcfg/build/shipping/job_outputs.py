"""From what CI jobs left, in a folder for each group, to one set of wheels for each group."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from buildcfg.base.errors import BuildError, InputError
from buildcfg.base.files import write_file
from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import wheel_contents
from buildcfg.build.pipeline import merge
from buildcfg.build.wheel.archive import Wheel
from buildcfg.build.wheel.neighbours import require_no_other_release


def gather(places: Sequence[Path], dist_dir: Path) -> dict[str, list[Path]]:
    """Each place holds GROUP/FILE, of wheels or of shards' parts. Writes to dist_dir/GROUP/."""
    groups = defaultdict(list)
    for place in places:
        if not (files := sorted([*place.glob("*/*.whl"), *place.glob("*/*.ckpart")])):
            hint = "give the folders that hold the jobs' output, as DIR/GROUP/FILE"
            raise InputError(f"{place} holds no group of wheels or shards", hint=hint)
        for file in files:
            groups[file.parent.name].append(file)
    return {
        group: _copy(files, dist_dir / group)
        if all(file.suffix == ".whl" for file in files)
        else merge(files, dist_dir / group, split=False, release=False)
        for group, files in groups.items()
    }


def _copy(files: Sequence[Path], folder: Path) -> list[Path]:
    """Several jobs may bring the core, and must then bring the same."""
    first: dict[str, Path] = {}
    for file in files:
        other = first.setdefault(file.name.partition("-")[0], file)  # whatever its version
        if other.read_bytes() != file.read_bytes():
            raise BuildError(f"{file} differs from {other}")
    wheels = [Wheel(path.name, path.read_bytes()) for path in first.values()]
    for wheel in wheels:
        require_no_other_release(wheel, folder)
        print(f"Audited {audit(wheel_contents(wheel.file_name, wheel.data))}", file=sys.stderr)
    for wheel in wheels:
        write_file(folder / wheel.file_name, wheel.data)
    return [folder / wheel.file_name for wheel in wheels]

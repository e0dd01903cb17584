"""The end of every build: nothing is written until all of it has passed the audit."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from buildcfg.base.errors import enumerate_names, printable
from buildcfg.base.files import write_file, write_tree
from buildcfg.build.audit.checksums import STAGE_RECORD, record_text
from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import Contents, wheel_contents
from buildcfg.build.wheel.archive import file_mode
from buildcfg.build.wheel.distributions import Packaging, make_wheels, pack_packages
from buildcfg.build.wheel.neighbours import preferred_to, require_no_other_release


def publish_wheels(
    tree: Mapping[str, bytes], packaging: Packaging, folder: Path, check_size: Callable[[int], None]
) -> list[Path]:
    wheels = make_wheels(tree, packaging)
    summaries = [audit(wheel_contents(wheel.file_name, wheel.data)) for wheel in wheels]
    check_size(sum(len(wheel.data) for wheel in wheels))
    for wheel in wheels:
        require_no_other_release(wheel, folder)
    for wheel, summary in zip(wheels, summaries, strict=True):
        write_file(folder / wheel.file_name, wheel.data)
        print(f"Audited {summary}: {len(wheel.data) / 1e6:.2f} MB", file=sys.stderr)
        if older := [path.name for path in preferred_to(wheel, folder)]:
            warning = (
                f"in {folder}, pip would prefer the earlier {enumerate_names(older, 3)}; remove "
                "it, install by path, or raise the version under [package]"
            )
            print(f"warning: {printable(warning)}", file=sys.stderr)
    return [folder / wheel.file_name for wheel in wheels]


def publish_stage(tree: Mapping[str, bytes], folder: Path) -> Path:
    """Lays the files out as pip would, and returns the value for CK_KERNELS_ROOT."""
    tree = {**tree, STAGE_RECORD: record_text(dict(sorted(tree.items())), STAGE_RECORD).encode()}
    _stage(tree, folder)
    return folder / "ck_kernels"


def publish_staged_packs(tree: Mapping[str, bytes], folder: Path) -> Path:
    """The same for pack wheels. Returns the value for CK_PACK_PATH."""
    staged: dict[str, bytes] = {}
    for name, files in pack_packages(tree).items():
        record = f"{name}/RECORD"
        staged |= {**files, record: record_text(dict(sorted(files.items())), record).encode()}
    _stage(staged, folder)
    return folder


def _stage(tree: Mapping[str, bytes], folder: Path) -> None:
    summary = audit(Contents(str(folder), frozenset(tree), tree.__getitem__))
    write_tree(folder, tree)
    for name in tree:
        (folder / name).chmod(file_mode(name))
    print(f"Audited {summary}", file=sys.stderr)

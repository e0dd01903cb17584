"""Local versions. pip keeps an installed wheel of the same version, so other code needs another."""

from collections.abc import Sequence

from packaging.version import Version

from buildcfg.base.version import VERSION
from buildcfg.inputs.targets import Target

_LONGEST_TARGET_LABEL = 100  # file names end at 255 bytes


def local_version(
    code: str, targets: Sequence[Target] = (), selection: str = "", public: str = VERSION
) -> str:
    """`code` and `selection` are digests. A core wheel has neither targets nor a selection."""
    label = ".".join(target.file_name for target in targets)
    if len(label) > _LONGEST_TARGET_LABEL:
        label = f"{len(targets)}targets"
    return str(Version(f"{public}+{'.'.join(filter(None, (label, selection[:8], code[:8])))}"))

"""The platform tag of a release. Public indexes refuse `linux_*`, which promises nothing."""

import sys
from collections.abc import Mapping

from buildcfg.build.audit.binaries import host_binaries
from buildcfg.build.audit.portability import OLDEST_POLICY, tag_problems

_NEWEST_TRIED = 60


def release_tag(tag: str, files: Mapping[str, bytes]) -> str:
    """The oldest manylinux tag that the binaries keep to, in place of a `linux_*` one."""
    if not tag.startswith("linux_"):
        return tag
    needs, problems = host_binaries(files), []
    for minor in range(OLDEST_POLICY, _NEWEST_TRIED):
        candidate = tag.replace("linux", f"manylinux_2_{minor}", 1)
        problems = [(name, p) for name in needs for p in tag_problems(needs[name], candidate)]
        if not problems:
            return candidate
    name, problem = problems[0]
    print(
        f"warning: the tag stays {tag}, which PyPI refuses; add --manylinux. "
        f"{name}: {problem.partition(', but')[0]}",
        file=sys.stderr,
    )
    return tag

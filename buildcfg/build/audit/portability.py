"""Which machines a host binary runs on, in the words of a wheel's platform tag (PEP 600)."""

import re
from collections.abc import Iterator

from buildcfg.build.audit.binaries import HostNeeds
from buildcfg.build.audit.core import LIBRARY

_MACHINES = {"x86_64": "EM_X86_64", "aarch64": "EM_AARCH64", "ppc64le": "EM_PPC64"}
# Every manylinux policy allows these.
_ALLOWED = re.compile(
    r"lib(c|m|dl|rt|pthread|util|resolv|stdc\+\+|gcc_s)\.so\.\d|ld-linux.*|ld64\.so.*"
)
# auditwheel's policies: by the minor version of glibc, the newest symbols that such systems have.
_NEWEST_SYMBOLS: dict[int, dict[str, tuple[int, ...]]] = {
    17: {"GLIBCXX": (3, 4, 19), "CXXABI": (1, 3, 7), "GCC": (4, 8, 0)},
    24: {"GLIBCXX": (3, 4, 22), "CXXABI": (1, 3, 10), "GCC": (4, 8, 0)},
    27: {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)},
    31: {"GLIBCXX": (3, 4, 28), "CXXABI": (1, 3, 12), "GCC": (7, 0, 0)},
    34: {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)},
    35: {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)},
    39: {"GLIBCXX": (3, 4, 33), "CXXABI": (1, 3, 15), "GCC": (14, 0, 0)},
}
_LIBRARY_OF = {"GLIBCXX": "libstdc++.so.6", "CXXABI": "libstdc++.so.6", "GCC": "libgcc_s.so.1"}
OLDEST_POLICY = min(_NEWEST_SYMBOLS)


def tag_problems(needs: HostNeeds, tag: str) -> Iterator[str]:
    """Why a binary would not run on every machine that the platform tag admits."""
    if any(tag.endswith(name) and needs.machine != code for name, code in _MACHINES.items()):
        yield f"it is for {needs.machine}, but the wheel is tagged {tag}"
    if not (policy := re.match(r"manylinux_2_(\d+)", tag)):
        return
    minor = int(policy[1])
    if (glibc := needs.versions.get("GLIBC", ())) > (2, minor, 99):
        yield f"it needs glibc {_dotted(glibc)}, but the wheel is tagged {tag}"
    known = [row for since, row in _NEWEST_SYMBOLS.items() if since <= minor]
    for prefix, library in _LIBRARY_OF.items():
        if (version := needs.versions.get(prefix, ())) > (known[-1][prefix] if known else ()):
            yield f"it needs {library} with {prefix}_{_dotted(version)}, but the tag is {tag}"
    for library in needs.libraries:
        if library != LIBRARY and not _ALLOWED.fullmatch(library):
            yield f"it needs {library}, which is no part of glibc, but the tag is {tag}"


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))

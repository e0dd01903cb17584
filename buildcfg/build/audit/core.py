"""Whether the runtime beside a pack is whole, and will take that pack."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from buildcfg.build.audit.binaries import BadBinaryError, read_host_needs
from buildcfg.build.audit.claims import Stamp
from buildcfg.build.audit.contents import Contents

LIBRARY = "libck_kernels.so.1"
# The folder ck_kernels of a wheel's layout, which holds all else; "" if it is the one audited.
_PACKAGE = re.compile(r"((?:.*/)?ck_kernels/|)(?:_runtime\.py|lib/cmake/ck_kernels/.*)")
_LOADER_SOURCES = "library/python/ck_kernels/"
_PACK = re.compile(r"(?P<site>(?:.*/)?)(?:ck_kernels/packs/[^/]+|ck_kernels_pack_\w+)/")


def core_problems(contents: Contents, packs: Mapping[str, Stamp]) -> Iterator[tuple[str, str]]:
    """`packs` has what each index says of its build, by the pack's folder."""
    packages = {match[1] for match in map(_PACKAGE.fullmatch, contents.names) if match}
    packages = {name for name in packages if not name.endswith(_LOADER_SOURCES)}
    runtimes = {name for name in contents.names if posixpath.basename(name) == LIBRARY}
    for package in sorted(packages):
        if not any(runtime.startswith(package) for runtime in runtimes):
            yield f"{package}lib/{LIBRARY}", "the runtime is missing"
    profilers = {f"{package}bin/ck-profiler" for package in packages} & contents.names
    whole = {}
    for name in sorted(runtimes | profilers):
        data = contents.read(name)
        try:
            read_host_needs(data)
            whole[name] = data
        except BadBinaryError as error:
            yield name, f"it is no readable binary: {error}"
    for pack, stamp in packs.items():
        for runtime in _runtimes_of(pack):
            if runtime in whole and f"{stamp.abi}\0".encode() not in whole[runtime]:
                yield f"{pack}index.txt", f"its ABI {stamp.abi} is not that of {runtime}"


def _runtimes_of(pack: str) -> list[str]:
    """Where the runtime lies in a wheel's layout, and in a CMake install."""
    if match := _PACK.fullmatch(pack):
        return [f"{match['site']}ck_kernels/lib/{LIBRARY}", match["site"] + LIBRARY]
    return [f"lib/{LIBRARY}"] if pack.startswith("packs/") else []

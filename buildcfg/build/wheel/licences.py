"""The licences of a wheel: ours, those of the user's ops, and those of what the linker adds."""

from collections.abc import Mapping
from dataclasses import dataclass

from buildcfg.build.toolchain.packages import ZIG
from buildcfg.inputs.config.settings import Package

# Among the files of a build, these are for the wheels' metadata, and are not installed as they are.
LICENCES = "licenses/"
LINKED = "static-libraries.txt"
_USERS = f"{LICENCES}package/"
# What Zig links into a manylinux runtime: the folder in its package, and the SPDX licence.
STATIC_LIBRARIES = {
    "libc++": ("lib/libcxx/LICENSE.TXT", "Apache-2.0 WITH LLVM-exception"),
    "libc++abi": ("lib/libcxxabi/LICENSE.TXT", "Apache-2.0 WITH LLVM-exception"),
    "libunwind": ("lib/libunwind/LICENSE.TXT", "Apache-2.0 WITH LLVM-exception"),
    "zig-compiler-rt": ("LICENSE", "MIT"),
}


@dataclass(frozen=True)
class Licensing:
    expression: str | None  # None if the user has not said what their part is under
    files: Mapping[str, bytes]  # by path below licenses/ in the .dist-info


def licence_files(package: Package | None, *, static_runtime: bool) -> dict[str, bytes]:
    paths = package.licence_files if package else ()
    files = {_USERS + path.name: path.read_bytes() for path in paths}
    if static_runtime:
        folder = ZIG.require().parent
        files[LICENCES + LINKED] = b"\n".join(
            f"==== {name} ====\n\n".encode() + (folder / path).read_bytes()
            for name, (path, _) in STATIC_LIBRARIES.items()
        )
    return files


def licensing(
    ours: Licensing, tree: Mapping[str, bytes], package: Mapping[str, str] | None, *, runtime: bool
) -> Licensing:
    """Of a wheel with the kernels of `package`, if there is one, and perhaps with the runtime."""
    terms, files = [ours.expression], dict(ours.files)
    if package:
        terms.insert(0, package.get("license"))
        files |= {n.removeprefix(LICENCES): d for n, d in tree.items() if n.startswith(_USERS)}
    if runtime and LICENCES + LINKED in tree:
        terms += [licence for _, licence in STATIC_LIBRARIES.values()]
        files[LINKED] = tree[LICENCES + LINKED]
    parts = [f"({term})" if " OR " in term else term for term in dict.fromkeys(terms) if term]
    return Licensing(" AND ".join(parts) if all(terms) else None, files)

"""A wheel's bill of materials (CycloneDX 1.6, PEP 770). It has no date, so that builds repeat."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from buildcfg.base.version import VERSION
from buildcfg.build.audit.binaries import host_binaries
from buildcfg.build.wheel.licences import LINKED, STATIC_LIBRARIES, Licensing
from buildcfg.inputs.targets.table import GPU_EXTENSIONS

Json = dict[str, object]


def sbom_file(
    name: str,
    version: str,
    licensing: Licensing,
    files: Mapping[str, bytes],
    gpu_compilers: Sequence[str],
) -> dict[str, bytes]:
    """By its path in the .dist-info. `gpu_compilers` are the version lines of the whole build's."""
    hosts = host_binaries(files)
    units = [path for path in files if path.endswith(GPU_EXTENSIONS)]
    assembled = any(path.endswith(".cubin") for path in units)
    compilers = [line for line in gpu_compilers if (assembled if "ptxas" in line else units)]
    compilers += [line for needs in hosts.values() for line in needs.compilers]
    tools = [{"type": "application", "name": "buildcfg", "version": VERSION}]
    tools += map(_compiler, sorted(set(compilers)))
    parts = [_file(path, files[path]) for path in sorted([*hosts, *units])]
    if LINKED in licensing.files:
        parts += [_library(each, licence) for each, (_, licence) in STATIC_LIBRARIES.items()]
    purl = f"pkg:pypi/{name}@{quote(version)}"
    whole = _library(name, licensing.expression) | {"bom-ref": purl, "purl": purl}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": whole | {"version": version}, "tools": {"components": tools}},
        "components": parts,
        "dependencies": [{"ref": purl, "dependsOn": _references(parts)}],
    }
    return {f"sboms/{name}.cdx.json": f"{json.dumps(document, indent=1)}\n".encode()}


def _compiler(line: str) -> dict[str, str]:
    """From "GCC: (Debian 12.2.0-14) 12.2.0", "clang version 22.1.8" or "ptxas 13.0.88"."""
    name = re.search(r"(?i)\b(gcc|clang|ptxas|lld|zig)\b|\w+", line.removeprefix("Linker: "))
    known = "clang" if "clang" in line else name[0].lower() if name else line
    version = re.search(r"\d+(\.\d+)+", re.sub(r"\(.*?\)", "", line))
    fields = {"name": known, "version": version[0] if version else "", "description": line}
    return {"type": "application", **{key: text for key, text in fields.items() if text}}


def _file(path: str, data: bytes) -> Json:
    hashes = [{"alg": "SHA-256", "content": hashlib.sha256(data).hexdigest()}]
    return {"type": "file", "bom-ref": path, "name": path, "hashes": hashes}


def _library(name: str, licence: str | None) -> Json:
    licences = {"licenses": [{"expression": licence}]} if licence else {}
    return {"type": "library", "bom-ref": name, "name": name, **licences}


def _references(parts: Iterable[Json]) -> list[object]:
    return [part["bom-ref"] for part in parts]

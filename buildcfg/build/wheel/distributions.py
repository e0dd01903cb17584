"""Which wheels a build gives, with their names, versions and dependencies."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name
from pyproject_metadata import StandardMetadata

from buildcfg.base.errors import enumerate_names
from buildcfg.build.audit.comparison import RUNTIME
from buildcfg.build.shipped_files import SOURCE, digest
from buildcfg.build.wheel.archive import Wheel, make_wheel
from buildcfg.build.wheel.licences import LICENCES, Licensing, licensing
from buildcfg.build.wheel.platform_tags import release_tag
from buildcfg.build.wheel.sbom import sbom_file
from buildcfg.build.wheel.versions import local_version
from buildcfg.inputs.config.file import USER_PACKAGE
from buildcfg.inputs.targets import ALIASES, TARGETS, Target, every_target, parse_targets
from buildcfg.outputs.emit.headers import pack_package, split_config_h

MANIFEST = "ck_kernels/manifest.json"
PACKS = "ck_kernels/packs/"

Fields = dict[str, Any]  # as in the [project] of a pyproject.toml

_LONGEST_SUMMARY = 512  # that PyPI takes
# What only those need who compile or measure. `--packs-only` reads version.h of the core.
_TOOLS = (
    *("buildcfg/", "ck_kernels/include/", "ck_kernels/lib/cmake/"),
    *("ck_kernels/bin/", "ck_kernels/_profiler.py"),
)
_VERSION_H, _CONFIG_H = "ck_kernels/include/ck/version.h", "ck_kernels/include/ck/config.h"
_RUNTIME_README = """\
The runtime of ck-kernels, without its build tools. If it came without kernels,
`python -m ck_kernels install --index URL` adds those for this machine's GPUs and CPU.
"""
_PACK_README = "Kernels of one target, for ck-kernels. `python -m ck_kernels install` picks them.\n"


@dataclass(frozen=True)
class Packaging:
    platform_tag: str
    split: bool = False
    release: bool = False  # a version and a tag that public indexes take
    packs_only: bool = False
    runtime_only: bool = False
    gpu_compilers: tuple[str, ...] = ()  # their version lines


def installed_files(tree: Mapping[str, bytes], *, runtime_only: bool) -> dict[str, bytes]:
    """Those of a build that an unsplit install holds."""
    left_out = (LICENCES, *(_TOOLS if runtime_only else ()))
    return {n: data for n, data in tree.items() if n == _VERSION_H or not n.startswith(left_out)}


def make_wheels(tree: Mapping[str, bytes], packaging: Packaging) -> list[Wheel]:
    """`tree` is all that a build made, by path below site-packages."""
    project, manifest = _project(tree, packaging), json.loads(tree[MANIFEST])
    package = manifest.get("package")
    whole = installed_files(tree, runtime_only=packaging.runtime_only)
    if packaging.split or packaging.packs_only:
        parts = [] if packaging.packs_only else [(*_core(project, whole), None)]
        packs = zip(_targets(manifest), pack_packages(tree).items(), strict=True)
        parts += [(_pack(project, t, name, files), files, package) for t, (name, files) in packs]
    else:
        unnamed = (USER_PACKAGE, project["version"])  # what op_folders alone gives
        named = package and (package["name"], package["version"]) != unnamed
        owner = package if named else project
        fields = project | _selection_fields(manifest, whole, owner["version"])
        parts = [(fields | {"name": owner["name"]}, whole, package)]
    ours = _our_licence(project, tree)
    return [
        _finished(fields, files, licensing(ours, tree, owner, runtime=RUNTIME in files), packaging)
        for fields, files, owner in parts
    ]


def tool_wheel(sources: Mapping[str, bytes]) -> Wheel:
    """buildcfg with the sources and no binary: all that a build needs, on any machine."""
    packaging = Packaging("any")
    project = _project(sources, packaging)
    project |= {
        "version": local_version(digest(sources)),
        "description": "The build tool of ck-kernels, with its sources and no runtime",
        "scripts": {"buildcfg": project["scripts"]["buildcfg"]},
    }
    return _finished(project, dict(sources), _our_licence(project, sources), packaging)


def _our_licence(project: Fields, tree: Mapping[str, bytes]) -> Licensing:
    return Licensing(project["license"], {"LICENSE": tree[f"{SOURCE}LICENSE"]})


def _project(tree: Mapping[str, bytes], packaging: Packaging) -> Fields:
    project: Fields = tomli.loads(tree[f"{SOURCE}pyproject.toml"].decode())["project"]
    if packaging.runtime_only:
        numpy = [each for each in project["dependencies"] if each.startswith("numpy")]
        project |= {"dependencies": numpy, "optional-dependencies": {}, "scripts": {}}
    has_tool = not (packaging.packs_only or packaging.runtime_only)
    readme = tree[SOURCE + project["readme"]].decode() if has_tool else _RUNTIME_README
    return project | {"readme": _markdown(readme)}


def _markdown(text: str) -> Fields:
    return {"text": text, "content-type": "text/markdown"}


def _finished(
    fields: Fields, files: Mapping[str, bytes], licences: Licensing, packaging: Packaging
) -> Wheel:
    tag = packaging.platform_tag
    if packaging.release:
        fields = fields | {"version": fields["version"].partition("+")[0]}
        tag = release_tag(tag, files)
    fields = {key: value for key, value in fields.items() if not key.startswith("license")}
    fields |= {"license": licences.expression} if licences.expression else {}
    metadata = StandardMetadata.from_pyproject({"project": fields})
    metadata.license_files = list(map(Path, licences.files))
    name, version = metadata.canonical_name, str(metadata.version)
    notices = {LICENCES + path: data for path, data in licences.files.items()}
    notices |= sbom_file(name, version, licences, files, packaging.gpu_compilers)
    return make_wheel(metadata, tag, files, notices)


def _selection_fields(manifest: Fields, code: Mapping[str, bytes], public: str) -> Fields:
    return {
        "version": local_version(digest(code), _targets(manifest), manifest["digest"], public),
        "description": summary(manifest),
    }


def summary(manifest: Fields) -> str:
    """With as many names of each list as fit."""
    lists = [manifest[key] for key in ("dtypes", "gpu_targets", "ops")]
    texts = (
        "Kernels for {} on {}: {}".format(*(enumerate_names(names, most) for names in lists))
        for most in range(max(map(len, lists)), 0, -1)
    )
    return next(text for text in texts if len(text) <= _LONGEST_SUMMARY)


def _core(project: Fields, whole: Mapping[str, bytes]) -> tuple[Fields, dict[str, bytes]]:
    files = {name: data for name, data in whole.items() if not name.startswith((PACKS, MANIFEST))}
    if _CONFIG_H in files:
        files[_CONFIG_H] = split_config_h().encode()
    groups = {target.file_name: [target] for target in every_target()}
    groups |= {alias: [TARGETS[name] for name in names] for alias, names in ALIASES.items()}
    extras = {
        canonicalize_name(name): [
            f"{_pack_name(project, t)}=={project['version']}" for t in targets
        ]
        for name, targets in sorted(groups.items())
    }
    return project | {
        "version": local_version(digest(files)),
        "description": "The core of ck-kernels. `python -m ck_kernels install` adds its kernels",
        "optional-dependencies": project["optional-dependencies"] | extras,
    }, files


def _targets(manifest: Fields) -> Sequence[Target]:
    return parse_targets(",".join(manifest["gpu_targets"]))


def pack_packages(tree: Mapping[str, bytes]) -> dict[str, dict[str, bytes]]:
    """The files of each pack wheel, by their folder. Paths are below site-packages."""
    manifest = json.loads(tree[MANIFEST])
    owner = manifest.get("package", {}).get("name", "")
    packages = {}
    for target in _targets(manifest):
        package, folder = pack_package(target, owner), f"{PACKS}{target.file_name}/"
        files = {
            f"{package}/{name.removeprefix(folder)}": data
            for name, data in tree.items()
            if name.startswith(folder)
        }
        files[f"{package}/__init__.py"] = b""
        if owner:  # not before: a pack in the runtime's own wheel is that of ck-kernels
            index = f"{package}/index.txt"
            files[index] = files[index].replace(b"\n", f" package={owner}\n".encode(), 1)
        packages[package] = files
    return packages


def _pack(project: Fields, target: Target, folder: str, files: Mapping[str, bytes]) -> Fields:
    manifest = json.loads(files[f"{folder}/manifest.json"])
    owner = manifest.get("package", project)
    fields = {"requires-python": project["requires-python"]}
    # The index has each unit's checksum. The reasons would differ with the flags of the job.
    code = {
        name: data
        for name, data in files.items()
        if name.startswith((f"{folder}/index.txt", f"{folder}/ops/"))
    }
    fields |= _selection_fields(manifest, code, owner["version"])
    fields["name"] = _pack_name(owner, target)
    fields["readme"] = _markdown(_PACK_README)
    fields["dependencies"] = [f"{project['name']}=={project['version']}"]
    fields["entry-points"] = {"ck_kernels.packs": {target.file_name: folder}}
    return fields


def _pack_name(owner: Fields, target: Target) -> str:
    return canonicalize_name(f"{owner['name']}-{target.file_name}")

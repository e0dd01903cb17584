"""Which wheels a build gives, with their names, versions and dependencies."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name
from pyproject_metadata import StandardMetadata

from buildcfg.build.shipped_files import SOURCE, digest
from buildcfg.build.wheel.archive import Wheel, make_wheel
from buildcfg.build.wheel.versions import local_version
from buildcfg.inputs.targets import ALIASES, TARGETS, Target, every_target, parse_targets
from buildcfg.outputs.emit.headers import pack_package, split_config_h

MANIFEST = "ck_kernels/manifest.json"
PACKS = "ck_kernels/packs/"


@dataclass(frozen=True)
class Packaging:
    platform_tag: str
    split: bool = False
    release: bool = False  # no local version, which public indexes refuse
    packs_only: bool = False


def make_wheels(tree: Mapping[str, bytes], packaging: Packaging) -> list[Wheel]:
    """`tree` is what an unsplit install holds, by path below site-packages."""
    project = tomli.loads(tree[f"{SOURCE}pyproject.toml"].decode())["project"]
    manifest = json.loads(tree[MANIFEST])
    if not packaging.packs_only:
        readme = tree[SOURCE + project["readme"]].decode()
        project["readme"] = {"text": readme, "content-type": "text/markdown"}
    if packaging.split or packaging.packs_only:
        parts = [] if packaging.packs_only else [_core(project, tree)]
        packs = zip(_targets(manifest), pack_packages(tree).items(), strict=True)
        parts += [(_pack(project, target, name, files), files) for target, (name, files) in packs]
    else:
        parts = [(project | _selection_fields(manifest, tree, project["version"]), dict(tree))]
    if packaging.release:
        parts = [(f | {"version": f["version"].partition("+")[0]}, files) for f, files in parts]
    licence = tree[f"{SOURCE}LICENSE"]
    return [
        make_wheel(_metadata(fields), packaging.platform_tag, files, licence)
        for fields, files in parts
    ]


def _metadata(fields: dict[str, Any]) -> StandardMetadata:
    fields = {key: value for key, value in fields.items() if key != "license-files"}
    metadata = StandardMetadata.from_pyproject({"project": fields})
    metadata.license_files = [Path("LICENSE")]
    return metadata


def _selection_fields(
    manifest: dict[str, Any], code: Mapping[str, bytes], public: str
) -> dict[str, Any]:
    holds = f"{', '.join(manifest['dtypes'])} on {', '.join(manifest['gpu_targets'])}"
    return {
        "version": local_version(digest(code), _targets(manifest), manifest["digest"], public),
        "description": f"Kernels for {holds}: {', '.join(manifest['ops'])}",
    }


def _core(
    project: dict[str, Any], tree: Mapping[str, bytes]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    files = {name: data for name, data in tree.items() if not name.startswith((PACKS, MANIFEST))}
    files["ck_kernels/include/ck/config.h"] = split_config_h().encode()
    groups = {target.file_name: [target] for target in every_target()}
    groups |= {alias: [TARGETS[name] for name in names] for alias, names in ALIASES.items()}
    extras = {
        canonicalize_name(name): [
            f"{_pack_name(project, t)}=={project['version']}" for t in targets
        ]
        for name, targets in sorted(groups.items())
    }
    extras = project["optional-dependencies"] | extras
    version = local_version(digest(files))
    return project | {"version": version, "optional-dependencies": extras}, files


def _targets(manifest: dict[str, Any]) -> Sequence[Target]:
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


def _pack(
    project: dict[str, Any], target: Target, folder: str, files: Mapping[str, bytes]
) -> dict[str, Any]:
    manifest = json.loads(files[f"{folder}/manifest.json"])
    owner = manifest.get("package", project)
    fields = {key: project[key] for key in ("license", "requires-python")}
    # The index has each unit's checksum. The reasons would differ with the flags of the job.
    code = {
        name: data
        for name, data in files.items()
        if name.startswith((f"{folder}/index.txt", f"{folder}/ops/"))
    }
    fields |= _selection_fields(manifest, code, owner["version"])
    fields["name"] = _pack_name(owner, target)
    fields["dependencies"] = [f"{project['name']}=={project['version']}"]
    fields["entry-points"] = {"ck_kernels.packs": {target.file_name: folder}}
    return fields


def _pack_name(owner: dict[str, Any], target: Target) -> str:
    return canonicalize_name(f"{owner['name']}-{target.file_name}")

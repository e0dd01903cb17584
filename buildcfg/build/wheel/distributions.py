"""Which wheels a build gives, with their names, versions and dependencies."""

import json
from collections.abc import Mapping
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
from buildcfg.outputs.emit.headers import split_config_h

MANIFEST = "ck_kernels/manifest.json"
PACKS = "ck_kernels/packs/"


@dataclass(frozen=True)
class Packaging:
    platform_tag: str
    split: bool = False
    release: bool = False  # no local version, which public indexes refuse


def make_wheels(tree: Mapping[str, bytes], packaging: Packaging) -> list[Wheel]:
    """`tree` is what an unsplit install holds, by path below site-packages."""
    project = tomli.loads(tree[f"{SOURCE}pyproject.toml"].decode())["project"]
    readme = tree[SOURCE + project["readme"]].decode()
    project["readme"] = {"text": readme, "content-type": "text/markdown"}
    manifest = json.loads(tree[MANIFEST])
    if packaging.split:
        targets = parse_targets(",".join(manifest["gpu_targets"]))
        parts = [_core(project, tree), *(_pack(project, tree, target) for target in targets)]
    else:
        parts = [(project | _selection_fields(manifest, tree), dict(tree))]
    if packaging.release:
        parts = [(fields | {"version": project["version"]}, files) for fields, files in parts]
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


def _selection_fields(manifest: dict[str, Any], code: Mapping[str, bytes]) -> dict[str, Any]:
    targets = parse_targets(",".join(manifest["gpu_targets"]))
    holds = f"{', '.join(manifest['dtypes'])} on {', '.join(manifest['gpu_targets'])}"
    return {
        "version": local_version(digest(code), targets, manifest["digest"]),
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


def _pack(
    project: dict[str, Any], tree: Mapping[str, bytes], target: Target
) -> tuple[dict[str, Any], dict[str, bytes]]:
    package = f"ck_kernels_pack_{target.identifier}"
    folder = f"{PACKS}{target.file_name}/"
    files = {
        f"{package}/{name.removeprefix(folder)}": data
        for name, data in tree.items()
        if name.startswith(folder)
    }
    files[f"{package}/__init__.py"] = b""
    fields = {key: project[key] for key in ("license", "requires-python")}
    # The index has each unit's checksum. The reasons would differ with the flags of the job.
    code = {name: data for name, data in files.items() if name.endswith("/index.txt")}
    fields |= _selection_fields(json.loads(tree[f"{folder}manifest.json"]), code)
    fields["name"] = _pack_name(project, target)
    fields["dependencies"] = [f"{project['name']}=={project['version']}"]
    fields["entry-points"] = {"ck_kernels.packs": {target.file_name: package}}
    return fields, files


def _pack_name(project: dict[str, Any], target: Target) -> str:
    return canonicalize_name(f"{project['name']}-{target.file_name}")

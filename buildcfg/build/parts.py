"""The file that a shard writes, and joining all of them again."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from buildcfg.base.errors import BuildError, InputError
from buildcfg.base.files import write_file
from buildcfg.build.audit.contents import read_archive
from buildcfg.build.shards import MOST_SHARDS
from buildcfg.build.wheel.archive import make_archive
from buildcfg.build.wheel.distributions import MANIFEST

_RECORD = "part.json"
_SUFFIX = ".ckpart"


class Origin(BaseModel):
    """What all the shards of one build have in common."""

    model_config = ConfigDict(frozen=True)

    selection: str
    shard_count: int = Field(ge=1, le=MOST_SHARDS)
    commit: str
    sources: str
    compilers: str
    platform_tag: str
    packs_only: bool = False


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = 1
    number: int = Field(ge=1)
    origin: Origin
    split: bool
    release: bool
    runtime_only: bool = False
    size_limit: int | None


def write_part(folder: Path, part: Part, files: Mapping[str, bytes]) -> Path:
    origin = part.origin
    name = f"ck_kernels-{origin.selection[:8]}-shard-{part.number}-of-{origin.shard_count}{_SUFFIX}"
    members = {_RECORD: part.model_dump_json().encode(), **dict(sorted(files.items()))}
    write_file(folder / name, make_archive(members))
    return folder / name


def join_parts(places: Sequence[Path]) -> tuple[Part, dict[str, bytes]]:
    """The first shard's record, and the files of all. Each place is a part, or holds parts."""
    found = [(path, *_read_part(path)) for path in _find_parts(places)]
    found.sort(key=lambda entry: entry[1].number)
    first_path, first, _ = found[0]
    tree: dict[str, bytes] = {}
    for path, part, files in found:
        for name, value in part.origin:
            if value != (expected := getattr(first.origin, name)):
                raise BuildError(
                    f"{path} is of another build than {first_path}: they differ in "
                    f"{name.replace('_', ' ')} ({value}, and {expected})",
                    hint="build all shards from one commit, with the same flags and compilers",
                )
        for name, data in files.items():
            if tree.setdefault(name, data) != data:
                raise BuildError(f"{path} holds another {name} than a part before it")
    count = first.origin.shard_count
    if missing := sorted(set(range(1, count + 1)) - {part.number for _, part, _ in found}):
        shards = ", ".join(f"{number}/{count}" for number in missing)
        raise BuildError(
            f"missing shard {shards}", hint=f"build it with --shard {missing[0]}/{count}"
        )
    _require_every_unit(tree)
    return first, tree


def _find_parts(places: Sequence[Path]) -> list[Path]:
    paths = []
    for place in places:
        inside = [place] if place.is_file() else sorted(place.rglob(f"*{_SUFFIX}"))
        if not inside:
            raise InputError(
                f"{place} {'holds no shard' if place.exists() else 'does not exist'}",
                hint=f"give the --dist-dir of each `buildcfg build --shard`, with its *{_SUFFIX}",
            )
        paths += inside
    return paths


def _read_part(path: Path) -> tuple[Part, dict[str, bytes]]:
    files = read_archive(str(path), path.read_bytes())
    try:
        record = json.loads(files.pop(_RECORD))
        if record["format"] != 1:
            raise BuildError(f"{path} has format {record['format']}, and this buildcfg reads 1")
        return Part.model_validate(record), files
    except (LookupError, TypeError, ValueError, ValidationError) as error:
        raise BuildError(f"{path} is not the part of a shard, or is damaged") from error


def _require_every_unit(tree: Mapping[str, bytes]) -> None:
    if MANIFEST not in tree:
        raise BuildError(f"the first shard lacks {MANIFEST}")
    for unit in json.loads(tree[MANIFEST])["units"]:
        if f"ck_kernels/{unit['file']}" not in tree:
            raise BuildError(f"no shard holds unit {unit['id']}")

"""Adds wheels to a static package index. Its JSON pages are all the state that it has."""

import fcntl
import hashlib
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from packaging.metadata import RawMetadata, parse_email
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from buildcfg.base.errors import BuildError, InputError, Place
from buildcfg.base.files import require_ours, write_file
from buildcfg.build.audit.comparison import audit
from buildcfg.build.audit.contents import wheel_contents
from buildcfg.build.shipping.listings import MARK, Entry, project_pages, root_pages, version_of
from buildcfg.build.wheel.neighbours import RELEASE_HINT

PAGES, FILES = "simple", "packages"
_CORE, _WRITER = "ck-kernels", "buildcfg index"


@dataclass(frozen=True)
class _Addition:
    path: Path
    project: str
    entry: Entry
    metadata: bytes


@dataclass(frozen=True)
class Outcome:
    added: int
    total: int
    notes: Sequence[str]


def add_wheels(places: Sequence[Path], out: Path) -> Outcome:
    """Each place is a wheel, or a folder that holds some. Nothing is written unless all can be."""
    additions = [_describe(path) for path in _find_wheels(places)]
    with _locked(out):
        projects = _read_projects(out)
        new, notes = [], list[str]()
        for addition in additions:
            entries = projects.setdefault(addition.project, [])
            if _is_new(addition, entries):
                notes += _supersede(addition.entry, entries)
                entries.append(addition.entry)
                new.append(addition)
        for name in projects:
            require_ours(out / PAGES / name / "index.html", re.escape(MARK).encode(), _WRITER)
        # In this order, a reader never finds a link to what is not there yet.
        for addition in new:
            write_file(out / FILES / addition.path.name, addition.path.read_bytes())
            write_file(out / FILES / f"{addition.path.name}.metadata", addition.metadata)
        pages: dict[str, str] = {}
        for name, entries in projects.items():
            pages |= project_pages(name, entries)
        for name, text in (pages | root_pages(projects)).items():
            write_file(out / PAGES / name, text)
    return Outcome(len(new), sum(map(len, projects.values())), [*notes, *_gaps(projects)])


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _find_wheels(places: Sequence[Path]) -> list[Path]:
    """The oldest first."""
    paths = []
    for place in places:
        inside = [place] if place.is_file() else sorted(place.rglob("*.whl"))
        if not inside:
            problem = "holds no wheel" if place.exists() else "does not exist"
            hint = "give wheels, or the --dist-dir of `buildcfg build`"
            raise InputError(f"{place} {problem}", hint=hint)
        paths += inside
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns)


def _describe(path: Path) -> _Addition:
    try:
        project, version, _, _ = parse_wheel_filename(path.name)
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            (name,) = (n for n in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", n))
            metadata = archive.read(name)
    except (InvalidWheelFilename, zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(f"it is no wheel, or a damaged one: {error}", Place(str(path))) from None
    fields, _ = parse_email(metadata)
    if canonicalize_name(fields.get("name", "")) != project or _version(fields) != version:
        message = f"it holds {fields.get('name')} {fields.get('version')}, so pip would refuse it"
        raise InputError(message, Place(str(path)), "give it back its name")
    data = path.read_bytes()
    entry: Entry = {
        "filename": path.name,
        "url": f"../../{FILES}/{quote(path.name)}",
        "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
        "size": len(data),
        "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
        **({"requires-python": fields["requires_python"]} if "requires_python" in fields else {}),
    }
    if any(name.startswith(("ck_kernels/", "ck_kernels_pack_")) for name in names):
        contents = wheel_contents(str(path), data)
        summary = audit(contents)
        if manifest := next((n for n in names if re.match(r"ck_kernels_pack_\w+/manifest", n)), ""):
            package = json.loads(contents.read(manifest)).get("package", {})
            entry["_package"] = package.get("name", _CORE)
        elif not summary.targets:
            entry["_needs_packs"] = True
    return _Addition(path, project, entry, metadata)


def _version(fields: RawMetadata) -> Version | None:
    try:
        return Version(fields.get("version", ""))
    except InvalidVersion:
        return None


def _read_projects(out: Path) -> dict[str, list[Entry]]:
    """Without the files that were deleted since."""
    require_ours(out / PAGES / "index.html", re.escape(MARK).encode(), _WRITER)
    projects = {}
    for page in sorted((out / PAGES).glob("*/index.json")):
        try:
            entries = json.loads(page.read_bytes())["files"]
            project_pages(page.parent.name, entries)
        except (ValueError, LookupError, TypeError, AttributeError):
            hint = f"delete it, and run `buildcfg index {out / FILES} --out {out}`"
            raise BuildError(f"{page} is damaged", hint=hint) from None
        kept = [entry for entry in entries if (out / FILES / entry["filename"]).is_file()]
        for index, entry in enumerate(kept):
            if not any(_rivals(entry, later) for later in kept[index + 1 :]):
                entry.pop("yanked", None)
        projects[page.parent.name] = kept
    return projects


def _is_new(addition: _Addition, entries: Sequence[Entry]) -> bool:
    same = next((each for each in entries if each["filename"] == addition.path.name), None)
    # A local version is a digest of the code, so such wheels can differ only in their notes.
    if same and same["hashes"] != addition.entry["hashes"] and not version_of(same).local:
        message = "the index has a release of this name with other contents"
        raise InputError(message, Place(str(addition.path)), RELEASE_HINT)
    return same is None


def _rivals(one: Entry, other: Entry) -> bool:
    """Whether they are builds of one version for one kind of processor."""

    def key(entry: Entry) -> tuple[str, str]:
        tags = entry["filename"].split("-", 2)[2]
        return version_of(entry).public, re.sub(r"(many)?linux(_\d+_\d+)?", "", tags)

    return key(one) == key(other)


def _supersede(new: Entry, entries: Sequence[Entry]) -> Iterator[str]:
    """pip takes the greatest digest and not the newest, so earlier builds are yanked (PEP 592)."""
    for entry in (each for each in entries if _rivals(new, each) and "yanked" not in each):
        if version_of(entry).local and version_of(entry) != version_of(new):
            entry["yanked"] = f"replaced by {version_of(new)}"
            yield f"{new['filename']} replaces the build {version_of(entry)}"
        elif version_of(new).local and not version_of(entry).local:
            yield f"pip will prefer {new['filename']} to the release {version_of(entry)}"


def _gaps(projects: Mapping[str, Sequence[Entry]]) -> Iterator[str]:
    entries = [entry for each in projects.values() for entry in each]
    has_packs = any("_package" in entry for entry in entries)
    if any("_needs_packs" in entry for entry in entries) and not has_packs:
        yield "the index has a core and no pack, so what it installs runs no kernel"
    if has_packs and not projects.get(_CORE):
        yield "the index has packs and no core; `buildcfg build --split` writes one"

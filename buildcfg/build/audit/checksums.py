"""RECORD, the list of a wheel's or an install's files with their checksums.

A wheel has it in its .dist-info, where pip keeps it. A stage and a CMake install have one in the
folder of their manifest.
"""

import base64
import csv
import hashlib
import io
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from buildcfg.build.audit.contents import Contents

STAGE_RECORD = "ck_kernels/RECORD"
_RECORD = re.compile(r"(?:.*/)?(?:ck_kernels(?:_pack_\w+)?|[^/]*\.dist-info)/RECORD|RECORD")
_LEVELS_ABOVE = 3  # from ck_kernels/packs/TARGET to the folder that holds ck_kernels


def record_text(files: Mapping[str, bytes], own_name: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for name, data in files.items():
        writer.writerow([name, _checksums(data)[0], len(data)])
    writer.writerow([own_name, "", ""])
    return text.getvalue()


def _checksums(data: bytes) -> tuple[str, str]:
    """As a wheel spells it, and as CMake can."""
    digest = hashlib.sha256(data).digest()
    return f"sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')}", digest.hex()


def record_problems(contents: Contents) -> Iterator[tuple[str, str]]:
    """Each file that is not as a RECORD lists it, and what is wrong with it."""
    records = {n: contents.read(n) for n in sorted(contents.names) if _RECORD.fullmatch(n)}
    records = {n: data for n, data in records.items() if contents.is_wheel or _is_ours(n, data)}
    if contents.is_wheel and not records:
        yield "RECORD", "it is missing"
    for record, data in (records | _records_above(contents.folder)).items():
        try:
            rows = [row for row in csv.reader(data.decode().splitlines()) if row]
            if ".dist-info/" in record:  # installers' paths to scripts are not always true
                rows = [row for row in rows if not row[0].startswith("../")]
            listed = {_locate(contents, record, name): checksum for name, checksum, _ in rows}
        except (ValueError, csv.Error):
            listed = {}
        if not listed or not data.endswith(b"\n") or _locate(contents, record) not in listed:
            yield record, "it is damaged"
            continue
        for name, checksum in listed.items():
            if not checksum or name.startswith("../") or "__pycache__" in name:
                continue
            if name not in contents.names:
                yield name, f"it is missing, though {record} lists it"
            elif checksum not in _checksums(contents.read(name)):
                yield name, f"it is damaged or changed: its checksum is not the one in {record}"
        for name in sorted(contents.names - listed.keys()) if contents.is_wheel else ():
            if not name.startswith(record):  # its signatures
                yield name, f"{record} does not list it"


def _is_ours(name: str, record: bytes) -> bool:
    """A user's wheel has a distribution of any name, among those of other projects."""
    folder = posixpath.basename(posixpath.dirname(name)) or "ck_kernels"
    return folder.startswith("ck_kernels") or bool(re.search(rb"\nck_kernels(/|_pack_)", record))


def _locate(contents: Contents, record: str, name: str | None = None) -> str:
    """Within `contents`, the file that `record` calls `name`; by default, the record itself."""
    path = record if name is None else posixpath.join(record, "../..", name)
    if contents.folder is None:
        return posixpath.normpath(path)
    return os.path.relpath(contents.folder / path, contents.folder)


def _records_above(folder: Path | None) -> dict[str, bytes]:
    """Those that cover `folder`, if it is a part of an install."""
    if folder is None:
        return {}
    for level, package in enumerate([folder, *folder.parents][:_LEVELS_ABOVE], 1):
        if package.name.startswith("ck_kernels"):
            site = package.parent
            paths = [*site.glob("*.dist-info/RECORD"), *site.glob(STAGE_RECORD)]
            records = {
                "../" * level + path.relative_to(site).as_posix(): path.read_bytes()
                for path in paths
                if path.parent != folder
            }
            return {name: data for name, data in records.items() if _is_ours(name, data)}
    return {}

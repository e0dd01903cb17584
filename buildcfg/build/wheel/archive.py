"""The wheel format. The bytes depend on the contents alone, and on SOURCE_DATE_EPOCH."""

from __future__ import annotations

import io
import os
import stat
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from buildcfg.base.errors import InputError
from buildcfg.base.version import VERSION
from buildcfg.build.audit.checksums import record_text

if TYPE_CHECKING:  # pip's build environment lacks it
    from pyproject_metadata import StandardMetadata

_ZIP_TIMES = range(315532800, 4354819199)  # the years 1980 to 2107


@dataclass(frozen=True)
class Wheel:
    file_name: str
    data: bytes


def make_wheel(
    metadata: StandardMetadata,
    platform_tag: str,
    files: Mapping[str, bytes],
    notices: Mapping[str, bytes],
) -> Wheel:
    """`notices` are further files of the .dist-info."""
    stem = f"{metadata.canonical_name.replace('-', '_')}-{metadata.version}"
    tag = f"py3-none-{platform_tag}"
    header = f"Wheel-Version: 1.0\nGenerator: buildcfg {VERSION}\nRoot-Is-Purelib: false\n"
    members = dict(sorted(files.items()))
    members[f"{stem}.dist-info/METADATA"] = bytes(metadata.as_rfc822())
    members[f"{stem}.dist-info/WHEEL"] = f"{header}Tag: {tag}\n".encode()
    members[f"{stem}.dist-info/entry_points.txt"] = _entry_points(metadata).encode()
    members |= {f"{stem}.dist-info/{name}": data for name, data in notices.items()}
    return seal_wheel(stem, tag, members)


def seal_wheel(stem: str, tag: str, members: Mapping[str, bytes]) -> Wheel:
    """Adds the RECORD."""
    record = f"{stem}.dist-info/RECORD"
    data = make_archive({**members, record: record_text(members, record).encode()})
    return Wheel(f"{stem}-{tag}.whl", data)


def make_archive(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    date = _date()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name, date)
            member.external_attr = (stat.S_IFREG | file_mode(name)) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, compresslevel=9)
    return buffer.getvalue()


def file_mode(name: str) -> int:
    return 0o755 if name.startswith("ck_kernels/bin/") else 0o644


def _date() -> tuple[int, int, int, int, int, int]:
    text = os.environ.get("SOURCE_DATE_EPOCH", "").strip() or "0"
    if not text.isdecimal():
        raise InputError(f'SOURCE_DATE_EPOCH is "{text}", but must count seconds since 1970')
    return time.gmtime(min(max(int(text), _ZIP_TIMES.start), _ZIP_TIMES.stop))[:6]


def _entry_points(metadata: StandardMetadata) -> str:
    groups = {"console_scripts": metadata.scripts, **metadata.entrypoints}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
        for group, entries in groups.items()
        if entries
    )

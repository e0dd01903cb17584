"""The pages of a package index: HTML for PEP 503, and beside each its JSON for PEP 691."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from packaging.utils import parse_wheel_filename
from packaging.version import Version

# A file as PEP 691 lists it. `_package` is ours: whose pack it is.
Entry = dict[str, Any]

MARK = "<!DOCTYPE html>\n<!-- Written by `buildcfg index`. -->\n"
_API = "1.1"


def version_of(entry: Entry) -> Version:
    return parse_wheel_filename(entry["filename"])[1]


def project_pages(name: str, entries: Sequence[Entry]) -> dict[str, str]:
    links = []
    for entry in entries:
        metadata = f"sha256={entry['core-metadata']['sha256']}"
        attributes = {
            "href": f"{entry['url']}#sha256={entry['hashes']['sha256']}",
            "data-requires-python": entry.get("requires-python"),
            "data-core-metadata": metadata,
            "data-dist-info-metadata": metadata,  # its name before PEP 714
            "data-yanked": entry.get("yanked"),
        }
        links.append((entry["filename"], attributes))
    versions = list(map(str, sorted(set(map(version_of, entries)))))
    return _pages(f"{name}/", name, links, {"name": name, "versions": versions, "files": entries})


def root_pages(projects: Mapping[str, Sequence[Entry]]) -> dict[str, str]:
    names = sorted(name for name in projects if projects[name])
    links = [(name, {"href": f"{name}/"}) for name in names]
    packages = {entry.get("_package") for name in names for entry in projects[name]}
    # `python -m ck_kernels install` reads this one.
    listing = "\n".join(["packages format=1", *sorted(filter(None, packages)), ""])
    pages = _pages("", "Simple index", links, {"projects": [{"name": name} for name in names]})
    return pages | {"ck-packages.txt": listing}


def _pages(
    folder: str, title: str, links: Sequence[tuple[str, Mapping[str, Any]]], fields: Entry
) -> dict[str, str]:
    lines = [f'<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>']
    lines.append(f'<meta name="pypi:repository-version" content="{_API}"></head><body>')
    for text, attributes in links:
        given = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items() if value)
        lines.append(f"<a{given}>{escape(text)}</a><br>")
    document = json.dumps({"meta": {"api-version": _API}, **fields}, indent=1)
    return {
        f"{folder}index.json": f"{document}\n",
        f"{folder}index.html": MARK + "\n".join([*lines, "</body></html>\n"]),
    }

"""Instances for the sources that a build generates, which no scan has seen."""

from __future__ import annotations

from collections.abc import Sequence

from buildcfg.foreign.scan.draft import Draft
from buildcfg.foreign.scan.library import read_beside
from buildcfg.foreign.scan.previous import read_previous
from buildcfg.foreign.scan.rules import Rules
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.instances import Instance


def read_further(catalog: Catalog, sources: Sequence[str]) -> list[Instance]:
    """As a scan with the catalog's rules would read these paths, which need not exist.

    A token is an axis if the catalog has that axis, or if it varies among `sources`.
    """
    previous = read_previous(catalog.path)
    path = catalog.path.parent / previous.rules if previous and previous.rules else None
    rules = Rules(path if path and path.exists() else None)
    library = read_beside(catalog, sorted(set(sources)), rules)
    if not library.readings:
        return []
    return list(Draft(library, rules, catalog.root, ".", rows_only=True).catalog().instances)

"""What a command asks of a workload's files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from buildcfg.base.errors import enumerate_names, printable
from buildcfg.inputs.catalog import Catalog
from buildcfg.trace.readers.gathering import Gathering
from buildcfg.trace.readers.workload_files import read_workload
from buildcfg.trace.retyping import retype


class Advice(NamedTuple):
    notes: Sequence[str]
    warnings: Sequence[str]


@dataclass(frozen=True)
class Request:
    traces: Sequence[Path]
    models: Sequence[Path] = ()
    dtypes: Sequence[str] = ()  # to retype the calls to
    targets: Sequence[str] = ()
    only_chosen: bool = False

    @property
    def subject(self) -> str:
        return printable(enumerate_names((path.name for path in (*self.traces, *self.models)), 3))

    def read(self, catalog: Catalog) -> Gathering:
        found = read_workload(catalog, self.traces, self.models)
        retype(found, self.dtypes)
        return found

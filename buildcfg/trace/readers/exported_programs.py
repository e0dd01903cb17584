"""The calls of a file of torch.export.save."""

from __future__ import annotations

import json
import re
import sys
import zipfile
import zlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from buildcfg.base.errors import InputError, Place
from buildcfg.base.quantities import format_size
from buildcfg.base.version import loader_folder
from buildcfg.trace.readers.findings import read_findings
from buildcfg.trace.readers.gathering import Gathering

_GRAPH = re.compile(r"(?:.*/)?(?:models/[^/]+|serialized_exported_program)\.json")
_MOST_BYTES = 1 << 30  # of a graph, without its weights


def _graphs(path: Path, place: Place) -> list[bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _GRAPH.fullmatch(each.filename)]
            if sum(each.file_size for each in members) > _MOST_BYTES:
                limit = format_size(_MOST_BYTES)
                raise InputError(f"the graph is too large: the limit is {limit}", place)
            return [archive.read(each) for each in members]
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"the archive is damaged: {error}", place) from None


def read_exported(path: Path, found: Gathering) -> None:
    place = Place(str(path))
    if not (graphs := _graphs(path, place)):
        hint = "a checkpoint has only weights: use torch.export.save, or `buildcfg trace` a script"
        raise InputError("the archive holds no exported program", place, hint)
    if not find_spec("torch"):
        raise InputError("reading it needs PyTorch", place, "pip install torch")
    if not find_spec("ck_kernels"):
        sys.path.append(str(loader_folder()))
    exported = import_module("ck_kernels.torch.recording.exported")
    for graph in graphs:
        try:
            findings = exported.findings_in(json.loads(graph))
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
            hint = "export it with this version of PyTorch, or `buildcfg trace` a script"
            raise InputError(f"its graph cannot be read ({error!r})", place, hint) from None
        read_findings(findings, place, found)

"""The user's own ops, which a trace may name, and which a trimmed ck.toml must go on to know."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.inputs.catalog import Catalog, load_catalog
from buildcfg.inputs.config.merging import catalog_of, read_config_file
from buildcfg.outputs.emit.quoting import toml_string


def own_ops(out: Path) -> tuple[Catalog, list[str]]:
    """The catalog of the file that `out` replaces, or else of ./ck.toml; and lines for `out`."""
    file = None
    with suppress(InputError):  # a file that is no TOML may be the very one to replace
        file = read_config_file(out if out.is_file() else None)
    if file is None:
        return load_catalog(), []
    package = file.package()
    folders = [path for path, _ in file.op_folders()]
    listed = {
        "op_folders": folders,
        "speeds": [each.path for each in file.speeds()],
        "package.license_files": list(package.licence_files) if package else [],
    }
    lines = [
        f"{key} = [{', '.join(toml_string(os.path.relpath(p, out.parent)) for p in paths)}]"
        for key, paths in listed.items()
        if paths
    ]
    given = file.file.value.package.model_dump(exclude_none=True, exclude={"license_files"})
    lines += [f"package.{key} = {toml_string(value)}" for key, value in given.items()]
    return catalog_of(file.path) if folders else load_catalog(), lines

"""What op folders add to a catalog: ops to select, with their rows, tiles, groups and headers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from buildcfg.base.errors import Problems, enumerate_names, quote
from buildcfg.inputs.catalog.declarations import CatalogFile, InstanceRow, OpTable, Tile
from buildcfg.inputs.catalog.instances import Instance
from buildcfg.inputs.catalog.op_folders.copies import (
    by_form,
    by_name,
    check_free_names,
    check_replacement,
    set_apart,
)
from buildcfg.inputs.catalog.op_folders.declaration import Declaration, Signature
from buildcfg.inputs.catalog.op_folders.op_file import EpilogueTable
from buildcfg.inputs.catalog.op_folders.resolving import Folder, Resolver, filled, form_rows
from buildcfg.inputs.dtypes import DTYPES, OUTPUT_ONLY
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.inputs.reading.validation import Validated

# The kernel of a row that is another form's. It stays, so that each row keeps its place for errors.
SKIPPED = "-"


class FolderOps:
    def __init__(
        self,
        folders: Sequence[Folder],
        library: Path,
        settings: CatalogFile,
        epilogues: Mapping[str, EpilogueTable],
        signature: Callable[[str], Signature],
    ) -> None:
        problems = Problems()
        kinds = {name: (library / "kinds" / name, table) for name, table in settings.kinds.items()}

        def resolver_of(chosen: Iterable[Folder]) -> Resolver:
            dtypes = (*DTYPES, *OUTPUT_ONLY)
            return Resolver(list(chosen), kinds, epilogues, dtypes, signature, problems)

        own = by_name((folder for folder in folders if folder.own), problems)
        users = by_name((folder for folder in folders if not folder.own), problems)
        check_free_names(users.values(), own.values(), problems)
        self._folders = own | {name: set_apart(f, own.values()) for name, f in users.items()}
        resolver = resolver_of(self._folders.values())
        self._epilogues = epilogues
        declarations = resolver.declarations()
        self._declared = by_form(declarations, self._folders, problems)
        ours = resolver_of(own.values()).declarations() if own.keys() & users else []
        self.replaced = tuple(each for each in ours if each.name in users)
        for each in self.replaced:
            copy = next(other for other in declarations if other.name == each.name)
            check_replacement(each, copy, users[each.name], problems)
        self._patterns = {name: f.header for name, f in settings.families.items() if f.header}
        self._headers = {
            name: self._find_headers(folder, problems) for name, folder in self._folders.items()
        }
        problems.raise_any()
        self.hashed_files = resolver.hashed_files

    def _find_headers(self, folder: Folder, problems: Problems) -> dict[tuple[str, str], str]:
        """A family without a header has no instances: an op may be for GPUs or the CPU alone."""
        file = folder.file.value
        headers: dict[tuple[str, str], str] = {}
        names = sorted({Path(pattern).name for pattern in self._patterns.values()})
        has_own = any((folder.path / name).is_file() for name in names)
        for kernel in {row.kernel or file.kernel or file.op for row in file.instances}:
            home = folder if has_own else self._folders.get(kernel, folder)
            found = {
                (kernel, family): pattern.replace("{kernel}", home.include_name)
                for family, pattern in self._patterns.items()
                if (home.path / Path(pattern).name).is_file()
            }
            if not found:
                hint = (
                    f"write {enumerate_names(names, 3)} beside this file, or name another's kernel"
                )
                message = f"no header has the kernel {quote(kernel)}"
                problems.add(message, folder.file.place(("kernel",)), hint)
            headers |= found
        return headers

    def facts_of(self, form: str) -> tuple[Declaration | None, Mapping[tuple[str, str], str]]:
        declaration = self._declared.get(form)
        return declaration, self._headers[declaration.name] if declaration else {}

    def admits(self, instance: Instance) -> bool:
        declaration, headers = self.facts_of(instance.op)
        if declaration is None:
            return True
        epilogue = self._epilogues.get(str(dict(instance.variant).get("epilogue")))
        unfit = epilogue is not None and instance.inputs[0] in epilogue.not_for
        return (instance.kernel, instance.family) in headers and not unfit

    def tables(self) -> Iterator[tuple[str, OpTable, Validated[Any]]]:
        for form, declaration in self._declared.items():
            yield form, _op_table(declaration, form), self._folders[declaration.name].file

    def tile_sets(self) -> Iterator[tuple[str, Sequence[Tile], Validated[Any], str]]:
        for name, folder in self._folders.items():
            if folder.file.value.tiles:
                yield _own_tile_set(name), folder.file.value.tiles, folder.file, "tiles"

    def groups(self) -> Iterator[tuple[str, Sequence[str], Validated[Any], KeyPath]]:
        for form, declaration in self._declared.items():
            # An op with forms is selected by its own name too.
            for group in (*declaration.file.groups, *{declaration.name} - {*declaration.forms}):
                yield group, [form], self._folders[declaration.name].file, ("groups",)


def _own_tile_set(op: str) -> str:
    """No set of a tile file can have this name."""
    return f"the tiles of {op}"


def _op_table(declaration: Declaration, form: str) -> OpTable:
    file = declaration.file
    choices = {
        name: each.table.choices
        for name, each in declaration.parameters.items()
        if each.selects and not each.hidden
    }
    rows = [InstanceRow.model_construct(kernel=SKIPPED)] * len(file.instances)
    fixed: dict[str, int | str] = {}
    for fixed, index in ((v, i) for name, v, i in form_rows(file) if name == form):
        row = file.instances[index]
        axes = {n: listed for n, listed in choices.items() if n not in row.parameters} | row.axes
        update = {
            "kernel": row.kernel or file.kernel or file.op,
            "tiles": row.tiles or (_own_tile_set(file.op),),
            "parameters": row.parameters | fixed,
            "axes": {name: listed for name, listed in axes.items() if name not in fixed},
        }
        rows[index] = row.model_copy(update=update)
    return OpTable.model_construct(
        summary=filled(file.summary, fixed),
        elsewhere=tuple(filled(name, fixed) for name in file.elsewhere),
        needs=tuple(dict.fromkeys(step.op for step in file.steps)),
        instances=tuple(rows),
    )

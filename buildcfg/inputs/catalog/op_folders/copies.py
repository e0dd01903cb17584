"""Ops that would share a name: two of the user's, or a copy of one of the library's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from buildcfg.base.errors import Problems, quote
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from buildcfg.inputs.catalog.op_folders.resolving import HOST, Folder

_RENAME = "give it a name of its own"


def by_name(folders: Iterable[Folder], problems: Problems) -> dict[str, Folder]:
    found: dict[str, Folder] = {}
    for folder in folders:
        first = found.setdefault(folder.file.value.op, folder)
        if first is not folder:
            message = f"the op {first.file.value.op} is defined in {first.path} too"
            problems.add(message, folder.file.place(("op",)), _RENAME)
    return found


def check_free_names(users: Iterable[Folder], own: Iterable[Folder], problems: Problems) -> None:
    """Here, the fault is placed in the user's file, and not in each of the library's."""
    groups = {"all", "none", *(group for folder in own for group in folder.file.value.groups)}
    ops = {folder.file.value.op for folder in own}
    for folder in users:
        if (name := folder.file.value.op) in groups - ops:
            message = f"{quote(name)} is the name of a group of ops"
            problems.add(message, folder.file.place(("op",)), _RENAME)


def by_form(
    declarations: Iterable[Declaration], folders: Mapping[str, Folder], problems: Problems
) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for each in declarations:
        for form in each.forms:
            if (first := found.setdefault(form, each)) is not each:
                place = folders[each.name].file.place(("forms" if each.file.forms else "op",))
                problems.add(f"{form} is a name of the op {first.name}", place, _RENAME)
    return found


def set_apart(copy: Folder, library: Iterable[Folder]) -> Folder:
    """Where only `op` was renamed, the names of forms and of a kind follow it."""
    file = copy.file.value
    for other in library:
        theirs = other.file.value
        if theirs.op == file.op:
            continue
        if file.forms and file.forms == theirs.forms:
            forms = f"{file.op}_{file.forms}"
            groups = tuple(group for group in file.groups if group != theirs.op)
            file = file.model_copy(update={"forms": forms, "groups": groups})
        brings = all((folder.path / HOST).is_file() for folder in (copy, other))
        if brings and file.kind == (theirs.kind or theirs.op):
            file = file.model_copy(update={"kind": None})
    return replace(copy, file=replace(copy.file, value=file))


def check_replacement(
    ours: Declaration, theirs: Declaration, folder: Folder, problems: Problems
) -> None:
    """The runtime checks each call of that name against the library's declaration."""
    if theirs.abi == ours.abi and theirs.file.steps == ours.file.steps:
        return
    parts = {**ours.contract, "steps": ours.steps}
    others = {**theirs.contract, "steps": theirs.steps}
    key = next((key for key in parts if repr(parts[key]) != repr(others[key])), "steps")
    problems.add(
        f"the library has an op {ours.name}, and this one cannot take its place: "
        f"they differ in `{key}`",
        folder.file.place((key,) if key in theirs.file.model_fields_set else ("op",)),
        f"{_RENAME}, such as my_{ours.name}; or keep `{key}` as in {ours.folder}",
    )

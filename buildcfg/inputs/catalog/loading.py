"""Reads a catalog's files, and checks that they fit together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from buildcfg.base import formats, limits
from buildcfg.base.errors import InputError, Place, Problems, quote
from buildcfg.base.quantities import format_size
from buildcfg.base.version import source_root
from buildcfg.inputs.catalog.abi import hash_headers
from buildcfg.inputs.catalog.declarations import (
    CatalogFile,
    OpFile,
    OpTable,
    ReleaseFile,
    Tile,
    TileFile,
)
from buildcfg.inputs.catalog.expansion import Expander, LimitError, check_tile_set
from buildcfg.inputs.catalog.instances import Catalog, Family, Instance, Macro, Op, SourceCost
from buildcfg.inputs.catalog.op_folders.op_file import EpilogueFile, OpFolderFile
from buildcfg.inputs.catalog.op_folders.resolving import OP_FILE, Folder
from buildcfg.inputs.catalog.op_folders.selectable import SKIPPED, FolderOps
from buildcfg.inputs.catalog.releases import Release
from buildcfg.inputs.catalog.vocabulary import Vocabulary, find
from buildcfg.inputs.dtypes import DTYPES
from buildcfg.inputs.reading import check_format, read_document, validate
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.inputs.reading.validation import ModelType, Validated
from buildcfg.inputs.targets import parse_pattern
from buildcfg.inputs.targets.table import FAMILIES, TWINS

# An op's table, with its file and its path there.
_OpEntry = tuple[OpTable, Validated[Any], KeyPath]


def shipped_catalog_path() -> Path:
    return source_root() / "library" / "catalog.toml"


def catalog_file(path: Path) -> Path:
    return path / "catalog.toml" if path.is_dir() else path


class _Loader:
    def __init__(self, path: Path, user_folders: Sequence[Path]) -> None:
        self.path = path
        self.problems = Problems()
        self.files: list[Path] = []
        self.size = 0
        self.top = self.read(CatalogFile, path)
        self.settings = self.top.value
        self.dtypes = tuple(dict.fromkeys((*DTYPES, *self.settings.extra_dtypes)))
        self.folders = self.read_folders(user_folders)

    @contextmanager
    def at(self, file: Validated[Any], *path: str | int) -> Iterator[None]:
        """Keeps an error of the block. Its place is looked up only then, for that takes time."""
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                self.problems.add(problem.message, problem.place or file.place(path), problem.hint)
            if isinstance(error, LimitError):
                self.problems.raise_any()

    def read(self, model: type[ModelType], path: Path) -> Validated[ModelType]:
        document = read_document(path, limits.CATALOG_BYTES, self.problems)
        self.files.append(path)
        self.size += sum(map(len, document.lines))
        if self.size > limits.CATALOG_BYTES or len(self.files) > limits.CATALOG_FILES:
            raise LimitError(
                f"the catalog is too large: the limits are {limits.CATALOG_FILES:,} files "
                f"and {format_size(limits.CATALOG_BYTES)}",
                Place(str(self.path)),
            )
        check_format(document, formats.CATALOG)
        return validate(model, document, self.problems)

    def read_all(self, model: type[ModelType], key: str) -> list[Validated[ModelType]]:
        files = []
        for index, glob in enumerate(getattr(self.settings, key)):
            with self.at(self.top, key, index):
                try:
                    paths = sorted(islice(self.path.parent.glob(glob), limits.CATALOG_FILES + 1))
                except (NotImplementedError, ValueError, IndexError):  # absolute, or malformed
                    paths = []
                if not paths:
                    hint = "give a path or glob, relative to this file"
                    raise InputError(f"{quote(glob)} matches no file", hint=hint)
                files += [self.read(model, path) for path in paths]
        return files

    def read_folders(self, user_folders: Sequence[Path]) -> FolderOps:
        own = [
            file.parent
            for parent in self.settings.op_folders
            for file in sorted((self.path.parent / parent).glob(f"*/{OP_FILE}"))
        ]
        if user_folders and not own:
            hint = "they add to the ops of ck-kernels; remove `op_folders`, or the catalog"
            raise InputError("op_folders do not go with this catalog", Place(str(self.path)), hint)
        folders = [
            Folder(path, self.read(OpFolderFile, path / OP_FILE), index < len(own))
            for index, path in enumerate((*own, *user_folders))
        ]
        epilogues = {
            name: row
            for file in self.read_all(EpilogueFile, "epilogues")
            for name, row in file.value.epilogues.items()
        }
        self.problems.raise_any()
        signature = Expander(self.dtypes, {}, {}).signature
        found = FolderOps(folders, self.path.parent, self.settings, epilogues, signature)
        self.files += found.hashed_files
        return found

    def families(self) -> dict[str, Family]:
        families = {}
        with self.at(self.top, "targets"):
            families[""] = Family("", targets=tuple(map(parse_pattern, self.settings.targets)))
        for name, table in self.settings.families.items():
            families[name] = Family(name)
            with self.at(self.top, "families", name):
                if table.targets is None and name not in FAMILIES:
                    hint = 'add, for example, targets = ["gfx90a", "gfx11"] or ["amd"]'
                    raise InputError(f"nothing says where the family {name} runs", hint=hint)
                for twin in table.twin_of or ():
                    find(twin, self.settings.families, "family")
                for dtype in table.dtypes or ():
                    find(dtype, self.dtypes, "data type")
                twins = TWINS.get(name, ()) if table.targets is None else ()
                families[name] = Family(
                    name,
                    table.header or "",
                    table.template or "",
                    None if table.targets is None else tuple(map(parse_pattern, table.targets)),
                    table.dtypes,
                    twins if table.twin_of is None else table.twin_of,
                    tuple(table.facts.items()),
                )
        return families

    def tile_sets(self, ops: Mapping[str, _OpEntry]) -> dict[str, list[Tile]]:
        layouts = {
            layout for entry in ops.values() for row in entry[0].instances for layout in row.layout
        }
        known = {
            "family": [n for n, f in self.settings.families.items() if f.header and f.template],
            "dtype": list(self.dtypes),
            "layout": sorted(layouts),
            "op": list(ops),
            "twin_of": list(self.settings.families),
        }
        sets: dict[str, list[Tile]] = defaultdict(list)
        listed: list[tuple[str, Sequence[Tile], Validated[Any], str]] = [
            (name, tiles, file, name)
            for file in self.read_all(TileFile, "tiles")
            for name, tiles in (file.value.model_extra or {}).items()
        ]
        for name, tiles, file, table in (*listed, *self.folders.tile_sets()):
            sets[name] += tiles
            for index, tile in enumerate(tiles):
                for key, names in known.items():
                    for position, word in enumerate(getattr(tile, key) or ()):
                        with self.at(file, table, index, key, position):
                            find(word, names, "family" if key == "twin_of" else key)
        return sets

    def ops(self) -> dict[str, _OpEntry]:
        ops: dict[str, _OpEntry] = {
            name: (table, self.top, ("op", name)) for name, table in self.settings.op.items()
        }
        in_files: list[tuple[str, OpTable, Validated[Any]]] = [
            (file.value.op, file.value, file) for file in self.read_all(OpFile, "ops")
        ]
        for name, table, file in (*in_files, *self.folders.tables()):
            if name in ops:
                self.problems.add(f"the op {name} is defined twice", file.place(("op",)))
            ops[name] = (table, file, ())
        for name, (table, owner, path) in ops.items():
            with self.at(owner, *path, "needs"):
                if name in ("all", "none"):
                    raise InputError(f"{quote(name)} cannot be the name of an op")
                for part in table.needs:
                    find(part, ops, "op")
                    if table.instances or ops[part][0].needs:
                        raise InputError(
                            f"{name} cannot be composed of {part}",
                            hint="a composed op has no instances, and its parts are not composed",
                        )
        return dict(sorted(ops.items()))

    def groups(self, ops: Sequence[str]) -> dict[str, tuple[str, ...]]:
        groups: dict[str, tuple[str, ...]] = {}
        listed: list[tuple[str, Sequence[str], Validated[Any], KeyPath]] = [
            (name, members, self.top, ("groups", name))
            for name, members in self.settings.groups.items()
        ]
        for name, members, file, path in (*listed, *self.folders.groups()):
            with self.at(file, *path):
                if name in (*ops, "all", "none"):
                    raise InputError(f"the group {name} needs a name that no op has")
                found = {op for member in members for op in find(member, ops, "op")}
                groups[name] = tuple(sorted(found.union(groups.get(name, ()))))
        return dict(sorted(groups.items()))

    def instances(self, ops: Mapping[str, _OpEntry], expander: Expander) -> tuple[Instance, ...]:
        found: dict[str, Instance] = {}
        for name, (table, file, path) in ops.items():
            for index, row in enumerate(table.instances):
                with self.at(file, *path, "instances", index):
                    expanded = expander.expand(name, row) if row.kernel != SKIPPED else ()
                    for instance in filter(self.folders.admits, expanded):
                        if found.setdefault(instance.id, instance) is not instance:
                            raise InputError(
                                f"two instances have the id {quote(instance.id)}",
                                hint="give one of them an id"
                                if instance.source
                                else "tiles of one name and family need disjoint restrictions",
                            )
        if len({bool(instance.source) for instance in found.values()}) > 1:
            message = "a catalog holds either kernels or source files, not both"
            self.problems.add(message, Place(str(self.path)))
        for field in ("op", "layout", "family", "inputs"):
            names = ops if field == "op" else {getattr(i, field) for i in found.values()}
            if len(names) > limits.NAMES:
                message = (
                    f"the catalog has too many values of {field}: the limit is {limits.NAMES:,}"
                )
                self.problems.add(message, Place(str(self.path)))
        if len({pair for i in found.values() for pair in i.axes}) > limits.AXIS_VALUES:
            message = (
                f"the catalog has too many values of axes: the limit is {limits.AXIS_VALUES:,}"
            )
            self.problems.add(message, Place(str(self.path)))
        return tuple(found[name] for name in sorted(found))

    def releases(self) -> Iterator[Release]:
        for file in self.read_all(ReleaseFile, "released"):
            rows = tuple((row.calls, row.tiles) for row in file.value.ids)
            if sum(len(calls) * len(tiles) for calls, tiles in rows) > limits.INSTANCES:
                message = f"the release is too large: the limit is {limits.INSTANCES:,} instances"
                raise InputError(message, file.place(("ids",)))
            yield Release(rows)

    def abi(self) -> str:
        # A header that is missing fails the compile, and no command before that needs it.
        paths = [path for name in self.settings.abi if (path := self.path.parent / name).is_file()]
        self.files += paths
        return hash_headers(paths)

    def macros(self, catalog: Catalog) -> tuple[Macro, ...]:
        vocabulary = Vocabulary(catalog)
        macros = []
        for name, table in sorted(self.settings.macros.items()):
            conditions = table.model_dump(exclude_none=True)
            mask = catalog.everything
            for key, values in conditions.items():
                with self.at(self.top, "macros", name, key):
                    names = [n for word in values for n in vocabulary.look_up(key, word)[1]]
                    mask &= vocabulary.mask(key, names)
            macros.append(Macro(name, mask if conditions else None))
        return tuple(macros)

    def catalog(self) -> Catalog:
        settings, ops, families = self.settings, self.ops(), self.families()
        groups, tile_sets = self.groups(list(ops)), self.tile_sets(ops)
        for _, table, file in self.folders.tables():
            for index, row in enumerate(table.instances):
                for position, name in enumerate(row.tiles):
                    with self.at(file, "instances", index, "tiles", position):
                        check_tile_set(name, tile_sets)
        for index, dtype in enumerate(settings.kept_dtypes):
            with self.at(self.top, "kept_dtypes", index):
                find(dtype, self.dtypes, "data type")
        self.problems.raise_any()
        instances = self.instances(ops, Expander(self.dtypes, families, tile_sets))
        self.problems.raise_any()
        if not instances:
            raise InputError("the catalog has no instances", Place(str(self.path)))
        abi, cost, releases = self.abi(), settings.cost, tuple(self.releases())
        catalog = Catalog(
            name=settings.name or self.path.stem,
            path=self.path,
            files=tuple(path.resolve() for path in self.files),
            macro_prefix=settings.macro_prefix,
            abi=abi,
            dtypes=self.dtypes,
            ops={
                name: Op(name, op.summary, op.needs, op.elsewhere, *self.folders.facts_of(name))
                for name, (op, _, _) in ops.items()
            },
            groups=groups,
            families=families,
            instances=instances,
            external=bool(instances[0].source),
            root=self.path.parent / settings.root,
            releases=releases,
            guards=settings.guards,
            kept_dtypes=settings.kept_dtypes,
            states_guards=bool(settings.model_fields_set & {"guards", "macros"}),
            adding_functions=settings.functions.adds,
            failing_functions=settings.functions.fails,
            generated=settings.generated,
            replaced=self.folders.replaced,
            source_cost=SourceCost(cost.time, cost.size, cost.memory) if cost else None,
        )
        if settings.macros:
            catalog = replace(catalog, macros=self.macros(catalog))
        self.problems.raise_any()
        return catalog


def load_catalog(path: Path | None = None, user_folders: Sequence[Path] = ()) -> Catalog:
    """The catalog in the file or folder `path`, by default this library's own, and further ops."""
    return _Loader(catalog_file(path or shipped_catalog_path()), user_folders).catalog()

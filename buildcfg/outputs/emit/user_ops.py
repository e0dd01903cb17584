"""What a build needs for the op folders of a user, and for the kinds that ops bring."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.op_folders.declaration import Declaration, HostKind
from buildcfg.outputs.emit.quoting import NOTICE
from buildcfg.selection.plan import Pack, Plan

USER_HEADERS = "user"
_HEADER_SUFFIXES = (".h", ".hpp", ".inc")


def declarations_of(pack: Pack) -> list[Declaration]:
    return list(dict.fromkeys(filter(None, (pack.catalog.ops[op].declaration for op in pack.ops))))


def kinds_of(pack: Pack) -> list[HostKind]:
    """Those that the runtime lacks, so that the pack has a library for each."""
    kinds = (declaration.kind for declaration in declarations_of(pack))
    return list(dict.fromkeys(kind for kind in kinds if kind and not kind.in_runtime))


def kind_source(kind: HostKind) -> str:
    return f"kinds/{kind.name}.cpp"


def kind_file(kind: HostKind) -> str:
    return f"{kind.name}.kind.so"


def _files(declaration: Declaration, *suffixes: str) -> Iterator[Path]:
    paths = sorted(declaration.folder.resolve().glob("[!.#]*"))
    return (path for path in paths if path.suffix in suffixes and path.is_file())


def user_files(catalog: Catalog) -> dict[str, Path]:
    """The sources of a user's ops, by a name that does not depend on where they lie."""
    return {
        f"ops/{name}/{path.name}": path
        for name, declaration in catalog.declarations.items()
        if not declaration.own
        for path in _files(declaration, *_HEADER_SUFFIXES, ".py", ".toml")
    }


def user_op_files(plan: Plan) -> dict[str, str | bytes]:
    """By path in the generated tree."""
    # A link would do to reach a header, but the compiler's errors would then name the link.
    files: dict[str, str | bytes] = {
        f"{USER_HEADERS}/{name}": f'// {NOTICE}\n#include "{path}"\n'
        for name, path in user_files(plan.catalog).items()
        if path.suffix in _HEADER_SUFFIXES and path.name.isprintable()
    }
    for pack in plan.packs:
        files |= {kind_source(kind): _kind_library(kind) for kind in kinds_of(pack)}
        files |= {
            f"{pack.folder}/ops/{declaration.name}/{path.name}": path.read_bytes()
            for declaration in declarations_of(pack)
            if not declaration.own
            for path in _files(declaration, ".py")
        }
    return files


def _kind_library(kind: HostKind) -> str:
    return (
        f'// {NOTICE}\n#include "ck/host/kind.hpp"\n'
        f'#define CK_KIND_VARIABLE ck_kind_of_host_hpp\n#include "{kind.header}"\n\n'
        'extern "C" __attribute__((visibility("default"))) const ck::host::Kind ck_kind =\n'
        "    ck_kind_of_host_hpp;  // host.hpp must end with CK_KIND(...)\n"
    )

"""The commands that make one file of a pack. Every way to build runs these, in its folder."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from buildcfg.build.toolchain.gpu import compile_flags
from buildcfg.build.toolchain.host import EXACT_MATH, EXACT_MATH_LINK, HostCompiler
from buildcfg.build.toolchain.scripts import LAUNCHER, TOOLCHAIN, gpu_compiler
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.op_folders.declaration import HostKind
from buildcfg.outputs.emit.user_ops import USER_HEADERS, kind_file, kind_source, kinds_of
from buildcfg.selection.cost import unit_cost
from buildcfg.selection.plan import Pack, Unit

GENERATED = "generated"
INDEX_DRAFT = "index.in"  # in each pack, until its units exist
EXPORTS = f"{TOOLCHAIN}/unit.map"

Command = tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    """Paths are relative to the build folder, so that caches hit from any other."""

    id: str
    label: str  # what messages call it
    file: str
    inputs: tuple[str, ...]  # besides the headers, which the depfile lists
    depfile: str
    compile: Command
    finish: Command


def recipes(units: Iterable[Unit], packs: Iterable[Pack], host: HostCompiler) -> list[Recipe]:
    """Of `units`, the longest first, and then of the kinds that `packs` bring."""
    order = sorted(units, key=lambda unit: (-unit_cost(unit).seconds, unit.id))
    return [
        *(unit_recipe(unit, host) for unit in order),
        *(_kind_recipe(kind, pack, host) for pack in packs for kind in kinds_of(pack)),
    ]


def unit_recipe(unit: Unit, host: HostCompiler) -> Recipe:
    declaration = unit.catalog.ops[unit.op].declaration
    includes = _includes(unit.catalog, declaration is None or declaration.own)
    source, file = f"{GENERATED}/{unit.source}", f"{GENERATED}/{unit.file}"
    label = f"unit {unit.id}"
    if unit.target.platform == "cpu":
        return _on_host(unit.id, label, source, file, includes, host, unwinds=False)
    compiler, built = gpu_compiler(unit.target.platform), f"objects/{unit.id}.o"
    start = (LAUNCHER, compiler, *compile_flags(unit.target), *includes)
    is_amd = unit.target.platform == "amd"
    finish = (compiler, "--link", built, "-o", file) if is_amd else ("mv", built, file)
    return _recipe(unit.id, label, file, (source, compiler), start, finish)


def _kind_recipe(kind: HostKind, pack: Pack, host: HostCompiler) -> Recipe:
    name = f"{kind.name}.kind.{pack.target.file_name}"
    source, file = f"{GENERATED}/{kind_source(kind)}", f"{pack.folder}/{kind_file(kind)}"
    label, includes = f"the kind {kind.name}", _includes(pack.catalog, own=False)
    return _on_host(name, label, source, f"{GENERATED}/{file}", includes, host, unwinds=True)


def _includes(catalog: Catalog, own: bool) -> Command:
    """Users' headers come first, since an op of theirs may take the place of one of ours."""
    users = () if own and not catalog.replaced else (f"-I{GENERATED}/{USER_HEADERS}",)
    return (*users, "-Isource/include", "-Isource/library")


def _on_host(
    name: str,
    label: str,
    source: str,
    file: str,
    includes: Command,
    host: HostCompiler,
    *,
    unwinds: bool,
) -> Recipe:
    """`unwinds` says that the runtime's exceptions pass through this code."""
    # The user's flags win over these, and lose to those that follow them.
    flags = ("-O3", "-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables", *host.flags)
    start = (*host.launcher, *host.command, *includes, *flags, "-std=c++20", "-fPIC")
    start += ("-fvisibility=hidden", "-fvisibility-inlines-hidden", *EXACT_MATH, *host.exact_math)
    start += ("-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off")
    start += ("-fasynchronous-unwind-tables",) if unwinds else ()
    link = (*host.command, "-fPIC", *flags, *host.link_flags, *EXACT_MATH_LINK)
    link += (f"-Wl,--version-script={EXPORTS}",)
    if host.bare_linker:
        link = (*host.bare_linker, "--eh-frame-hdr", "-s", f"--version-script={EXPORTS}")
    finish = (*link, "-shared", "-o", file, f"objects/{name}.o")
    return _recipe(name, label, file, (source, *host.scripts), start, finish)


def _recipe(
    name: str, label: str, file: str, inputs: Command, start: Command, finish: Command
) -> Recipe:
    depfile = f"objects/{name}.d"
    rest = ("-MD", "-MF", depfile, "-MT", file, "-c", inputs[0], "-o", f"objects/{name}.o")
    return Recipe(name, label, file, inputs, depfile, (*start, *rest), finish)

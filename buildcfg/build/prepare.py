"""Fills a build folder with what its recipes and CMake read. Every door comes through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.files import write_file, write_tree
from buildcfg.base.version import VERSION, commit, source_root
from buildcfg.build.build_files import NINJA_FILE, cmake_list, cmake_recipes, ninja_recipes
from buildcfg.build.recipes import EXPORTS, GENERATED, INDEX_DRAFT, Recipe, recipes
from buildcfg.build.shipped_files import HOST_PROGRAMS, archived_files, own_files
from buildcfg.build.toolchain import host, scripts
from buildcfg.build.toolchain.gpu import GpuToolchain, compiler_setting, find_toolchain
from buildcfg.build.toolchain.jobs import probe_machine, requested_jobs
from buildcfg.build.toolchain.launcher import Launcher, find_launcher
from buildcfg.build.toolchain.scripts import TOOLCHAIN
from buildcfg.inputs.speeds import shipped_files
from buildcfg.inputs.targets.table import UNIT_EXTENSIONS
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.runtime_sources import runtime_sources
from buildcfg.outputs.emit.tree import generated_files
from buildcfg.outputs.emit.units import library_of
from buildcfg.outputs.emit.user_ops import kind_file, kinds_of, user_files, user_op_files
from buildcfg.outputs.lock import lock_path
from buildcfg.selection.cost import unit_cost
from buildcfg.selection.plan import Plan, Unit

# Where the sources lie that cmake/install.cmake chooses from.
_INSTALLED = ("include/ck/api/", "library/package/", "cmake/modules/")


@dataclass(frozen=True)
class Tools:
    gpu: GpuToolchain
    launcher: Launcher
    gpu_compiler: str = ""  # the one that was named, if any


def find_tools(plan: Plan, compiler: str = "", cache: str = "", distcc_hosts: str = "") -> Tools:
    plan.catalog.require_own()
    gpu = find_toolchain(plan.targets, compiler)
    return Tools(gpu, find_launcher(cache, distcc_hosts), compiler_setting(compiler))


def largest_job(units: Iterable[Unit]) -> float:
    return max((unit_cost(unit).memory for unit in units), default=0)


@dataclass(frozen=True)
class Prepared:
    generated: Mapping[str, str | bytes]
    recipes: Sequence[Recipe]


def prepare(
    folder: Path,
    plan: Plan,
    tools: Tools,
    units: Sequence[Unit],
    *,
    core: bool = True,
    manylinux: bool = False,
) -> Prepared:
    """Sets the folder up for CMake to compile `units`; with `core`, also all else of the plan."""
    listed = recipes(units, plan.packs if core else (), host.cmake_host(manylinux))
    prepared = Prepared(_fill(folder, plan, tools), listed)
    write_file(folder / TOOLCHAIN / "build.cmake", _build_lists(core))
    write_file(folder / TOOLCHAIN / "recipes.cmake", cmake_recipes(listed))
    return prepared


def prepare_alone(
    folder: Path,
    plan: Plan,
    tools: Tools,
    units: Sequence[Unit],
    *,
    kinds: bool = True,
    manylinux: bool = False,
) -> Prepared:
    """Sets it up so that each recipe runs by itself, as in the Ninja file that this writes."""
    packs = plan.packs if kinds else ()
    generated = _fill(folder, plan, tools)
    compiler = host.HostCompiler(())
    if any(map(kinds_of, packs)) or any(unit.target.platform == "cpu" for unit in units):
        compiler = host.find_host(folder, manylinux, tools.gpu_compiler)
    listed = recipes(units, packs, compiler)
    write_file(folder / NINJA_FILE, ninja_recipes(listed))
    return Prepared(generated, listed)


def _fill(folder: Path, plan: Plan, tools: Tools) -> dict[str, str | bytes]:
    """All that recipes read. Returns the generated tree."""
    files: dict[str, str | bytes] = {**generated_files(plan, commit()), **user_op_files(plan)}
    files |= runtime_sources(library_of(plan.catalog))
    for pack in plan.packs:
        unmeasured = dict.fromkeys((unit.id for unit in pack.units), (0, 0))
        files[f"{pack.folder}/{INDEX_DRAFT}"] = index(plan, pack, unmeasured)
    _remove_stale_outputs(folder, plan)
    write_tree(folder / GENERATED, files)
    scripts.write_gpu_compilers(folder / TOOLCHAIN, tools.gpu)
    scripts.write_launcher(folder / TOOLCHAIN, tools.launcher)
    write_file(folder / EXPORTS, "{ global: ck_*; local: *; };\n")
    (folder / "objects").mkdir(exist_ok=True)
    _link_sources(folder)
    return files


def _link_sources(folder: Path) -> None:
    """cmake/scripts/launch.sh says why."""
    links, programs = folder / "source", source_root()
    links.mkdir(exist_ok=True)
    if archived := archived_files():
        programs = links / "unpacked"
        write_tree(programs, {name: path.read_bytes() for name, path in archived.items()})
    targets = [source_root() / "include", source_root() / "library"]
    for target in [*targets, *(programs / name for name in HOST_PROGRAMS)]:
        link = links / target.name
        if link.resolve() != target.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(target.absolute())
            # Without its log Ninja rebuilds all: other sources may be older than the objects.
            (folder / ".ninja_log").unlink(missing_ok=True)


def write_inputs(folder: Path, plan: Plan) -> None:
    """For a CMake that resolves by itself: what makes it do so again, and its limit on jobs."""
    tool = Path(__file__).parents[1]
    git = source_root() / ".git"
    files = [*plan.catalog.files, *tool.rglob("*.py"), git / "HEAD", git / "logs/HEAD"]
    files += source_root().glob("cmake/scripts/*")
    # These may come to include a new header, which must then be installed too.
    files += [source_root() / "include/ck/kernels.hpp", *source_root().glob("include/ck/api/*.hpp")]
    if plan.config.path:
        files += [plan.config.path, lock_path(plan)]
    # A folder's date changes with the names in it, so a new op or header is seen too.
    files += [path for path in user_files(plan.catalog).values() if path.suffix == ".py"]
    files += [each.folder for each in plan.catalog.declarations.values() if not each.own]
    files += [
        *plan.config.op_folders,
        *shipped_files(),
        *(each.path for each in plan.config.speeds),
    ]
    limit = requested_jobs() or probe_machine().jobs_in_memory(largest_job(plan.units))
    paths = sorted(str(file.absolute()) for file in files if file.exists())
    text = cmake_list("CK_INPUT_FILES", paths) + cmake_list("CK_JOB_LIMIT", [str(limit)])
    write_file(folder / TOOLCHAIN / "inputs.cmake", text)


def _remove_stale_outputs(folder: Path, plan: Plan) -> None:
    """What an earlier selection built. Ninja would keep it, and the audit would refuse it."""
    generated = folder / GENERATED
    wanted = {unit.file for unit in plan.units} | {f"{p.folder}/index.txt" for p in plan.packs}
    wanted |= {f"{p.folder}/{kind_file(kind)}" for p in plan.packs for kind in kinds_of(p)}
    for ending in (*UNIT_EXTENSIONS, "index.txt"):
        for path in generated.glob(f"packs/*/*{ending}"):
            if path.relative_to(generated).as_posix() not in wanted:
                path.unlink()


def _build_lists(core: bool) -> str:
    lists = {
        "CK_VERSION": [VERSION],
        "CK_BUILD_CORE": ["ON" if core else "OFF"],
        "CK_OWN_FILES": [name for name in own_files() if name.startswith(_INSTALLED)],
        "CK_EXACT_MATH": host.EXACT_MATH,
        "CK_EXACT_MATH_GNU": host.EXACT_MATH_GNU,
        "CK_EXACT_MATH_LINK": host.EXACT_MATH_LINK,
        "CK_DROPPED_FLAGS": [host.DROPPED_FLAGS],
        "CK_DEBUG_FLAGS": [host.DEBUG_FLAGS],
    }
    return "".join(cmake_list(name, values) for name, values in lists.items())

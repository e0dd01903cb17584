"""Fills a build folder with what CMake reads. All three doors come through here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.base.files import write_file, write_tree
from buildcfg.base.version import VERSION, commit, source_root
from buildcfg.build.indexes import INDEX_DRAFT
from buildcfg.build.shipped_files import own_files
from buildcfg.build.toolchain import scripts
from buildcfg.build.toolchain.gpu import GpuToolchain, compile_flags, find_toolchain
from buildcfg.build.toolchain.jobs import probe_machine, requested_jobs
from buildcfg.build.toolchain.launcher import Launcher, find_launcher
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.quoting import cmake_string
from buildcfg.outputs.emit.runtime_sources import runtime_sources
from buildcfg.outputs.emit.tree import generated_files
from buildcfg.outputs.emit.units import library_of
from buildcfg.outputs.lock import lock_path
from buildcfg.selection.cost import unit_cost
from buildcfg.selection.plan import Plan, Unit

GENERATED = "generated"
TOOLCHAIN = "toolchain"
# Where the sources lie that cmake/install.cmake chooses from.
_INSTALLED = ("include/ck/api/", "library/package/", "cmake/modules/")


@dataclass(frozen=True)
class Tools:
    gpu: GpuToolchain
    launcher: Launcher


def find_tools(plan: Plan, compiler: str = "", cache: str = "", distcc_hosts: str = "") -> Tools:
    if plan.catalog.external:
        raise InputError(
            f"the catalog {plan.catalog.name} lists another project's sources, which buildcfg "
            "does not compile",
            hint="its own CMake builds them: see `buildcfg sources` and docs/other-libraries.md",
        )
    return Tools(find_toolchain(plan.targets, compiler), find_launcher(cache, distcc_hosts))


def largest_job(units: Iterable[Unit]) -> float:
    return max((unit_cost(unit).memory for unit in units), default=0)


def prepare(
    folder: Path, plan: Plan, tools: Tools, units: Sequence[Unit], *, core: bool = True
) -> dict[str, str]:
    """Sets the folder up to compile `units`, and returns the generated tree."""
    files = dict(generated_files(plan, commit()))
    files |= runtime_sources(library_of(plan.catalog))
    for pack in plan.packs:
        unmeasured = dict.fromkeys((unit.id for unit in pack.units), (0, 0))
        files[f"{pack.folder}/{INDEX_DRAFT}"] = index(plan, pack, unmeasured)
    _remove_stale_outputs(folder, plan)
    write_tree(folder / GENERATED, files)
    scripts.write_gpu_compilers(folder / TOOLCHAIN, tools.gpu)
    scripts.write_launcher(folder / TOOLCHAIN, tools.launcher)
    write_file(folder / TOOLCHAIN / "build.cmake", _build_lists(plan, units, core))
    return files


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
    limit = requested_jobs() or probe_machine().jobs_in_memory(largest_job(plan.units))
    paths = sorted(str(file.absolute()) for file in files if file.is_file())
    text = _set("CK_INPUT_FILES", paths) + _set("CK_JOB_LIMIT", [str(limit)])
    write_file(folder / TOOLCHAIN / "inputs.cmake", text)


def _remove_stale_outputs(folder: Path, plan: Plan) -> None:
    """What an earlier selection built. Ninja would keep it, and the audit would refuse it."""
    generated = folder / GENERATED
    wanted = {unit.file for unit in plan.units} | {f"{p.folder}/index.txt" for p in plan.packs}
    for pattern in ("*.hsaco", "*.cubin", "*.so", "index.txt"):
        for path in generated.glob(f"packs/*/{pattern}"):
            if path.relative_to(generated).as_posix() not in wanted:
                path.unlink()


def _build_lists(plan: Plan, units: Sequence[Unit], core: bool) -> str:
    order = sorted(units, key=lambda unit: (-unit_cost(unit).seconds, unit.id))
    lines = [
        _set("CK_VERSION", [VERSION]),
        _set("CK_BUILD_CORE", ["ON" if core else "OFF"]),
        _set("CK_OWN_FILES", (name for name in own_files() if name.startswith(_INSTALLED))),
        _set("CK_UNIT_ORDER", (unit.id for unit in order)),
        _set("CK_UNIT_ORDER_PACKS", (unit.target.identifier for unit in order)),
    ]
    for target in plan.targets:
        lines.append(_set(f"CK_PLATFORM_{target.identifier}", [target.platform]))
        if target.platform != "cpu":
            lines.append(_set(f"CK_FLAGS_{target.identifier}", compile_flags(target)))
    return "".join(lines)


def _set(name: str, values: Iterable[str]) -> str:
    items = "".join(f"\n  {cmake_string(value)}" for value in values)
    return f"set({name}{items})\n"

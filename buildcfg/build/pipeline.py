"""`buildcfg build` and `buildcfg merge`, step by step."""

import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildcfg.base.errors import BuildError, count
from buildcfg.base.version import commit
from buildcfg.build.folder import locked_folder
from buildcfg.build.indexes import seal_folder, seal_tree
from buildcfg.build.ownership import require_own_build_folder, require_own_stage
from buildcfg.build.parts import Origin, Part, join_parts, write_part
from buildcfg.build.prepare import GENERATED, Tools, largest_job, prepare
from buildcfg.build.publish import publish_stage, publish_wheels
from buildcfg.build.shards import Shard
from buildcfg.build.shipped_files import digest, note_left_out, source_files
from buildcfg.build.toolchain.jobs import default_jobs
from buildcfg.build.toolchain.programs import require_build_tool
from buildcfg.build.toolchain.scripts import MANYLINUX_GLIBC
from buildcfg.build.wheel.distributions import Packaging
from buildcfg.selection.budget import check_wheel_size
from buildcfg.selection.plan import Plan, Unit


@dataclass(frozen=True)
class BuildOptions:
    build_dir: Path
    dist_dir: Path
    stage: Path | None = None
    shard: Shard | None = None
    jobs: int | None = None
    split: bool = False
    release: bool = False
    manylinux: bool = False

    @property
    def packaging(self) -> Packaging:
        system = "manylinux_{}_{}".format(*MANYLINUX_GLIBC) if self.manylinux else "linux"
        return Packaging(f"{system}_{platform.machine()}", self.split, self.release)


def build(plan: Plan, tools: Tools, options: BuildOptions) -> list[Path]:
    """Returns the wheels, the shard's part, or the staged package."""
    for tool in ("cmake", "ninja"):
        require_build_tool(tool)
    require_own_build_folder(options.build_dir.resolve())
    if options.stage:
        require_own_stage(options.stage)
    # A folder that cannot be made should fail before the compiles, not after them.
    (options.stage or options.dist_dir).mkdir(parents=True, exist_ok=True)
    shard = options.shard
    sources = source_files()
    note_left_out()
    if shard is not None:
        first = shard.number == 1
        tree = _compile(plan, tools, options, shard.units(plan.units), core=first)
        part = _describe_part(plan, tools, options, shard, sources)
        return [write_part(options.dist_dir, part, tree | sources if first else tree)]
    tree = _compile(plan, tools, options, plan.units, core=True) | sources
    seal_tree(tree)
    if options.stage is not None:
        return [publish_stage(tree, options.stage)]
    return publish_wheels(
        tree, options.packaging, options.dist_dir, partial(check_wheel_size, plan)
    )


def merge(places: Sequence[Path], dist_dir: Path, split: bool, release: bool) -> list[Path]:
    part, tree = join_parts(places)
    seal_tree(tree)

    def check_size(size: int) -> None:
        if part.size_limit is not None and size > part.size_limit:
            raise BuildError(
                f"the wheels take {size} bytes, and [budget] wheel_size allows {part.size_limit}",
                hint="`buildcfg plan` shows what each op, data type and target costs",
            )

    packaging = Packaging(part.origin.platform_tag, split or part.split, release or part.release)
    return publish_wheels(tree, packaging, dist_dir, check_size)


def _compile(
    plan: Plan, tools: Tools, options: BuildOptions, units: Sequence[Unit], *, core: bool
) -> dict[str, bytes]:
    """The units; with `core`, also all else that a build makes. Paths are below site-packages."""
    jobs = options.jobs or default_jobs(tools.launcher, largest_job(units))
    with locked_folder(options.build_dir) as folder:
        generated = prepare(folder.path, plan, tools, units, core=core)
        folder.configure(options.manylinux)
        kernels = count(sum(len(unit.instances) for unit in units), "kernel")
        print(
            f"Building {kernels} in {count(len(units), 'unit')}, {jobs} at a time", file=sys.stderr
        )
        folder.compile(jobs, units)
        if options.shard is None:
            seal_folder(folder.path / GENERATED)  # so that the build folder can be audited too
        files = {unit.file: folder.read_unit(unit) for unit in units}
        if core:
            files |= folder.read_core()
            files |= {
                name: text.encode()
                for name, text in generated.items()
                if name.startswith(("packs/", "manifest.json"))
            }
    return {f"ck_kernels/{name}": data for name, data in files.items()}


def _describe_part(
    plan: Plan, tools: Tools, options: BuildOptions, shard: Shard, sources: Mapping[str, bytes]
) -> Part:
    programs = filter(None, (tools.gpu.clang, tools.gpu.ptxas))
    origin = Origin(
        selection=plan.digest,
        shard_count=shard.count,
        commit=commit(),
        sources=digest(sources),
        compilers=", ".join(program.version for program in programs),
        platform_tag=options.packaging.platform_tag,
    )
    return Part(
        number=shard.number,
        origin=origin,
        split=options.split,
        release=options.release,
        size_limit=plan.config.budget.wheel_size,
    )

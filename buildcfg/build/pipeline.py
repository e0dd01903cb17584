"""`buildcfg build` and `buildcfg merge`, step by step."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildcfg.base.errors import BuildError, count, printable
from buildcfg.base.version import commit
from buildcfg.build.build_files import NINJA_FILE
from buildcfg.build.folder import locked_folder
from buildcfg.build.indexes import seal_folder, seal_tree
from buildcfg.build.installed import core_warnings, replacement_warnings
from buildcfg.build.ownership import require_own_build_folder, require_own_stage
from buildcfg.build.parts import Origin, Part, join_parts, write_part
from buildcfg.build.prepare import Tools, largest_job, prepare, prepare_alone
from buildcfg.build.publish import publish_stage, publish_staged_packs, publish_wheels
from buildcfg.build.recipes import GENERATED
from buildcfg.build.shards import Shard
from buildcfg.build.shipped_files import digest, metadata_files, note_left_out, source_files
from buildcfg.build.toolchain.jobs import default_jobs
from buildcfg.build.toolchain.programs import require_build_tool
from buildcfg.build.toolchain.scripts import MANYLINUX_GLIBC
from buildcfg.build.wheel.distributions import Packaging, installed_files
from buildcfg.build.wheel.licences import licence_files
from buildcfg.outputs.emit.user_ops import user_files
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
    packs_only: bool = False
    runtime_only: bool = False

    def packaging(self, tools: Tools) -> Packaging:
        system = "manylinux_{}_{}".format(*MANYLINUX_GLIBC) if self.manylinux else "linux"
        tag = f"{system}_{platform.machine()}"
        forms = (self.split, self.release, self.packs_only, self.runtime_only)
        return Packaging(tag, *forms, tools.gpu.versions)


def build(plan: Plan, tools: Tools, options: BuildOptions) -> list[Path]:
    """Returns the wheels, the shard's part, or the staged package."""
    for tool in ("ninja",) if options.packs_only else ("cmake", "ninja"):
        require_build_tool(tool)
    require_own_build_folder(options.build_dir.resolve())
    if options.stage:
        require_own_stage(options.stage, options.packs_only)
    # A folder that cannot be made should fail before the compiles, not after them.
    (options.stage or options.dist_dir).mkdir(parents=True, exist_ok=True)
    _advise(plan, options)
    shard = options.shard
    sources = metadata_files() if options.packs_only else source_files()
    static_runtime = options.manylinux and not options.packs_only
    sources |= licence_files(plan.config.package, static_runtime=static_runtime)
    if shard is not None:
        first = shard.number == 1
        tree = _compile(plan, tools, options, shard.units(plan.units), first=first)
        part = _describe_part(plan, tools, options, shard)
        return [write_part(options.dist_dir, part, tree | sources if first else tree)]
    tree = _compile(plan, tools, options, plan.units, first=True) | sources
    seal_tree(tree)
    if options.stage is not None and options.packs_only:
        return [publish_staged_packs(tree, options.stage)]
    if options.stage is not None:
        files = installed_files(tree, runtime_only=options.runtime_only)
        return [publish_stage(files, options.stage)]
    return publish_wheels(
        tree, options.packaging(tools), options.dist_dir, partial(check_wheel_size, plan)
    )


def _advise(plan: Plan, options: BuildOptions) -> None:
    package = plan.config.package
    if not options.packs_only:
        note_left_out()
    elif not options.shard:
        warnings = list(core_warnings(plan))
        if not options.stage:
            warnings += replacement_warnings(plan, package.name if package else "")
        for text in warnings:
            print(f"warning: {printable(text)}", file=sys.stderr)


def merge(
    places: Sequence[Path], dist_dir: Path, split: bool, release: bool, runtime_only: bool = False
) -> list[Path]:
    part, tree = join_parts(places)
    seal_tree(tree)

    def check_size(size: int) -> None:
        if part.size_limit is not None and size > part.size_limit:
            raise BuildError(
                f"the wheels take {size} bytes, and [budget] wheel_size allows {part.size_limit}",
                hint="`buildcfg plan` shows what each op, data type and target costs",
            )

    packaging = Packaging(
        part.origin.platform_tag,
        split or part.split,
        release or part.release,
        part.origin.packs_only,
        runtime_only or part.runtime_only,
        tuple(filter(None, part.origin.compilers.split(", "))),
    )
    return publish_wheels(tree, packaging, dist_dir, check_size)


def _compile(
    plan: Plan, tools: Tools, options: BuildOptions, units: Sequence[Unit], *, first: bool
) -> dict[str, bytes]:
    """The units; if `first`, also all else that a build makes. Paths are below site-packages."""
    jobs = options.jobs or default_jobs(tools.launcher, largest_job(units))
    alone, manylinux = options.packs_only, options.manylinux
    with locked_folder(options.build_dir) as folder:
        if alone:
            made = prepare_alone(folder.path, plan, tools, units, kinds=first, manylinux=manylinux)
        else:
            made = prepare(folder.path, plan, tools, units, core=first, manylinux=manylinux)
            folder.configure(manylinux)
        kernels = count(sum(len(unit.instances) for unit in units), "kernel")
        print(
            f"Building {kernels} in {count(len(units), 'unit')}, {jobs} at a time", file=sys.stderr
        )
        folder.compile(jobs, made.recipes, NINJA_FILE if alone else "")
        if options.shard is None:
            seal_folder(folder.path / GENERATED)  # so that the build folder can be audited too
        names = [recipe.file.removeprefix(f"{GENERATED}/") for recipe in made.recipes]
        names += [n for n in made.generated if first and n.startswith(("packs/", "manifest.json"))]
        files = {name: folder.read_generated(name) for name in names}
        if first and not alone:
            files |= folder.read_core()
    return {f"ck_kernels/{name}": data for name, data in files.items()}


def _describe_part(plan: Plan, tools: Tools, options: BuildOptions, shard: Shard) -> Part:
    users = {name: path.read_bytes() for name, path in user_files(plan.catalog).items()}
    origin = Origin(
        selection=plan.digest,
        shard_count=shard.count,
        commit=commit(),
        sources=digest(source_files() | users),
        compilers=", ".join(tools.gpu.versions),
        platform_tag=options.packaging(tools).platform_tag,
        packs_only=options.packs_only,
    )
    return Part(
        number=shard.number,
        origin=origin,
        split=options.split,
        release=options.release,
        runtime_only=options.runtime_only,
        size_limit=plan.config.budget.wheel_size,
    )

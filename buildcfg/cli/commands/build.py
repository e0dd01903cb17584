"""Build the selection, audit it and write its wheels."""

import argparse
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.build.shards import Shard
from buildcfg.build.toolchain.jobs import requested_jobs
from buildcfg.build.toolchain.project import needing_build_extra
from buildcfg.cli.build_options import (
    add_compilation,
    add_packaging,
    resolve_for_build,
)
from buildcfg.cli.mending import add_mending, mend, reinstall
from buildcfg.cli.options import output_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_compilation(parser)
    add_packaging(parser)
    add_mending(parser)
    parser.add_argument(
        "--build-dir",
        type=output_folder,
        metavar="DIR",
        help="default: build/wheel, or for --packs-only build/packs",
    )
    parser.add_argument(
        "--packs-only",
        action="store_true",
        help="write pack wheels for the installed core, and compile no runtime",
    )
    parser.add_argument(
        "--manylinux", action="store_true", help="build host code for glibc 2.28 and later"
    )
    parser.add_argument("--shard", metavar="I/N", help="build part I of N, for `merge`")
    parser.add_argument(
        "--stage",
        type=output_folder,
        metavar="DIR",
        help="lay the files out in DIR, and write no wheel",
    )
    parser.add_argument(
        "-j",
        "--jobs",
        default="",
        metavar="N",
        help="compiles at once (MAX_JOBS, CMAKE_BUILD_PARALLEL_LEVEL; else by cores and memory)",
    )


def run(arguments: argparse.Namespace) -> int:
    with needing_build_extra():
        from buildcfg.build.pipeline import BuildOptions, build

    if arguments.stage and (arguments.split or arguments.shard):
        raise InputError(
            "--stage writes one whole tree, so it goes with neither --split nor --shard"
        )
    if arguments.runtime_only and arguments.packs_only:
        hint = "--split --runtime-only writes the small core and the packs"
        raise InputError("--packs-only writes no runtime, so --runtime-only has no use", hint=hint)
    mend(arguments)
    options = BuildOptions(
        build_dir=arguments.build_dir
        or Path("build", "packs" if arguments.packs_only else "wheel"),
        dist_dir=arguments.dist_dir,
        stage=arguments.stage,
        shard=None if arguments.shard is None else Shard.parse(arguments.shard),
        jobs=requested_jobs(arguments.jobs),
        split=arguments.split,
        release=arguments.release,
        manylinux=arguments.manylinux,
        packs_only=arguments.packs_only,
        runtime_only=arguments.runtime_only,
    )
    paths = build(*resolve_for_build(arguments), options)
    for path in paths:
        print(path.absolute(), flush=True)
    if arguments.mend and not (arguments.stage or arguments.shard):
        reinstall(paths, arguments)
    return 0

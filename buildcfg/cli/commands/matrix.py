"""Print CI jobs, one for each target or shard."""

import argparse
import os

from buildcfg.base.errors import InputError
from buildcfg.build.shards import MOST_SHARDS
from buildcfg.build.shipping.matrix import REQUIREMENTS, github_matrix, gitlab_pipeline, jobs_of
from buildcfg.cli.options import add_selection, load_config, print_notes, resolve_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--format", choices=["github", "gitlab"], default="github")
    parser.add_argument(
        "--shards", type=int, metavar="N", help="N jobs of like cost, in place of one per target"
    )


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments)
    shards = config.ci.shards if arguments.shards is None else arguments.shards
    if shards is not None and not 1 <= shards <= MOST_SHARDS:
        raise InputError(f"the number of shards is {shards}, but must be 1 to {MOST_SHARDS}")
    named = [*(arguments.gpu_targets or ()), os.environ.get("CK_GPU_TARGETS"), config.preset]
    if any(named) or not config.ci.presets:
        jobs = jobs_of(resolve_plan(arguments), shards)
    else:
        jobs = []
        for preset in dict.fromkeys(config.ci.presets):
            with_preset = argparse.Namespace(**vars(arguments) | {"preset": preset})
            jobs += jobs_of(resolve_plan(with_preset), shards, group=preset)
    if arguments.format == "github":
        print(github_matrix(jobs))
    else:
        print(pipeline := gitlab_pipeline(jobs))
        if str(REQUIREMENTS) in pipeline and not REQUIREMENTS.is_file():
            print_notes([f"the jobs install {REQUIREMENTS}, which `buildcfg ci` writes"])
    return 0

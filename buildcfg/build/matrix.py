"""CI jobs that together build a plan."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from buildcfg.build.shards import Shard
from buildcfg.inputs.targets import Target
from buildcfg.selection.flags import arguments
from buildcfg.selection.plan import Plan


@dataclass(frozen=True)
class Job:
    name: str  # legal as a job, artifact and file name
    gpu_targets: str
    args: str  # the flags of `buildcfg build`, quoted for a shell
    group: str  # the jobs of one group make one set of wheels


def jobs_of(plan: Plan, shards: int | None = None, group: str = "") -> list[Job]:
    """A job for each target or, if `shards` is given, for each shard."""
    group = re.sub(r"[^A-Za-z0-9_-]", "-", group)
    prefix = f"{group}-" if group else ""

    def job(name: str, targets: Sequence[Target], *more: str) -> Job:
        flags = [*_config_flags(plan), *arguments(plan, targets), *more]
        names = ",".join(target.name for target in targets)
        return Job(prefix + name, names, shlex.join(flags), group or "wheels")

    if shards is None:
        return [job(target.file_name, [target]) for target in plan.targets]
    return [
        job(f"shard-{number}-of-{shards}", plan.targets, "--shard", str(Shard(number, shards)))
        for number in range(1, shards + 1)
    ]


def _config_flags(plan: Plan) -> list[str]:
    """A job starts in the folder where the matrix was made, and finds its ck.toml by itself."""
    path = plan.config.path and os.path.relpath(plan.config.path)
    flags = ["--config", path] if path and path != "ck.toml" else []
    if plan.catalog.external:
        flags += ["--catalog", os.path.relpath(plan.catalog.path)]
    return flags


def github_matrix(jobs: Sequence[Job]) -> str:
    """One line, as $GITHUB_OUTPUT wants it."""
    return json.dumps({"include": [asdict(job) for job in jobs]})


def gitlab_pipeline(jobs: Sequence[Job]) -> str:
    """A child pipeline. Another project's catalog is built by that project's CMake."""
    lines = ["stages: [build, gather]"]
    if any("--catalog" in shlex.split(job.args) for job in jobs):
        for job in jobs:
            configure = shlex.join(
                ["cmake", "-S", ".", "-B", "build", f"-DBUILDCFG_ARGS={job.args}"]
            )
            lines += _gitlab_job(f"build-{job.name}", [configure, "cmake --build build"], "build/")
        return "\n".join(lines)
    lines += ["default:", "  image: python:3.12", "  before_script: [python -m pip install nox]"]
    for job in jobs:
        command = f"nox -s build -- --split --manylinux --dist-dir parts/{job.group} {job.args}"
        lines += _gitlab_job(f"build-{job.name}", [command], "parts/")
    return "\n".join([*lines, *_gitlab_job("gather", ["nox -s gather -- parts"], "dist/")])


def _gitlab_job(name: str, script: Sequence[str], artifacts: str) -> list[str]:
    """The name starts with the stage. Strings are written as JSON, which is YAML too."""
    return [
        "",
        f"{json.dumps(name)}:",
        f"  stage: {name.partition('-')[0]}",
        "  script:",
        *(f"    - {json.dumps(command)}" for command in script),
        "  artifacts:",
        f"    paths: [{artifacts}]",
    ]

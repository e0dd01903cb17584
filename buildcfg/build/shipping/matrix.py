"""CI jobs that together build a plan."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from buildcfg.base.version import source_root
from buildcfg.build.shards import Shard
from buildcfg.build.toolchain.project import pyproject
from buildcfg.inputs.targets import Target
from buildcfg.selection.flags import arguments
from buildcfg.selection.plan import Plan

DEFAULT_GROUP = "wheels"
REQUIREMENTS = Path(".ck-ci/requirements.txt")  # `buildcfg ci` writes it


@dataclass(frozen=True)
class Job:
    name: str  # legal as a job, artifact and file name
    gpu_targets: str
    args: str  # the flags of `buildcfg build`, quoted for a shell
    group: str  # the jobs of one group make one set of wheels
    wheels: str  # the flags that say which of those this job writes


def jobs_of(plan: Plan, shards: int | None = None, group: str = "") -> list[Job]:
    """A job for each target or, if `shards` is given, for each shard."""
    group = re.sub(r"[^A-Za-z0-9_-]", "-", group)
    prefix = f"{group}-" if group else ""

    with_core = "--split --runtime-only" if plan.config.ci.runtime_only else "--split"

    def job(name: str, targets: Sequence[Target], *more: str) -> Job:
        flags = [*_config_flags(plan), *arguments(plan, targets), *more]
        names = ",".join(target.name for target in targets)
        wheels = with_core if plan.targets[0] in targets else "--packs-only"
        return Job(prefix + name, names, shlex.join(flags), group or DEFAULT_GROUP, wheels)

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
    lines += ["default:", "  image: python:3.12", f"  before_script: [{json.dumps(_install())}]"]
    for job in jobs:
        script = [
            "apt-get update && apt-get install -y ccache",
            'export XDG_CACHE_HOME="$CI_PROJECT_DIR/.cache"',  # GitLab caches nothing outside
            f"python -m buildcfg build {job.wheels} --manylinux ${{CI_COMMIT_TAG:+--release}} "
            f"--dist-dir parts/{job.group} {job.args}",
        ]
        lines += _gitlab_job(f"build-{job.name}", script, "parts/")
        # No branch is in the key, so that the pipeline of a tag finds it.
        lines += ["  cache:", f"    key: kernels-{job.name}", "    paths: [.cache/]"]
    gather = ["python -m buildcfg gather parts --index site"]
    return "\n".join([*lines, *_gitlab_job("gather", gather, "dist/, site/")])


def _install() -> str:
    """In a checkout of ck-kernels, the tool is there and needs only its dependencies."""
    project = pyproject()["project"]
    tools = [*project["dependencies"], *project["optional-dependencies"]["build"]]
    wanted = tools if source_root() == Path.cwd().resolve() else ["-r", str(REQUIREMENTS)]
    return f"python -m pip install {shlex.join(wanted)}"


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

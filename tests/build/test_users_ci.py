"""The pipelines of `buildcfg ci`, with their steps run here as a runner would."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

from buildcfg import cli
from tests.build.checkout import TOOLS, run
from tests.build.environments import Environment

CONFIG = """
ops = ["softmax"]
dtypes = ["fp16"]
gpu_targets = ["cpu", "gfx11"]
package = { name = "acme", version = "1.2" }
ci.runtime_only = true
"""
GITHUB = ".github/workflows/kernels.yml"
# What `${{ }}` holds in the workflow, but for the fields of the matrix, on a tag.
ON_A_TAG = {"github.ref_type == 'tag' && '--release' || ''": "--release"}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    Path("ck.toml").write_text(CONFIG)
    return Path.cwd()


class Runner:
    """One environment serves all jobs. Without `manylinux`, it spares the minutes of that flag."""

    def __init__(self, folder, manylinux):
        self.manylinux = manylinux
        environment = Environment(folder)
        path = os.pathsep.join(map(str, [environment.root / "bin", TOOLS, os.environ["PATH"]]))
        self.variables = {"PATH": path, "PIP_NO_INDEX": 1, "PIP_NO_COMPILE": 0}
        self.installed = set()

    def step(self, script, **variables):
        if "apt-get" in script or script in self.installed:
            return
        if " pip install" in script:
            self.installed.add(script)
        script = script if self.manylinux else script.replace("--manylinux", "")
        run("bash", "-ec", script, env=self.variables | variables)

    def github(self):
        jobs, output = yaml.safe_load(Path(GITHUB).read_text())["jobs"], Path("output").absolute()

        def job(name, values):
            for step in (step for step in jobs[name]["steps"] if "run" in step):
                variables = {
                    key: re.sub(r"\$\{\{ (.*?) \}\}", lambda match: values[match[1]], text)
                    for key, text in step.get("env", {}).items()
                }
                self.step(step["run"], GITHUB_OUTPUT=output, **variables)

        job("plan", {})
        for row in json.loads(output.read_text().removeprefix("matrix="))["include"]:
            job("build", ON_A_TAG | {f"matrix.{key}": value for key, value in row.items()})
        job("index", {})

    def gitlab(self):
        parent = yaml.safe_load(Path(".gitlab-ci.yml").read_text())
        for line in parent["plan"]["script"]:
            self.step(line)
        child = yaml.safe_load(
            Path(parent["kernels"]["trigger"]["include"][0]["artifact"]).read_text()
        )
        for stage in child["stages"]:
            for job in (
                each for each in child.values() if "script" in each and each["stage"] == stage
            ):
                self.step(*child["default"]["before_script"])
                # The last line alone: the others would set up an empty compiler cache.
                self.step(job["script"][-1], CI_COMMIT_TAG="v1.2")


@pytest.mark.parametrize(
    ("form", "manylinux"),
    [
        ("github", False),
        pytest.param("gitlab", False, marks=pytest.mark.sweep),
        pytest.param("github", True, marks=pytest.mark.sweep),
    ],
)
@pytest.mark.usefixtures("wheel")  # which fills the compiler cache
def test_a_tag_ends_in_an_index_of_releases(repository, tmp_path, form, manylinux):
    assert cli.main(["ci", "--format", form]) == 0
    getattr(Runner(tmp_path / "venv", manylinux), form)()
    wheels = sorted(repository.glob("site/packages/*.whl"))
    assert [wheel.name.partition("-py3-none-manylinux")[0] for wheel in wheels] == [
        "acme_cpu-1.2",
        "acme_gfx11_generic-1.2",
        "ck_kernels-0.1.0",
    ]
    assert wheels[2].stat().st_size <= 450_000
    assert (repository / "site/simple/ck-packages.txt").read_text().split()[2:] == ["acme"]


@pytest.mark.system
def test_the_workflow_passes_actionlint(repository, program):
    assert cli.main(["ci", "--branch", 'a "b": #c', "--requirement", "ck-kernels[build]"]) == 0
    assert yaml.safe_load(Path(GITHUB).read_text())[True]["push"]["branches"] == ['a "b": #c']
    assert cli.main(["ci", "--force", "--requirement", "ck-kernels[build]"]) == 0
    run(program("actionlint"), GITHUB)


def test_an_edited_pipeline_stays_and_a_config_is_needed(repository, capsys):
    Path(".gitlab-ci.yml").write_text("mine")
    assert cli.main(["ci", "--format=gitlab"]) == 2
    assert "--force" in capsys.readouterr().err
    assert {path.name for path in repository.iterdir()} == {".gitlab-ci.yml", "ck.toml"}
    Path("ck.toml").unlink()
    assert cli.main(["ci"]) == 2


def test_gather_gives_each_preset_its_index_and_refuses_two_cores(split_wheels, wheel, repository):
    for group in ("small", "wheels"):
        shutil.copytree(split_wheels[0].parent, f"job/{group}")
    assert cli.main(["gather", "job", "--index", "site"]) == 0
    assert Path("site/simple/ck-kernels").is_dir() and Path("site/small/simple/ck-kernels").is_dir()
    shutil.copytree(wheel.parent, "other/small")
    assert cli.main(["gather", "job", "other"]) == 1

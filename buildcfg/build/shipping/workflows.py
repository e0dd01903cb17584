"""CI for a user's repository. Its jobs are planned in each run, so it follows ck.toml."""

import json
from pathlib import Path

from buildcfg.build.shipped_files import source_files
from buildcfg.build.shipping.matrix import REQUIREMENTS
from buildcfg.build.wheel.distributions import tool_wheel

PIPELINES = {"github": ".github/workflows/kernels.yml", "gitlab": ".gitlab-ci.yml"}


def pipeline(form: str, branch: str | None) -> str:
    text = Path(__file__).with_name(f"{form}.yml").read_text(encoding="utf-8")
    return text.replace('["main", "master"]', json.dumps([branch])) if branch else text


def tool_files(requirement: str | None) -> dict[str, str | bytes]:
    """What the jobs install, by its name beside the requirements. By default, this very tool."""
    files: dict[str, str | bytes] = {}
    if requirement is None:
        wheel = tool_wheel(source_files())
        files = {wheel.file_name: wheel.data, ".gitignore": "!*.whl\n"}  # many ignore wheels
        requirement = f"./{REQUIREMENTS.with_name(wheel.file_name)}[build]"
    return files | {REQUIREMENTS.name: f"{requirement}\n"}

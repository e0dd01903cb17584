"""pip and uv: the indexes that they are set to, and their command."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys

from ck_kernels._errors import PackError

_VARIABLES = (
    *("PIP_EXTRA_INDEX_URL", "PIP_INDEX_URL"),
    *("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"),
)


def configured_indexes() -> list[str]:
    """Never PyPI by default: a project of this name there would be a stranger's."""
    texts = [os.environ.get(name, "") for name in _VARIABLES]
    if importlib.util.find_spec("pip"):
        command = [sys.executable, "-m", "pip", "config", "list"]
        listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        texts += re.findall(r"(?m)^(?:global|install)\.(?:extra-)?index-url='(.*)'$", listing)
    urls = " ".join(texts).replace("\\n", " ").split()
    return list(dict.fromkeys(re.sub(r"^[\w-]+=", "", url) for url in urls))  # uv's have names


def install_command(installer: str | None) -> list[str]:
    """Without dependencies: a pack's only one is the core, which must stay as it is."""
    if installer != "uv" and importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--no-deps"]
    if installer != "pip" and (uv := shutil.which("uv")):
        return [uv, "pip", "install", "--no-deps", "--python", sys.executable]
    raise PackError(
        f"{installer or 'pip or uv'} is needed, and is not installed; "
        "--dry-run prints the packs, for another installer"
    )

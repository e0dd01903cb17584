"""The product's version, and where its sources are."""

from __future__ import annotations

import re
from pathlib import Path

VERSION = "0.1.0"
_TOOL = Path(__file__).resolve().parents[1]


def source_root() -> Path:
    """The folder with library/, include/ and the shipped ck.toml."""
    installed = _TOOL / "source"
    return installed if installed.is_dir() else _TOOL.parent


def loader_folder() -> Path:
    """The folder that holds ck_kernels. A wheel has that package once, beside the tool."""
    root = source_root()
    return root.parents[1] if root.parent == _TOOL else root / "library" / "python"


def commit(root: Path | None = None) -> str:
    """The commit of the sources, or "unknown". Never that of a repository around them."""
    import subprocess

    root = root or source_root()
    text = ""
    try:
        if (root / ".git").exists():
            command = ["git", f"--git-dir={root / '.git'}", "rev-parse", "--verify", "HEAD"]
            text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        else:
            text = (root / "COMMIT").read_text(encoding="ascii")
    except (OSError, UnicodeError):
        pass
    return text.strip() if re.fullmatch(r"[0-9a-f]{7,64}", text.strip()) else "unknown"

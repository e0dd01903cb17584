"""Finding programs and asking them about themselves."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from buildcfg.base.errors import BuildError, InputError
from buildcfg.build.toolchain.project import build_extra_hint


def find_program(name: str) -> Path | None:
    """A program on PATH, or at the path given. Links stay, since their name may pick a mode."""
    found = shutil.which(os.path.expanduser(name))  # noqa: PTH111 (Path would drop a leading ./)
    return Path(found).absolute() if found else None


def named_program(name: str, setting: str) -> Path:
    found = find_program(name)
    if found is None:
        raise InputError(
            f'{setting} names "{name}", which is not a program',
            hint=f"give a path or a name on PATH, or leave {setting} unset",
        )
    return found


def find_build_tool(name: str) -> Path | None:
    """cmake or ninja: that of this Python environment, activated or not, before the system's."""
    return find_program(str(Path(sysconfig.get_path("scripts")) / name)) or find_program(name)


def require_build_tool(name: str) -> Path:
    found = find_build_tool(name)
    if found is None:
        raise BuildError(f"{name} is missing: {build_extra_hint()}")
    return found


def output_of(*command: str | Path) -> str:
    """What a query prints on either stream; empty if it fails."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
    except OSError:
        return ""
    return result.stdout.strip() if result.returncode == 0 else ""

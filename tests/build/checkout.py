"""A private copy of the project, which a test may edit, commit to and build."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = ["buildcfg", "cmake", "include", "library"]
SOURCES += [".gitignore", "CMakeLists.txt", "LICENSE", "README.md", "ck.toml", "noxfile.py"]
SOURCES += ["pyproject.toml"]

# The cheapest selection that has real kernels.
SMALL = ("--ops", "softmax", "--dtypes", "fp16")
TARGETS = ("--gpu-targets", "cpu,gfx11,sm_80")
TOOLS = Path(sysconfig.get_path("scripts"))


def run(*command, cwd=None, env=None, status=0, **options):
    """Runs a command with this Python's tools on PATH, and checks its exit status."""
    environment = {
        k: v for k, v in os.environ.items() if k not in {"PYTHONPATH", "CK_KERNELS_ROOT"}
    }
    environment["PATH"] = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | {key: str(value) for key, value in (env or {}).items()},
        capture_output=True,
        text=True,
        **options,
    )
    assert result.returncode == status, (
        f"{command}\n{result.stdout[-3000:]}\n{result.stderr[-5000:]}"
    )
    return result


def buildcfg(*arguments, cwd=ROOT, **options):
    return run(sys.executable, "-m", "buildcfg", *arguments, cwd=cwd, **options)


@dataclass(frozen=True)
class Build:
    paths: list[Path]
    log: str

    @property
    def wheel(self):
        (path,) = self.paths
        return path

    @property
    def compiled(self):
        """The id of each unit and the name of each other source that Ninja compiled."""
        units = re.findall(r"\] Compiling unit (\S+)", self.log)
        objects = re.findall(r"\] Building CXX object \S*\.dir/(?:\S*/)?(\S+)\.o", self.log)
        return {*units, *objects}


class Checkout:
    def __init__(self, root, source=ROOT):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        for name in SOURCES:
            if (source / name).is_dir():
                litter = shutil.ignore_patterns("__pycache__")
                shutil.copytree(source / name, root / name, ignore=litter)
            else:
                shutil.copy2(source / name, root / name)

    def buildcfg(self, *arguments, **options):
        return buildcfg(*arguments, cwd=self.root, **options)

    def build(self, *arguments, **options):
        result = self.buildcfg("build", *arguments, **options)
        return Build([Path(line) for line in result.stdout.splitlines()], result.stderr)

    def commit(self):
        return commit(self.root)


def commit(folder):
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, "init", "-q")
    run(*git, "add", ".")
    run(*git, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Test")
    return run(*git, "rev-parse", "HEAD").stdout.strip()


def files_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def damage(path, data):
    """Keeps the file's date, as a crash or a bad disk does."""
    status = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path

"""Compilers that come as Python packages, fetched the first time a target needs them."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import BuildError
from buildcfg.base.files import cache_folder
from buildcfg.build.toolchain.programs import find_program
from buildcfg.build.toolchain.project import pinned_version


@dataclass(frozen=True)
class Package:
    name: str
    program: str  # below the folder that the package is installed in
    alternative: str  # what a machine without network can do instead

    @property
    def requirement(self) -> str:
        return f"{self.name}=={pinned_version(self.name)}"

    @property
    def cache_folder(self) -> Path:
        return cache_folder() / f"{self.name}-{pinned_version(self.name)}"

    def find(self) -> Path | None:
        """The program of exactly the pinned version, in this environment or fetched earlier."""
        record = f"{self.name.replace('-', '_')}-{pinned_version(self.name)}.dist-info"
        for folder in [*map(Path, sys.path), self.cache_folder]:
            if (folder / record).is_dir() and (folder / self.program).is_file():
                return (folder / self.program).absolute()
        return None

    def require(self) -> Path:
        return self.find() or self._fetch()

    def _fetch(self) -> Path:
        hint = f"run `pip install {self.requirement}`, or {self.alternative}"
        install = installer()
        if os.environ.get("CK_NO_DOWNLOAD"):
            raise BuildError(f"{self.name} is missing, and CK_NO_DOWNLOAD is set", hint=hint)
        if install is None:
            raise BuildError(f"{self.name} is missing, and so are pip and uv", hint=hint)
        folder = self.cache_folder
        print(f"note: fetching {self.requirement} into {folder}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetch-") as scratch:
            fetched = Path(scratch) / "package"
            command = [*install, "--quiet", "--no-deps", f"--target={fetched}", self.requirement]
            if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2).returncode != 0:
                raise BuildError(f"could not fetch {self.requirement}", hint=hint)
            # Another build may have fetched it meanwhile; a damaged copy makes way.
            if self.find() is None:
                if folder.exists():
                    folder.rename(Path(scratch) / "damaged")
                fetched.rename(folder)
        return folder / self.program


def installer() -> list[str] | None:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--no-compile"]
    uv = find_program("uv")
    return [str(uv), "pip", "install", f"--python={sys.executable}"] if uv else None


ZIG = Package("ziglang", "ziglang/zig", "name a clang with CK_GPU_COMPILER")
NVCC = Package("nvidia-cuda-nvcc", "nvidia/cu13/bin/ptxas", "name a ptxas with CK_PTXAS")

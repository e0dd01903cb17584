"""A build folder: its lock, and running CMake and Ninja in it."""

import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from buildcfg.base.errors import BuildError
from buildcfg.base.files import write_file
from buildcfg.base.version import source_root
from buildcfg.build.audit.contents import folder_contents
from buildcfg.build.damage import record_products, remove_damaged_products
from buildcfg.build.ownership import LOCK
from buildcfg.build.recipes import GENERATED, Recipe
from buildcfg.build.toolchain.programs import require_build_tool
from buildcfg.build.toolchain.scripts import TOOLCHAIN, write_manylinux_compiler

# CMake reads these only when it configures a folder for the first time.
HOST_VARIABLES = ("CXX", "CXXFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_TOOLCHAIN_FILE")
_STATUS = re.compile(r"\[\d+/\d+\] ")


@dataclass(frozen=True)
class BuildFolder:
    path: Path
    lock: IO[bytes]

    def configure(self, manylinux: bool) -> None:
        """Starts afresh if the compiler, its flags or the sources' place has changed.

        Otherwise Ninja runs CMake again by itself, when the generated lists change.
        """
        cmake = require_build_tool("cmake")
        command = [str(cmake), "--fresh", "-GNinja", f"-S{source_root()}", f"-B{self.path}"]
        command += [f"-DCMAKE_MAKE_PROGRAM={require_build_tool('ninja')}", "-DCK_WHEEL=ON"]
        command += ["-DCK_PREPARED=ON", "--log-level=WARNING"]
        if manylinux:
            compiler = write_manylinux_compiler(self.path / TOOLCHAIN)
            # Zig's linker has no --dependency-file.
            command += [f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_LINK_DEPENDS_USE_LINKER=OFF"]
        settings = json.dumps([command, [os.environ.get(name, "") for name in HOST_VARIABLES]])
        stamp = self.path / "CMakeFiles" / "buildcfg.json"
        if self._is_configured(stamp, settings):
            return
        stamp.unlink(missing_ok=True)
        # Without its log Ninja rebuilds everything: other sources may be older than the objects.
        (self.path / ".ninja_log").unlink(missing_ok=True)
        print(f"Configuring {self.path}", file=sys.stderr)
        self._run_cmake(command)
        write_file(stamp, settings)

    def _is_configured(self, stamp: Path, settings: str) -> bool:
        try:
            cache = (self.path / "CMakeCache.txt").read_bytes()
            ready = b"\nCK_PREPARED:" in cache and (self.path / "build.ninja").exists()
            return ready and stamp.read_text(encoding="utf-8") == settings
        except OSError:
            return False

    def compile(self, jobs: int, recipes: Sequence[Recipe], file: str = "") -> None:
        """`file` is Ninja's, in place of the one that CMake wrote."""
        ninja = [str(require_build_tool("ninja")), "-C", str(self.path)]
        ninja += ["-f", file] if file else []
        remove_damaged_products(self.path)
        # Ninja holds the lock as its input. So if this process is killed and Ninja lives on, the
        # next build still waits for it, while a cache's server does not inherit the lock.
        with subprocess.Popen(
            [*ninja, f"-j{jobs}"],
            stdin=self.lock,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"NINJA_STATUS": "[%f/%t] "},
            text=True,
            errors="replace",
        ) as process:
            assert process.stdout is not None
            failed = _relay(process.stdout)
        if process.returncode == 0:
            record_products(self.path)
            return
        if not failed or failed[0].startswith("build.ninja"):
            # A full disk or a kill may have damaged what CMake wrote.
            (self.path / "CMakeFiles" / "buildcfg.json").unlink(missing_ok=True)
            raise BuildError(f"the build in {self.path} stopped with the error above")
        output = failed[0]
        what = next((recipe.label for recipe in recipes if output.endswith(recipe.file)), output)
        repeat = shlex.join([*ninja, "-v", output])
        raise BuildError(f"{what} failed to compile", hint=f"repeat it with: {repeat}")

    def read_core(self) -> dict[str, bytes]:
        """What CMake installs, by path below ck_kernels/."""
        prefix = self.path / "CMakeFiles" / "core"
        shutil.rmtree(prefix, ignore_errors=True)
        cmake = require_build_tool("cmake")
        self._run_cmake([str(cmake), "--install", str(self.path), "--prefix", str(prefix)])
        contents = folder_contents(prefix)
        files = {name: contents.read(name) for name in contents.names}
        shutil.rmtree(prefix)  # an audit of the build folder would take it for an install
        return files

    def read_generated(self, name: str) -> bytes:
        return (self.path / GENERATED / name).read_bytes()

    def _run_cmake(self, command: list[str]) -> None:
        environment = {name: value for name, value in os.environ.items() if name != "DESTDIR"}
        result = subprocess.run(
            command, stdin=self.lock, capture_output=True, env=environment, errors="replace"
        )
        sys.stderr.write(result.stderr)
        if result.returncode != 0:
            raise BuildError("CMake stopped with the error above", hint=shlex.join(command))


@contextmanager
def locked_folder(path: Path) -> Iterator[BuildFolder]:
    """Waits until no other build uses the folder."""
    path = path.resolve()
    path.mkdir(parents=True, exist_ok=True)
    with (path / LOCK).open("a+b") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"note: waiting for another build in {path}", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield BuildFolder(path, lock)


def _relay(output: IO[str]) -> list[str]:
    """Shows Ninja's progress, on one line of a terminal, and returns the outputs that failed."""
    failed = []
    terminal = sys.stderr.isatty()
    erase = "\r\x1b[K" if terminal else ""
    for line in output:
        if failure := re.match(r"FAILED: (?:\[code=\d+\] )?(\S+)", line):
            failed.append(failure[1])
        if line.startswith(("ninja: Entering directory", "-- ")) or "globbed directories" in line:
            continue
        if terminal and _STATUS.match(line):
            line = line.rstrip()[: shutil.get_terminal_size().columns - 1]
        print(erase + line, end="", file=sys.stderr, flush=True)
    print(erase, end="", file=sys.stderr)
    return failed

"""Compiles the stand-in driver, and packs whose units it can run."""

import os
import shlex
import subprocess
import zlib
from pathlib import Path

from buildcfg.build.indexes import seal_index
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.tree import pack_files
from buildcfg.outputs.emit.units import unit_source

ROOT = Path(__file__).parents[2]
MODEL = Path(__file__).parent / "model"

# The models do the heavy arithmetic, so optimising the kernels costs more time than it saves.
KERNEL_FLAGS = ["-O0", "-fvisibility=hidden", "-fno-exceptions", "-fno-asynchronous-unwind-tables"]


def _compile(source, library, *flags):
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    common = ["-std=c++20", "-shared", "-fPIC", "-pipe", "-fno-strict-aliasing", "-Wno-psabi"]
    command = [*compiler, *common, source, "-o", library, *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, f"{source} does not compile:\n{result.stderr[:6000]}"
    return library


def build_driver(folder):
    flags = ["-O2", "-U_FORTIFY_SOURCE", f"-I{ROOT / 'library' / 'runtime'}", "-ldl"]
    return _compile(MODEL / "driver.cpp", folder / "libamdhip64.so", *flags)


def build_packs(plan, folder, driver, cpu_root, source=ROOT):
    """Writes the plan's packs below `folder`, as `buildcfg build` would but for their units.

    The generated sources of a pack go into one library, and each unit file holds its path.
    The kinds that ops bring are host code, so those of the CPU's pack serve.
    """
    for pack in plan.packs:
        home = folder / pack.target.file_name
        home.mkdir(parents=True)
        (home / "units.cpp").write_text("".join(map(unit_source, pack.units)))
        includes = [f"-I{source / name}" for name in ("include", "library")]
        flags = [*KERNEL_FLAGS, *includes, "-include", MODEL / "prelude.hpp", driver]
        image = os.fsencode(_compile(home / "units.cpp", home / "units.so", *flags)) + b"\0"
        for unit in pack.units:
            (home / unit.file_name).write_bytes(image)
        files = {unit.id: (len(image), zlib.crc32(image)) for unit in pack.units}
        kinds = {path.name: path.read_bytes() for path in cpu_root.glob("packs/cpu/*.kind.so")}
        for name, library in kinds.items():
            (home / name).write_bytes(library)
        sealed = seal_index(index(plan, pack, files), kinds.__getitem__)
        for name, text in {**pack_files(plan, pack), "index.txt": sealed}.items():
            (home / name).write_text(text)
    return folder

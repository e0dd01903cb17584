"""Installations of any selection, made from the full CPU build without compiling.

A unit of the full build has all the kernels that a trimmed one would. GPU packs get no units.
"""

import os
import shutil
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import buildcfg
from buildcfg.outputs.emit.index import index
from buildcfg.outputs.emit.tree import pack_files

SOURCE = Path(__file__).parents[2] / "library" / "python"


def install(site, cpu_root, *, split=False, **selection):
    """Returns the plan. `site` then holds ck_kernels/ and, if `split`, a package for each pack."""
    for folder in ("lib", "bin"):
        shutil.copytree(cpu_root / folder, site / "ck_kernels" / folder, dirs_exist_ok=True)
    plan = buildcfg.resolve(buildcfg.load(**selection, environ={}))
    for pack in plan.packs:
        folder = _announce(site, pack.target) if split else site / "ck_kernels" / pack.folder
        folder.mkdir(parents=True, exist_ok=True)
        sizes = {}
        for unit in pack.units:
            content = (cpu_root / unit.file).read_bytes() if pack.target.name == "cpu" else b"none"
            (folder / unit.file_name).write_bytes(content)
            sizes[unit.id] = len(content), zlib.crc32(content)
        files = {**pack_files(plan, pack), "index.txt": index(plan, pack, sizes)}
        for name, text in files.items():
            (folder / name).write_text(text)
    return plan


def _announce(site, target):
    """Puts a pack where only its entry point leads."""
    package, elsewhere = f"ck_kernels_pack_{target.identifier}", site / "elsewhere"
    metadata = elsewhere / f"{package}-0.1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text(f"[ck_kernels.packs]\npack = {package}\n")
    return elsewhere / package


def run(site, code, *arguments):
    """Runs code in a new process, with `np` and `ck` imported, and returns what it prints."""
    environment = {
        **os.environ,
        "CK_KERNELS_ROOT": str(site / "ck_kernels"),
        "PYTHONPATH": os.pathsep.join([str(SOURCE), str(site / "elsewhere")]),
    }
    program = f"import numpy as np\nimport ck_kernels as ck\n{textwrap.dedent(code)}"
    command = [sys.executable, "-c", program, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=site)
    assert result.returncode == 0, result.stderr
    return result.stdout

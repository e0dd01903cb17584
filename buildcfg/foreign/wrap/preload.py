"""Compiles hook.c for one session."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from buildcfg.base.errors import BuildError
from buildcfg.foreign.symbols.invocation import LAUNCHERS, SOURCE_SUFFIXES
from buildcfg.foreign.wrap.bypasses import ARCHIVERS
from buildcfg.foreign.wrap.ledger import AGE_SECONDS

_DRIVERS = ("*cc", "*++", "*cxx", "*clang", "icx", "icpx")
COMPILERS = (*_DRIVERS, *(f"{driver}-[0-9]*" for driver in _DRIVERS), *LAUNCHERS)
# The programs that compare the times of files.
_BUILDERS = ("make", "gmake", "ninja*", "samu", "python*")
_HERE = Path(__file__).parent


def _strings(texts: Iterable[str | Path]) -> str:
    spelled = ("".join(f"\\{byte:03o}" for byte in os.fsencode(text)) for text in texts)
    return ", ".join(f'"{text}"' for text in spelled)


def build_hook(folder: Path, socket: Path, compilers: Sequence[str]) -> Path:
    hook = folder / "hook.so"
    macros = {
        "HOOK": _strings([hook]),
        "SOCKET": _strings([socket]),
        "AGED_SECONDS": str(AGE_SECONDS // 2),
        "SHIM": _strings([sys.executable, "-I", "-S", _HERE / "shim.py", socket]),
        "COMPILERS": _strings([*COMPILERS, *ARCHIVERS, *(Path(name).name for name in compilers)]),
        "BUILDERS": _strings(_BUILDERS),
        "SOURCES": _strings(f"*{suffix}" for suffix in SOURCE_SUFFIXES),
    }
    lines = (f"#define {name} {value}\n" for name, value in macros.items())
    (folder / "session.h").write_text("".join(lines), encoding="ascii")
    # The system's come first: one at the front of PATH may be a build's cross compiler.
    names = ("cc", "gcc", "clang")
    paths = (shutil.which(name, path=path) for path in (os.defpath, None) for name in names)
    failure = "there is no cc, gcc or clang"
    for compiler in dict.fromkeys(filter(None, paths)):
        flags = ["-shared", "-fPIC", "-w", f"-I{folder}", str(_HERE / "hook.c"), "-ldl"]
        result = subprocess.run([compiler, *flags, "-o", hook], capture_output=True, text=True)
        if result.returncode == 0:  # the loader only complains of a library that it cannot load
            loaded = {"LD_PRELOAD": str(hook)}
            result = subprocess.run(
                ["/bin/sh", "-c", ":"], env=loaded, capture_output=True, text=True
            )
        if result.returncode == 0 and not result.stderr:
            return hook
        failure = result.stderr.strip()
    raise BuildError(
        f"compilers cannot be intercepted on this machine: {failure}",
        f"wrap needs glibc, a C compiler for this machine, and a TMPDIR ({folder.parent}) "
        "from which programs may run",
    )

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from buildcfg.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs buildcfg in this process, in an empty folder. Fails unless it ends with `status`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = main([*map(str, arguments)])
        out, err = capfd.readouterr()
        assert result == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def wrap(run, monkeypatch, tmp_path_factory):
    """Runs a line of shell under `buildcfg wrap`, and gives all that was printed."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    for name in ("MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "CMAKE_CXX_COMPILER_LAUNCHER", "CXX"):
        monkeypatch.delenv(name, raising=False)

    def wrap(flags, line, status=0):
        arguments = ["--catalog", "catalog.toml", *flags.split(), "--", "sh", "-c", line]
        result = run("wrap", *arguments, status=status)
        return result.out + result.err

    return wrap

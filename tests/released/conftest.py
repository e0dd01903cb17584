import shutil
from pathlib import Path

import pytest

from tests.config.conftest import cli

__all__ = ["cli"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Every test starts in a copy of files/, all of which release 0.1.0 wrote or shipped."""
    shutil.copytree(Path(__file__).with_name("files"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

"""The project's pyproject.toml, the one place for its metadata and pinned tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import tomli

from buildcfg.base.errors import BuildError
from buildcfg.base.version import source_root

_BUILD_MODULES = {"elftools", "msgpack", "packaging", "pyproject_metadata"}


@cache
def pyproject() -> dict[str, Any]:
    return tomli.loads((source_root() / "pyproject.toml").read_text(encoding="utf-8"))


def pinned_version(package: str) -> str:
    """The version of a package in the extra `gpu-compilers`."""
    pins: list[str] = pyproject()["project"]["optional-dependencies"]["gpu-compilers"]
    return dict(pin.split("==") for pin in pins)[package]


def build_extra_hint() -> str:
    """How to get the tools of the extra `build`."""
    tools = " ".join(
        f"'{name}'" for name in pyproject()["project"]["optional-dependencies"]["build"]
    )
    return f"install ck-kernels with its extra [build], or run: pip install {tools}"


@contextmanager
def needing_build_extra() -> Iterator[None]:
    """Around imports of modules that a wheel without the extra cannot load."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _BUILD_MODULES:
            raise
        raise BuildError(f"the build tools are missing: {build_extra_hint()}") from error

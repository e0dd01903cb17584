"""Decides which kernels a build holds.

>>> import buildcfg
>>> plan = buildcfg.resolve(buildcfg.load(dtypes="fp16", gpu_targets="gfx11"))
>>> plan.dtypes
('fp16',)
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from buildcfg.base.errors import BuildcfgError, BuildError, InputError
from buildcfg.base.version import VERSION

if TYPE_CHECKING:
    from buildcfg.inputs.config import Config, load
    from buildcfg.selection import resolve
    from buildcfg.selection.cost import Cost, estimate
    from buildcfg.selection.plan import Plan
    from buildcfg.verify.references import reference

__version__ = VERSION
__all__ = [
    "BuildError",
    "BuildcfgError",
    "Config",
    "Cost",
    "InputError",
    "Plan",
    "estimate",
    "load",
    "reference",
    "resolve",
]

# Loaded on first use, so that `buildcfg --help` does not wait for pydantic.
_HOMES = {
    "Config": "inputs.config",
    "load": "inputs.config",
    "Cost": "selection.cost",
    "estimate": "selection.cost",
    "Plan": "selection.plan",
    "reference": "verify.references",
    "resolve": "selection",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'buildcfg' has no attribute {name!r}")
        return getattr(import_module(f"buildcfg.{_HOMES[name]}"), name)

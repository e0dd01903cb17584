"""The installed library/ folder as a package, through which references share code."""

from buildcfg.base.version import source_root

__path__ = [str(source_root() / "library")]

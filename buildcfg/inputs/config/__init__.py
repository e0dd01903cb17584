"""What is wanted: ck.toml, its presets, the environment and flags, merged."""

from buildcfg.inputs.config.merging import load
from buildcfg.inputs.config.settings import Config, Rule, Setting

__all__ = ["Config", "Rule", "Setting", "load"]

"""What code is compiled for."""

from buildcfg.inputs.targets.names import ALIASES, parse_target, parse_targets, split_targets
from buildcfg.inputs.targets.native import native_targets
from buildcfg.inputs.targets.patterns import TargetPattern, parse_pattern
from buildcfg.inputs.targets.table import KNOWN_TARGETS, TARGETS, Target, every_target

__all__ = [
    "ALIASES",
    "KNOWN_TARGETS",
    "TARGETS",
    "Target",
    "TargetPattern",
    "every_target",
    "native_targets",
    "parse_pattern",
    "parse_target",
    "parse_targets",
    "split_targets",
]

"""The one function that decides. It reads no file and no environment."""

from __future__ import annotations

from buildcfg.base import limits
from buildcfg.base.errors import InputError, Problems
from buildcfg.inputs.config import Config
from buildcfg.selection.checks import check_outcome, check_rules, plan_notes, plan_warnings
from buildcfg.selection.deciding import Selector
from buildcfg.selection.plan import Plan

__all__ = ["resolve", "select"]


def select(config: Config, problems: Problems) -> Plan:
    """The decisions, whether or not they make a valid build."""
    if len(config.catalog.instances) * len(config.targets) > limits.PAIRS:
        raise InputError(
            f"too many instances times targets: the limit is {limits.PAIRS:,}",
            config.gpu_targets.origin.place,
            "plan for fewer targets at a time",
        )
    check_rules(config, problems)
    selector = Selector(config, problems)
    return Plan(config, tuple(selector.pack(target) for target in config.targets))


def resolve(config: Config) -> Plan:
    """The plan for `config`. Raises InputError if what was asked for cannot be built."""
    problems = Problems()
    plan = select(config, problems)
    problems.raise_any()
    notes = check_outcome(plan, problems)
    problems.raise_any()
    return Plan(
        config, plan.packs, (*config.notes, *notes, *plan_notes(plan)), tuple(plan_warnings(plan))
    )

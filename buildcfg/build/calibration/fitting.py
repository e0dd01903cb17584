"""Chooses which units to measure, and fits the model's factors to them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import exp, log, sqrt

from buildcfg.selection.cost import Cost, unit_cost
from buildcfg.selection.cost.figures import MEASURES, Triple, terms_of
from buildcfg.selection.plan import Unit

_SWEEPS = 200
# How hard a factor is pulled towards 1: one that few units bear on stays near its relatives'.
_STIFFNESS = 0.05


def _terms(unit: Unit) -> list[tuple[str, ...]]:
    return [of_kind + of_tile for of_kind, of_tile in terms_of(unit)]


def most_informative_first(units: Sequence[Unit]) -> Iterator[Unit]:
    """Each next unit brings the most seldom-seen traits for its cost."""
    waiting = {
        unit: (sorted({t for term in _terms(unit) for t in term}), sqrt(unit_cost(unit).seconds))
        for unit in units
    }
    seen: Counter[str] = Counter()

    def worth(unit: Unit) -> float:
        traits, price = waiting[unit]
        return sum(1 / (1 + seen[trait]) ** 1.5 for trait in traits) / price

    while waiting:
        best = max(waiting, key=worth)
        seen.update(waiting.pop(best)[0])
        yield best


def _fit_one(terms: Sequence[list[tuple[str, ...]]], seen: Sequence[float]) -> dict[str, float]:
    """Least squares on logarithms, one factor at a time."""
    # A term's first trait carries its magnitude. It starts from an even split of each unit.
    shares: dict[str, list[float]] = defaultdict(list)
    where: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for unit, unit_terms in enumerate(terms):
        for position, traits in enumerate(unit_terms):
            shares[traits[0]].append(log(seen[unit] / len(unit_terms)))
            for trait in traits:
                where[trait][unit].append(position)
    start = {trait: sum(logs) / len(logs) for trait, logs in shares.items()}
    values = [[exp(start[traits[0]]) for traits in unit_terms] for unit_terms in terms]
    moved = dict.fromkeys(sorted(where), 0.0)
    # The magnitudes settle first, or the finer factors would cover up for a wrong split.
    for free in [start] * _SWEEPS + [moved] * _SWEEPS:
        for trait in free:
            stiffness = _STIFFNESS / 100 if trait in start else _STIFFNESS
            slope, curvature = -stiffness * moved[trait], stiffness
            for unit, positions in where[trait].items():
                predicted = sum(values[unit])
                share = sum(values[unit][position] for position in positions) / predicted
                slope += share * log(seen[unit] / predicted)
                curvature += share * share
            step = max(-0.5, min(0.5, slope / curvature))
            moved[trait] += step
            for unit, positions in where[trait].items():
                for position in positions:
                    values[unit][position] *= exp(step)
    return {trait: exp(start.get(trait, 0.0) + change) for trait, change in moved.items()}


def fit(samples: Mapping[Unit, Cost]) -> dict[str, Triple]:
    terms = [_terms(unit) for unit in samples]
    seconds, size, memory = (
        _fit_one(terms, [getattr(cost, measure) for cost in samples.values()])
        for measure in MEASURES
    )
    return {trait: (seconds[trait], size[trait], memory[trait]) for trait in seconds}

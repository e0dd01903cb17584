"""Finds each tile's figures from measured times.

Dispatch only compares the tiles of one call. So a time counts for less the further it is behind the
best of its call, and most of an error that all tiles of a call share is forgiven.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Figures = dict[str, dict[str, int]]  # by tile, and by name

_FOCUS = 3  # a time of twice the best counts 2 ** -_FOCUS
_FORGIVEN = 0.9
_PULL = 0.05  # towards the other tiles, which settles the figures that few calls show
_ROUNDS, _SWEEPS = 12, 60


class Sample(NamedTuple):
    seconds: float
    work: Mapping[str, float]


Call = Mapping[str, Sample]  # by tile


def _least_squares(rows: Floats, wanted: Floats, start: Floats) -> Floats:
    """With no value below zero, by improving one after another."""
    gram, pull, values = rows.T @ rows, rows.T @ wanted, start.copy()
    for _ in range(_SWEEPS):
        for i in np.flatnonzero(gram.diagonal()):
            values[i] = max(values[i] + (pull[i] - gram[i] @ values) / gram[i, i], 0)
    return values


def fit(calls: Sequence[Call]) -> Figures:
    listed = [(at, tile, each) for at, call in enumerate(calls) for tile, each in call.items()]
    names, tiles = list(listed[0][2].work), sorted({tile for _, tile, _ in listed})
    call_of = np.array([at for at, _, _ in listed])
    tile_of = np.array([tiles.index(tile) for _, tile, _ in listed])
    seconds = np.array([each.seconds for *_, each in listed])
    best = np.array([min(each.seconds for each in call.values()) for call in calls])
    # An estimate over its time is these times the figures.
    shares = np.array([[each.work[name] for name in names] for *_, each in listed])
    shares /= 1e9 * seconds[:, None]
    weight = np.maximum(best[call_of] / seconds, 0.3) ** _FOCUS

    figures, wanted = np.zeros((len(tiles), len(names))), np.ones(len(listed))
    usual = _least_squares(shares * weight[:, None], weight, figures[0])
    scale = _PULL * np.sqrt((shares**2).sum(0) / np.maximum((shares > 0).sum(0), 1))
    for _ in range(_ROUNDS):
        for tile in range(len(tiles)):
            own = tile_of == tile
            rows = np.vstack([shares[own] * weight[own, None], np.diag(scale)])
            targets = np.concatenate([wanted[own] * weight[own], scale * usual])
            figures[tile] = _least_squares(rows, targets, figures[tile])
        ratio = (shares * figures[tile_of]).sum(1)
        shared = np.bincount(call_of, ratio * weight**2) / np.bincount(call_of, weight**2)
        wanted = (1 + _FORGIVEN * (shared - 1))[call_of]
    figures[:, names.index("start")] = figures[:, names.index("start")].clip(1)
    return {
        tile: {name: round(value) for name, value in zip(names, row, strict=True) if round(value)}
        for tile, row in zip(tiles, figures, strict=True)
    }


def regrets(figures: Figures, calls: Sequence[Call]) -> list[float]:
    """How much longer the figures' choice takes than the best, in each call that they cover."""
    found = []
    for call in (each for each in calls if each.keys() <= figures.keys()):
        estimates = {
            tile: sum(each.work[name] * value for name, value in figures[tile].items())
            for tile, each in call.items()
        }
        chosen = call[min(estimates, key=estimates.__getitem__)]
        found.append(chosen.seconds / min(each.seconds for each in call.values()) - 1)
    return found

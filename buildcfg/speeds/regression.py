"""Finds each tile's figures from measured times.

Dispatch only compares the tiles of one call. So a time counts for less the further it is behind the
best of its call, and most of an error that all tiles of a call share is forgiven.

A figure is a product of factors, one for each trait of the tile's name. So where few calls show a
figure, it stays close to those of the same tile in other kernels, and of that kernel's other tiles.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch

Figures = dict[str, dict[str, int]]  # by tile, and by name

_FOCUS = 3  # a time of twice the best counts 2 ** -_FOCUS
_FORGIVEN = 0.85
_PULL = 20  # of each factor towards one
_OUTLIER = 0.3  # past this, the logarithm of a miss is no longer squared
_STEPS = 600
_WIDEST = 20  # logarithm of a figure, so that no trial step overflows


class Sample(NamedTuple):
    seconds: float
    work: Mapping[str, float]


Call = Mapping[str, Sample]  # by tile


def _sizeless(name: str) -> str:
    return re.sub(r"\d+x\d+", "", name)


def _traits(tile: str) -> set[str]:
    words = tile.split("_")
    cuts = range(1, len(words))
    ends = {"_".join(part) for at in cuts for part in (words[:at], words[at:])}
    sizeless = _sizeless(tile)
    return {tile, sizeless, *words, *ends} | {
        re.sub(r"channels_[a-z]+_", "", each) for each in (tile, sizeless)
    }


def _design(tile: str) -> tuple[bool, str]:
    """Work that no tile of a design was seen to do needs no figure. Convolutions have their own."""
    return tile.startswith("conv_"), _sizeless(tile.rpartition("_")[2])


def _membership(tiles: Sequence[str]) -> torch.Tensor:
    """Tiles by traits."""
    traits = [_traits(tile) for tile in tiles]
    every = sorted(set().union(*traits))
    return torch.tensor([[float(trait in own) for trait in every] for own in traits])


def fit(calls: Sequence[Call]) -> Figures:
    listed = [(at, tile, each) for at, call in enumerate(calls) for tile, each in call.items()]
    names, tiles = list(listed[0][2].work), sorted({tile for _, tile, _ in listed})
    call_of = torch.tensor([at for at, _, _ in listed])
    tile_of = torch.tensor([tiles.index(tile) for _, tile, _ in listed])
    seconds = torch.tensor([each.seconds for *_, each in listed])
    best = torch.tensor([min(each.seconds for each in call.values()) for call in calls])
    # An estimate over its time is these times the figures.
    shares = torch.tensor([[each.work[name] for name in names] for *_, each in listed])
    shares = shares / (1e9 * seconds[:, None])
    weight = (best[call_of] / seconds).clamp(min=0.3) ** _FOCUS

    def of_calls(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(calls)).index_add(0, call_of, values)[call_of]

    # At first, each figure stands for a tenth of a usual time that has any of its amount.
    usual = -(10 * shares.where(shares > 0, torch.nan).nanmedian(0).values).log().nan_to_num()
    members = _membership(tiles)
    factors = torch.zeros(members.shape[1], len(names) + 1)  # the last is of all figures

    def figures() -> torch.Tensor:
        own = members @ factors
        return (usual + own[:, :-1] + own[:, -1:]).clamp(-_WIDEST, _WIDEST).exp()

    unknowns = [usual.requires_grad_(), factors.requires_grad_()]
    optimizer = torch.optim.LBFGS(
        unknowns, max_iter=_STEPS, history_size=20, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        """With the logarithm, the factors are pulled the less the more exact the times are."""
        miss = (shares * figures().index_select(0, tile_of)).sum(1).log()
        miss = miss - _FORGIVEN * of_calls(miss * weight) / of_calls(weight)
        errors = torch.nn.functional.huber_loss(miss, torch.zeros_like(miss), "none", _OUTLIER)
        total = (weight @ errors).log() + _PULL / weight.sum() * factors.square().sum()
        optimizer.zero_grad()
        total.backward()
        return total.detach()

    optimizer.step(loss)

    done = {(_design(tile), name) for _, tile, each in listed for name in names if each.work[name]}
    found: Figures = {}
    for tile, row in zip(tiles, figures().tolist(), strict=True):
        rounded = zip(names, (round(float(f"{value:.3g}")) for value in row), strict=True)
        found[tile] = {name: ns for name, ns in rounded if ns and (_design(tile), name) in done}
        found[tile].setdefault("start", 1)
    return found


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

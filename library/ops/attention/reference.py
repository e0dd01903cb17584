from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from buildcfg.verify import FLIPPED, PADDED, RAGGED, Array, Problem, Storage, Subject, roundings


def _shared(x: Array, q: Array) -> Array:
    """k or v, with a head for each of q's."""
    if min(x.ndim, q.ndim) < 3 or not 1 < x.shape[-3] < q.shape[-3]:
        return x
    return np.repeat(x, q.shape[-3] // x.shape[-3], -3)


def _scale(q: Array, scale: float | None) -> float:
    return max(q.shape[-1], 1) ** -0.5 if scale is None else scale


def _weights(q: Array, k: Array, mask: Array | None, is_causal: bool, scale: float | None) -> Array:
    scores = q @ _shared(k, q).swapaxes(-1, -2) * _scale(q, scale)
    if is_causal:
        mask = np.tri(*scores.shape[-2:], dtype=bool)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    highest = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - np.where(highest == -np.inf, 0, highest))
    totals = weights.sum(-1, keepdims=True)
    return np.asarray(weights / np.where(totals == 0, 1, totals))


def reference(
    q: Array, k: Array, v: Array, mask: Array | None, is_causal: bool, scale: float | None
) -> Array:
    return _weights(q, k, mask, is_causal, scale) @ _shared(v, q)


def inputs(q: Array, mask: Array | None) -> dict[str, Array]:
    """Scores differ enough for a wrong key to show. A mask hides half the keys, or a row's all."""
    sharp = {"q": q * 4}
    if mask is None:
        return sharp
    seen = mask > 0
    if mask.ndim > 1 and mask.shape[-2] > 2:
        seen[..., 1, :] = False
        seen[..., 2, : mask.shape[-1] * 2 // 3] = False
    return {**sharp, "mask": seen if mask.dtype == bool else np.where(seen, 4 * mask, -np.inf)}


def slack(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None,
    is_causal: bool,
    scale: float | None,
    unit: float,
) -> Array:
    """An error in a score is a relative one in its weight. Matrix units take rounded weights."""
    reach = abs(q).sum(-1, keepdims=True) * abs(k).max(initial=0) * abs(_scale(q, scale))
    count = roundings(k.shape[-2]) + roundings(q.shape[-1]) * (1 + reach) + unit / 2
    return np.asarray(count * reference(q, k, abs(v), mask, is_causal, scale))


def _problem(
    subject: Subject,
    batch: tuple[int, ...],
    heads: tuple[int, int],
    queries: int,
    keys: int,
    sizes: tuple[int, int],
    mask: tuple[str, int] = ("", 0),
    **options: Any,
) -> Problem:
    """`mask` is its data type, if not that of q, and the leading axes that it lacks."""
    kind = subject.facts["mask"]
    if kind == "array" and subject.vector > 1:  # such a tile reads aligned pairs, of 8 or 16 bits
        keys, mask = subject.fit(keys), (mask[0].removeprefix("fp32"), mask[1])
    shapes = {
        "q": (*batch, heads[0], queries, sizes[0]),
        "k": (*batch, heads[1], keys, sizes[0]),
        "v": (*batch, heads[1], keys, sizes[1]),
        "mask": (*batch, heads[0], queries, keys)[mask[1] :],
        "out": (*batch, heads[0], queries, sizes[1]),
    }
    return Problem(
        shapes=shapes,
        dtypes={"mask": mask[0]} if mask[0] else {},
        present={"mask": kind == "array"},
        parameters={"is_causal": kind == "causal", "scale": options.pop("scale", None)},
        **options,
    )


def problems(subject: Subject, small: bool) -> Iterator[Problem]:
    size, facts = subject.facts["head_dim"], subject.facts
    rows, keys = facts.get("tile_m", 64), facts.get("tile_n", 96)
    odd = subject.fit(size * 5 // 8 - 1), subject.fit(size // 4 + 3)
    copied = subject.vector > 1  # by an engine that takes no negative stride, for many queries
    worst = PADDED if copied else subject.worst_storage

    def sized(*sizes: Any, **options: Any) -> Problem:
        return _problem(subject, *sizes, **options)

    yield sized((), (1, 1), rows + 19, 2 * keys + 5, (size - 8, size), ("bool", 0), storage=PADDED)
    yield sized((2,), (4, 2), 5, keys + 3, odd, ("", 2), storage=worst, scale=0.25)
    # Few queries and many keys, which workgroups share out.
    yield sized((), (3, 1), 1, 9 * keys + 1, odd[::-1], ("fp32", 0), storage=subject.storage)
    if small:
        return
    yield sized((2,), (2, 2), 2 * rows, 2 * keys, (size, size), ("fp32", 1))
    yield sized((3,), (6, 2), 3 * rows + 1, 7 * keys + 9, (size, size - 16), ("", 3))
    yield sized((2,), (2, 1), 5 * rows - 3, keys - 1, (size, size), ("bool", 2))
    yield sized((2,), (8, 2), 2, 4100, (size, size), ("bool", 1))
    # More tiles than a GPU has compute units, so that a workgroup may take several.
    yield sized((3,), (24, 4), 2 * rows + 8, 2 * keys + 8, (size, 8), ("bool", 2))
    # Batch axes that cannot be merged.
    whole = sized((2, 3, 2), (2, 2), 9, 24, (size, size), ("", 1))
    yield replace(whole, shapes={**whole.shapes, "k": (3, 1, 1, 24, size)})
    if not copied:
        transposed = dict.fromkeys(("q", "k", "v", "mask", "out"), -2)
        yield sized((2,), (2, 1), 21, 70, odd, storage=RAGGED, fastest=transposed, scale=-0.5)
        yield sized((2,), (2, 2), 33, 70, (size, size), storage=FLIPPED, scale=0.0)
        yield sized((1,), (2, 2), 3, 0, (size, size))


def typical(subject: Subject, storage: Storage) -> Iterator[Problem]:
    size = subject.facts["head_dim"]
    for queries, keys in ((4096, 4096), (512, 512), (128, 1024), (1, 4096), (32, 32)):
        yield _problem(subject, (8,), (16, 16), queries, keys, (size, size), storage=storage)

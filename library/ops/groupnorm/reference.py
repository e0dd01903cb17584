import math
from collections.abc import Iterator

import numpy as np

from buildcfg.verify import DENSE, Array, Problem, Shape, Storage, Subject, roundings


def reference(x: Array, groups: int, gamma: Array | None, beta: Array | None, eps: float) -> Array:
    mean, variance = statistics(x, groups)
    return rescaled(x - mean, variance, gamma, beta, eps)


def statistics(x: Array, groups: int) -> tuple[Array, Array]:
    """The mean and the variance of each element's group."""
    rows = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    mean, variance = (
        np.broadcast_to(f(rows, -1, keepdims=True), rows.shape) for f in (np.mean, np.var)
    )
    return mean.reshape(x.shape), variance.reshape(x.shape)


def by_channel(values: Array, x: Array) -> Array:
    return values.reshape(-1, *[1] * (x.ndim - 2))


def rescaled(
    x: Array, variance: Array, gamma: Array | None, beta: Array | None, eps: float
) -> Array:
    out = x / np.sqrt(variance + eps) * (1 if gamma is None else by_channel(gamma, x))
    return out if beta is None else out + by_channel(beta, x)


def inputs(x: Array) -> dict[str, Array]:
    # Far from zero, and of another mean in every channel and along the positions.
    return {
        "x": x + 3 + np.sin(by_channel(np.arange(x.shape[1]), x)) + np.linspace(0, 1, x.shape[-1])
    }


def slack(
    x: Array, groups: int, gamma: Array | None, beta: Array | None, eps: float, terms: int
) -> Array:
    mean, variance = statistics(x, groups)
    gamma, beta = (None if each is None else abs(each) for each in (gamma, beta))
    return roundings(terms) * rescaled(abs(x) + abs(mean), variance, gamma, beta, eps)


def image(
    subject: Subject, shape: Shape, groups: int, storage: Storage, last: bool, variant: int = 0
) -> Problem:
    mixed = subject.element_bytes == 2 and variant != 1
    return Problem(
        dtypes=dict.fromkeys(subject.inputs[1 + variant // 2 :: 2] if mixed else (), "fp32"),
        shapes=dict.fromkeys(subject.inputs, shape[1:2]) | {"x": shape, "out": shape},
        stored={"x": storage, "out": storage},
        storage=subject.worst_storage,
        fastest={"x": 1, "out": 1} if last else {},
        parameters={"groups": groups},
        variant=variant,
        terms=math.prod(shape[1:]) // groups,
    )


def problems(subject: Subject, small: bool) -> Iterator[Problem]:
    fit, takes_all = subject.fit, not subject.facts["vector_bytes"]
    if subject.facts.get("straddles"):
        yield image(subject, (3, 24, 7, 7), 3, DENSE, False)
        yield image(subject, (2, 16, subject.vector + 1), 2, DENSE, False, 1)
        yield image(subject, (1, 16, 41, 43), 1, DENSE, False, 2)
        return
    if takes_all or not subject.facts["pixels"]:
        yield image(subject, (3, 6, fit(37)), 3, subject.worst_storage, False)
        yield image(subject, (1, 4, 9, fit(2 * subject.vector * 171)), 2, DENSE, False, 2)
    if takes_all or subject.facts["pixels"]:
        yield image(subject, (2, 120, 23), 12, subject.worst_storage, True)
        yield image(subject, (1, fit(24), 9, 401), 2, DENSE, True, 2)
    if takes_all:
        yield image(subject, (2, 6, 3, 2, 5), 2, subject.worst_storage, False, 1)
        yield image(subject, (2, 6, 4, 5), 1, subject.storage, True, 1)
    if small:
        return
    if takes_all or not subject.facts["pixels"]:
        yield image(subject, (67, 10, fit(2)), 10, DENSE, False, 1)
        yield image(subject, (2, 9, 5, fit(53)), 1, DENSE, False)
        yield image(subject, (1, 2, 300, fit(401)), 1, DENSE, False)
    if takes_all or subject.facts["pixels"]:
        yield image(subject, (19, 1096, 7), 1096, DENSE, True, 1)
        yield image(subject, (35, 520), 13, subject.storage, True)
        yield image(subject, (2, 256, 30, 11), 1, DENSE, True)


def typical(subject: Subject, storage: Storage) -> Iterator[Problem]:
    for last, channels, positions in np.ndindex(2, 3, 3):
        shape = (8, (64, 58, 57)[channels], (3136, 196, 49)[positions])
        yield image(subject, shape, 2 + shape[1] % 2, storage, bool(last))

"""The rows that instances are verified on. A tile with `items` holds threads * items vectors."""

import itertools
import math
from collections.abc import Iterator

from buildcfg.verify import DENSE, Problem, Shape, Storage, Subject


def _axis_parameters(subject: Subject) -> dict[str, str]:
    return {n: p.type for n, p in subject.parameters.items() if p.type in ("axis", "axes")}


def rows(
    subject: Subject,
    shape: Shape,
    storage: Storage = DENSE,
    *,
    axes: Shape = (-1,),
    variant: int = 0,
) -> Problem:
    """A first input of `shape`. `axes` count where the op has a parameter for them."""
    chosen = {n: axes if t == "axes" else axes[0] for n, t in _axis_parameters(subject).items()}
    named = (subject.operands[subject.inputs[0]].shape or [])[1:]
    along = {axis % len(shape) for axis in (axes if chosen else [-1] if named else [])}
    keeps = "keepdims" in subject.parameters and variant == 2
    reduced = tuple(1 if i in along else n for i, n in enumerate(shape) if keeps or i not in along)
    return Problem(
        {"...": shape[:-1], named[0]: shape[-1]} if named else {"...": shape},
        shapes={"out": reduced} if subject.operands["out"].shape is None else {},
        storage=storage,
        parameters={"keepdims": keeps, **chosen},
        variant=variant,
        terms=math.prod(shape[axis] for axis in along),
    )


def problems(subject: Subject, small: bool) -> Iterator[Problem]:
    fit, threads = subject.fit, subject.facts.get("threads", 256)
    if subject.facts.get("across"):
        yield rows(subject, (2, 37, fit(19)), subject.worst_storage, axes=(1,), variant=1)
        yield rows(subject, (threads * 3 if small else 9001, 2, fit(3)), axes=(0, 1), variant=2)
        yield rows(subject, (3, 2, 5, fit(140)), subject.storage, axes=(0, 2), variant=3)
        yield rows(subject, (3, 70, 2, 3, fit(1)), axes=(1, 3))
        return
    held = threads * subject.facts.get("items", 0) * subject.vector
    longest = held or (threads * 9 if small else 70_000)
    short = min(fit(37), longest)
    yield rows(subject, (2, 3, short), subject.worst_storage, variant=1)
    yield rows(subject, (2, fit(longest - subject.vector - 2)), subject.storage)
    axis_types = _axis_parameters(subject).values()
    if axis_types and subject.vector == 1 and not held:
        yield rows(subject, (2, 21, 3), axes=(1,), variant=2)
    if "axes" in axis_types and subject.operands["out"].shape is None:
        yield rows(subject, (45, 3, fit(7)), subject.storage, axes=(0, 2), variant=1)
        yield rows(subject, (2, 3, 4, 2, fit(7)), subject.storage, axes=(0, 2, 4))
    if subject.facts.get("two_passes") and not held:
        yield rows(subject, (2, fit(threads * 26) * min(subject.vector, 4)), variant=2)
    if subject.facts.get("odd_rows") and subject.vector > 1:
        yield rows(subject, (9, 8 * subject.vector + 1), variant=1)
        if not held:
            yield rows(subject, (3, 2051), variant=1)
        longer = held - 3 if held else threads * 13 * subject.vector + 5
        yield rows(subject, (2 if small else 9, longer))
    if small:
        return
    yield rows(subject, (1, longest), variant=1)
    yield rows(subject, (301, min(fit(203), longest)), variant=2)
    yield rows(subject, (1031, fit(2)), variant=3)


def typical(subject: Subject, storage: Storage) -> Iterator[Problem]:
    for count, power in itertools.product((4096, 1), range(1, 19)):
        yield rows(subject, (count, 2**power), storage)
    for shape in itertools.product((4096, 16, 64, 256, 1024, 1026, 16384, 2), repeat=2):
        yield rows(subject, shape, storage, axes=(0,))

"""The calls that a subject is verified on."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from buildcfg.verify.calls import Call
from buildcfg.verify.problem import DENSE, VARIANTS, Problem, Shape, Storage
from buildcfg.verify.references import call_by_name
from buildcfg.verify.subjects import Subject


def awkward_calls(subject: Subject, small: bool = False) -> list[Call]:
    """Its problems, and the first of them in every choice and variant that those lack."""
    source = subject.function("problems") or _by_declaration
    problems = list(call_by_name(source, {"subject": subject, "small": small}))
    calls = [Call(subject, problem) for problem in problems]
    seen = {call.features for call in calls}
    choosers = (p for p in subject.parameters.values() if p.type == "choice" and not p.selects)
    choices = max((len(each.choices) for each in choosers), default=0)
    variants = range(VARIANTS) if not small else [0] if choices else []
    for first, choice, variant in itertools.product(problems[:1], range(choices or 1), variants):
        call = Call(subject, replace(first, choice=choice, variant=variant))
        if call.features not in seen:
            seen.add(call.features)
            calls.append(call)
    return calls


def sized(subject: Subject, leading: Shape, lengths: Shape, storage: Storage = DENSE) -> Problem:
    """The named axes take `lengths` in turn, unless the instance has an axis of their name."""
    names = _named_axes(subject)
    sizes = zip(names, itertools.cycle(map(subject.fit, lengths)))
    return Problem(
        {
            "...": leading if names else (*leading, subject.fit(lengths[0])),
            **{name: subject.facts.get(name, length) for name, length in sizes},
        },
        storage=storage,
        may_be_refused=True,
    )


def _named_axes(subject: Subject) -> list[str]:
    axes = (axis for each in subject.operands.values() for axis in each.shape or ())
    return [axis for axis in dict.fromkeys(axes) if axis != "..."]


def _by_declaration(subject: Subject, small: bool) -> Iterator[Problem]:
    """For a kind whose rules only its host code knows."""
    yield sized(subject, (2, 2), (32,))
    yield replace(sized(subject, (2, 3), (37, 13, 21), subject.worst_storage), variant=1)
    if small:
        return
    yield sized(subject, (3,), (131, 67, 5))
    yield replace(sized(subject, (2,), (19, 70, 35), subject.storage), variant=2)
    yield sized(subject, (1,), (1,))
    count = len(_named_axes(subject)) or 1
    for long in range(count):
        yield sized(subject, (2,), tuple(1031 if axis == long else 8 for axis in range(count)))

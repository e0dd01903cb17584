"""Holds a plan to a lock: what the library has gained since is told from a wider selection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.masks import Mask, mask_of, positions_of, union
from buildcfg.inputs.catalog.vocabulary import Vocabulary
from buildcfg.inputs.config import Config
from buildcfg.selection.plan import Composition, Pack, Plan, Reason

_NOT_LOCKED = Reason("lock", "it is newer than the lock file")
_LOCKED = Reason("locked", "the lock file lists it")


@dataclass(frozen=True)
class Lock:
    ids: Mapping[str, frozenset[str]]  # by target
    # By target, what the selection that was locked gives in today's catalog. None: not recorded.
    selected: Mapping[str, Mask] | None


@dataclass(frozen=True)
class Verdict:
    """On one target's pack."""

    pack: Pack  # as the lock allows it
    beyond: Mask  # asked for now, and not when the lock was written
    newer: Mask  # left out
    stand_ins: Mask  # newer, and built because retired instances leave their calls unserved


def _wishes(config: Config) -> Iterator[Mask]:
    """The instances behind each word of the lists, and behind each include."""
    vocabulary = Vocabulary(config.catalog)
    lists = {"op": config.ops, "layout": config.layouts, "family": config.families, **config.axes}
    for key, setting in {"dtype": config.dtypes, **lists}.items():
        for word in setting.spelling:
            yield vocabulary.mask(key, vocabulary.look_up(key, word)[1])
    yield from (rule.instances for rule in config.include)


def _after_first_release(config: Config) -> Mask:
    """What is newer than a lock that records no selection, as only the first release's do.

    A word that stands for nothing but newer instances cannot have been in that selection.
    """
    catalog = config.catalog
    if not catalog.releases:
        return 0
    newer = catalog.everything & ~catalog.mask_of_ids(catalog.releases[0].calls)
    known = ~newer | union(_bereft_calls(catalog, catalog.retired))
    return newer & ~union(mask for mask in _wishes(config) if not mask & known)


def _bereft_calls(catalog: Catalog, ids: Iterable[str]) -> list[Mask]:
    """The instances of each call that has lost one of `ids`, with no successor."""
    calls = {catalog.retired[name] for name in ids if name in catalog.retired}
    return [catalog.by_call.get(call, 0) for call in calls]


def _stand_ins(catalog: Catalog, call: Mask, kept: Mask, newer: Mask) -> Mask:
    general = mask_of(at for at in positions_of(call) if catalog.instances[at].takes_any_shape)
    needed = general & (kept | newer) or call
    return 0 if needed & kept else needed & newer


def _composition(composition: Composition, catalog: Catalog, built: Mask) -> Composition:
    typed = built & catalog.only_dtype(composition.dtype)
    if not composition.built or all(catalog.by_op[part] & typed for part in composition.needs):
        return composition
    return replace(composition, reasons=(_NOT_LOCKED,))


def _judge(pack: Pack, ids: frozenset[str], explained: Mask, bereft: list[Mask]) -> Verdict:
    catalog = pack.catalog
    listed = catalog.mask_of_ids(ids)
    extra = pack.built & ~listed
    # A newer tile may have made a twin of one that is listed.
    only_twins = union(mask for reason, mask in pack.grounds if reason.cause == "twin")
    only_twins &= ~union(mask for reason, mask in pack.grounds if reason.cause != "twin")
    kept = listed & (pack.built | only_twins)
    stand_ins = union(_stand_ins(catalog, call, kept, extra & explained) for call in bereft)
    built = kept | stand_ins
    changed = built ^ pack.built
    grounds = [(reason, mask & ~changed) for reason, mask in pack.grounds]
    grounds += [(_NOT_LOCKED, changed & ~built), (_LOCKED, changed & built)]
    allowed = replace(
        pack,
        built=built,
        grounds=tuple(ground for ground in grounds if ground[1]),
        compositions=tuple(_composition(c, catalog, built) for c in pack.compositions),
    )
    return Verdict(allowed, extra & ~explained, extra & explained & ~stand_ins, stand_ins)


def judge(plan: Plan, lock: Lock) -> Iterator[Verdict]:
    catalog = plan.catalog
    unreleased = _after_first_release(plan.config) if lock.selected is None else 0
    twins = mask_of(
        at
        for at, i in enumerate(catalog.instances)
        if catalog.families[i.family].twins_of(i.twin_of)
    )
    for pack in plan.packs:
        ids = lock.ids.get(pack.target.name, frozenset())
        bereft = _bereft_calls(catalog, ids)
        if lock.selected is not None:
            explained = lock.selected.get(pack.target.name, 0)
        else:  # also the twins that a retired tile had kept out
            explained = unreleased | (union(bereft) & twins) if ids else 0
        yield _judge(pack, ids, explained, bereft)

"""Collects a reader's calls as the catalog can serve them, and all that it cannot."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from buildcfg.base.errors import count, enumerate_names
from buildcfg.inputs.catalog import Catalog
from buildcfg.trace.demands import Call, Demand, kinds_of_op

NO_SUCH_OP = "no op of the library does that"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def completed(catalog: Catalog, wish: Demand) -> list[Demand]:
    """The catalog's demands for a wish, whose output may be empty and layouts too many or none."""
    kinds = [kind for kind in kinds_of_op(catalog, wish.op) if kind.inputs == wish.inputs]
    offered = {kind.output for kind in kinds}
    outputs = [wish.output] if wish.output else sorted(offered & {*wish.inputs[:1]} or offered)
    layouts = tuple(dict.fromkeys(kind.layout for kind in kinds))
    if any(wish.layouts):
        # An op without instances for a transposed first operand takes one at any stride.
        near = (re.sub("^km_", "mk_", name) for name in wish.layouts)
        wanted = [name for name in wish.layouts if name in layouts] or near
        layouts = tuple(dict.fromkeys(name for name in wanted if name in layouts))
    # As in the runtime's records, an axis with one value is spelt out, and that of a form is not.
    values = {pair for kind in kinds for pair in kind.variant if isinstance(pair[1], str)}
    names = Counter(name for name, _ in values)
    axes = {name: str(value) for name, value in values if names[name] == 1} | dict(wish.axes)
    base = replace(wish, layouts=layouts, axes=tuple(sorted(axes.items())))
    return [each for output in outputs if (each := replace(base, output=output)).kinds(catalog)]


class Gathering:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.calls: list[Call] = []
        self._left: dict[str, Counter[str]] = {}  # by the reason
        self._remarks: dict[str, None] = {}

    def add(self, call: Call, what: str) -> bool:
        """`call` holds a wish, and `what` is its name where it was found."""
        demands = completed(self.catalog, call.demand)
        self.calls += (replace(call, demand=demand) for demand in demands)
        if not demands:
            wish = call.demand
            result = f" to {wish.output}" if wish.output not in ("", *wish.inputs[:1]) else ""
            self.leave(what, f"the library has no {wish}{result}")
        return bool(demands)

    def add_by_name(self, name: str, dtype: str, call: Call, what: str) -> None:
        """A call of each op that has `name` as its own, or in `elsewhere`."""
        ops = self.ops_called(name)
        if not ops:
            self.leave(what, NO_SUCH_OP)
        for op in ops:
            width = min((len(kind.inputs) for kind in kinds_of_op(self.catalog, op)), default=1)
            wish = replace(call.demand, op=op, inputs=(dtype,) * width)
            self.add(replace(call, demand=wish), what)

    def ops_called(self, name: str) -> Sequence[str]:
        wanted, ops = _plain(name), self.catalog.ops.values()
        own = [op.name for op in ops if _plain(op.name) == wanted]
        return own or [op.name for op in ops if wanted in map(_plain, op.elsewhere)]

    def leave(self, what: str, why: str, times: int = 1) -> None:
        self._left.setdefault(why, Counter())[what] += times

    def remark(self, text: str) -> None:
        self._remarks[text] = None

    def notes(self) -> Iterator[str]:
        yield from self._remarks
        for why, counts in self._left.items():
            names = (
                f"{what} ({count(n, 'time')})" if n > 1 else what
                for what, n in counts.most_common()
            )
            yield f"not mapped: {enumerate_names(names, 40)}: {why}"

"""Which ops ran where."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from ck_kernels._errors import NotBuiltError
from ck_kernels._mending import one_command


class FallbackWarning(UserWarning):
    """PyTorch ran an op that ck_kernels was asked to run."""

    __module__ = "ck_kernels.torch"


@dataclass
class Report:
    """Counts of calls, by PyTorch op: "aten.linear". Other ops than those served are never seen.

    Attributes:
        served: They ran on our kernels.
        missing: PyTorch ran them, as this build left their kernels out.
        left: PyTorch ran them, as no kernel of ours takes their arguments.
        reasons: For each op that is missing or left, why.
        errors: One for each missing kernel.
    """

    served: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, list[str]] = field(default_factory=dict)
    errors: list[NotBuiltError] = field(default_factory=list, repr=False)

    @property
    def command(self) -> str:
        """The build that adds every missing kernel; empty if none is missing."""
        return one_command(self.errors)

    def note_left(self, op: str, reason: str) -> None:
        self.left[op] += 1
        self._explain(op, reason)

    def note_missing(self, op: str, error: NotBuiltError) -> bool:
        """Returns whether that kernel is news."""
        self.missing[op] += 1
        self._explain(op, str(error).partition("\n")[0].removesuffix("."))
        return self._collect(error)

    def add(self, other: Report) -> None:
        self.served.update(other.served)
        self.missing.update(other.missing)
        self.left.update(other.left)
        for op, reasons in other.reasons.items():
            for reason in reasons:
                self._explain(op, reason)
        for error in other.errors:
            self._collect(error)

    def _collect(self, error: NotBuiltError) -> bool:
        is_new = all(each.args != error.args for each in self.errors)
        self.errors += [error] * is_new
        return is_new

    def _explain(self, op: str, reason: str) -> None:
        reasons = self.reasons.setdefault(op, [])
        if reason not in reasons:
            reasons.append(reason)

    def __str__(self) -> str:
        ops = sorted({*self.served, *self.missing, *self.left})
        width = max(map(len, ["op", *ops]))
        lines = [f"{'op':{width}}   served  missing     left"]
        for op in ops:
            counts = (each[op] for each in (self.served, self.missing, self.left))
            lines.append(f"{op:{width}}" + "".join(f"{count:9}" for count in counts))
            lines += (f"    {reason}" for reason in self.reasons.get(op, ()))
        if self.errors:
            lines += ["To add what is missing, run", f"    {self.command}"]
        return "\n".join(lines)

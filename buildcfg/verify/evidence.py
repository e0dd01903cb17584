"""The report of a run of verify, to attach to a bug."""

from __future__ import annotations

import os
import platform
import re
import shlex
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import ml_dtypes
import numpy as np

from buildcfg.base.errors import count, printable
from buildcfg.base.version import VERSION, commit, source_root
from buildcfg.verify.scope import Scope
from buildcfg.verify.trials import Outcome
from buildcfg.verify.workers import Task
from ck_kernels import _installation

TITLE = "Report of buildcfg verify"
_SETTINGS = ("CK_CPU_ISA", "CK_NUM_THREADS", "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK")


@dataclass
class Evidence:
    scope: Scope
    command: list[str]  # what a repeat keeps of it
    outcomes: dict[Task, Outcome] = field(default_factory=dict)

    @property
    def failed(self) -> list[Task]:
        return [t for t in self.scope.tasks if t in self.outcomes and self.outcomes[t].fault]

    @property
    def gaps(self) -> list[str]:
        left = len(self.scope.tasks) - len(self.outcomes)
        return self.scope.gaps + [f"the run ended with {count(left, 'instance')} to go"] * (
            left > 0
        )

    @property
    def passed(self) -> bool:
        return not self.failed and not self.gaps

    def verdict(self) -> str:
        word = "passed" if self.passed else "FAILED" if self.failed else "INCOMPLETE"
        right = Counter(task.device for task, each in self.outcomes.items() if not each.fault)
        parts = [
            f"{right[device]:,} of {count(total, 'instance')} right on {device}"
            for device, total in Counter(task.device for task in self.scope.tasks).items()
        ]
        return f"{word}: {', '.join(parts) or 'nothing was run'}"

    def failure(self, task: Task) -> str:
        repeat = shlex.join([*self.command, "--devices", task.device, "--instances", task.id])
        details = [*self.outcomes[task].fault.splitlines(), f"repeat: {repeat}"]
        return "\n    ".join(map(printable, [f"{task.id} on {task.device}", *details]))

    def report(self) -> str:
        sections: dict[str, Iterable[str]] = {
            "Not verified": self.gaps,
            "Notes": self.scope.notes,
            "Versions": _versions(),
            "Devices": (
                f"{each}: {each.name}, {each.architecture}, {each.compute_units} compute units; "
                f"packs: {', '.join(each.targets) or 'none'}"
                for each in self.scope.devices
            ),
            "Packs": (f"{each.target}: {each.folder}" for each in self.scope.packs),
            "Results": self._results(),
            "Failures": map(self.failure, self.failed),
        }
        bodies = {title: "\n".join(lines) for title, lines in sections.items()}
        parts = (f"{t}\n{textwrap.indent(body, '  ')}" for t, body in bodies.items() if body)
        return self._without_private_paths("\n\n".join([TITLE, self.verdict(), *parts]) + "\n")

    def _results(self) -> Iterator[str]:
        rows: dict[tuple[str, str], list[Outcome]] = {}
        for task in filter(self.outcomes.__contains__, self.scope.tasks):
            rows.setdefault((task.device, task.form), []).append(self.outcomes[task])
        for (device, form), outcomes in rows.items():
            right = [each.problems for each in outcomes if not each.fault]
            share = f"{len(right):>4} of {len(outcomes):<4}"
            row = f"{device:<8}{form:<26}{share} right, on {count(sum(right), 'problem')}"
            refused = sum(each.refused for each in outcomes)
            yield row + f"; its host code refused {refused} more" * (refused > 0)

    def _without_private_paths(self, text: str) -> str:
        names = {Path(os.path.expanduser("~")): "~", Path.cwd(): "."}  # noqa: PTH111
        names |= {Path(pack.folder).parent: "PACKS" for pack in self.scope.packs}
        names |= {
            Path(sys.prefix): "PYTHON",
            source_root(): "SOURCE",
            _installation.root(): "CK_KERNELS",
        }
        for folder in sorted(names, key=lambda folder: -len(str(folder))):
            if len(folder.parts) > 1:
                text = re.sub(rf"(?<![\w/]){re.escape(str(folder))}(?![\w-])", names[folder], text)
        return text


def _versions() -> Iterator[str]:
    yield f"ck-kernels {VERSION}, commit {commit()}"
    python = platform.python_version()
    yield f"Python {python}, NumPy {np.__version__}, ml_dtypes {ml_dtypes.__version__}"
    yield platform.platform()
    # The names of the drivers' files end in their versions.
    maps = Path("/proc/self/maps").read_text(errors="replace")
    yield from sorted(set(re.findall(r"lib(?:amdhip64|hsa-runtime64|cuda)\.so[\d.]*", maps)))
    yield from (f"{name}={printable(os.environ[name])}" for name in _SETTINGS if name in os.environ)

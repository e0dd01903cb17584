"""Checks subjects in other processes, so that a kernel that crashes or hangs ends only one."""

from __future__ import annotations

import functools
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterable
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from buildcfg.verify.subjects import Subject, subjects_on
from buildcfg.verify.trials import Outcome, check_subject

_START_SECONDS = 60  # to import, and to open a driver


class Task(NamedTuple):
    device: str
    form: str
    id: str


def run_tasks(
    tasks: Iterable[Task], jobs: int, seconds: float, small: bool
) -> Generator[tuple[Task, Outcome], None, None]:
    """In the order in which they end. `seconds` is the limit for one problem."""
    waiting = deque(tasks)
    workers: list[_Worker] = []
    # Idle BLAS threads would spin on the cores of the other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        while waiting or workers:
            while waiting and len(workers) < jobs:
                workers.append(_Worker(waiting.popleft(), seconds, small))
            soonest = min(worker.deadline for worker in workers)
            wait([worker.pipe for worker in workers], min(soonest - time.monotonic(), 1))
            for worker in list(workers):
                if (outcome := worker.poll()) is None:
                    continue
                yield worker.task, outcome
                # A fault may have spoilt the process's memory, or its driver's state.
                if waiting and not outcome.fault:
                    worker.give(waiting.popleft())
                else:
                    worker.end()
                    workers.remove(worker)
    finally:
        for worker in workers:
            worker.end()


class _Worker:
    def __init__(self, task: Task, seconds: float, small: bool) -> None:
        context = multiprocessing.get_context("spawn")  # no driver survives a fork
        self._seconds = seconds
        self._log = tempfile.NamedTemporaryFile(prefix="buildcfg-")  # noqa: SIM115
        self.pipe, other = context.Pipe()
        self._process = context.Process(target=_serve, args=(other, self._log.name, small))
        self._process.start()
        other.close()
        self.give(task)

    def give(self, task: Task) -> None:
        self.task, self._doing = task, ""
        self.deadline = time.monotonic() + self._seconds + _START_SECONDS
        try:
            self.pipe.send(task)
        except OSError:
            self.deadline = 0  # it has ended, which the next poll finds

    def poll(self) -> Outcome | None:
        try:
            while self.pipe.poll():
                if isinstance(message := self.pipe.recv(), Outcome):
                    return message
                self._doing, self.deadline = f"in {message}", time.monotonic() + self._seconds
        except (EOFError, OSError):
            self._process.join(5)
            status = self._process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return self._lost(f"its process ended: {cause}")
        if time.monotonic() < self.deadline:
            return None
        return self._lost(f"it gave no answer in {self._seconds:g} s; --timeout sets that limit")

    def _lost(self, cause: str) -> Outcome:
        printed = Path(self._log.name).read_text(errors="replace")[-2000:].splitlines()[-8:]
        return Outcome(0, "\n".join(filter(None, [cause, self._doing, *printed])))

    def end(self) -> None:
        self._process.kill()
        self._process.join(5)
        self.pipe.close()
        self._log.close()


@functools.cache
def _subjects(device: str) -> dict[str, Subject]:
    return {subject.id: subject for subject in subjects_on(device)}


def _serve(pipe: Connection, log: str, small: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    # Drivers print the address of a fault before they abort.
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.environ.pop("CK_TRACE", None)  # these calls are no part of the user's workload
    sys.dont_write_bytecode = True  # a pack's folder stays as it was installed
    while task := pipe.recv():
        os.ftruncate(output, 0)
        subject = _subjects(task.device)[task.id]
        pipe.send(check_subject(subject, task.device, small=small, announce=pipe.send))

"""Runs the command under a session, and judges what came of it."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from tempfile import TemporaryDirectory, gettempdir
from threading import Thread

from buildcfg.base.errors import BuildError, InputError, printable, quote
from buildcfg.build.toolchain.jobs import JOB_VARIABLES, Machine, probe_machine
from buildcfg.foreign.file_lists import MOVED_HINT
from buildcfg.foreign.wrap.preload import build_hook
from buildcfg.foreign.wrap.session import Session, escaped
from buildcfg.foreign.wrap.tally import say
from buildcfg.foreign.wrap.verdicts import Verdicts
from buildcfg.selection.cost import estimate
from buildcfg.selection.cost.measured import store_measurements

_LONGEST_FOLDER = 60  # the path of a socket has at most 107 bytes


@contextmanager
def _serving(session: Session, address: Path) -> Iterator[None]:
    class Handler(StreamRequestHandler):
        def handle(self) -> None:
            with suppress(EOFError, ConnectionError):  # the build has stopped that process
                session.answer(self.rfile, self.wfile)

    class Server(ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 4096

    with Server(str(address), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _environment(verdicts: Verdicts, hook: Path, machine: Machine) -> dict[str, str]:
    variables = dict(os.environ)
    variables["LD_PRELOAD"] = ":".join(filter(None, [variables.get("LD_PRELOAD"), str(hook)]))
    # A program with AddressSanitizer would refuse to start behind another library.
    variables["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + variables.get("ASAN_OPTIONS", "")
    memory = estimate(verdicts.plan).memory
    if memory and not any(map(variables.get, (*JOB_VARIABLES, "DISTCC_HOSTS"))):
        jobs = machine.default_jobs(memory)
        variables |= dict.fromkeys(JOB_VARIABLES, str(jobs))
        say(f"{' and '.join(JOB_VARIABLES)} are set to {jobs}, for this machine's cores and memory")
    return variables


def _wait_for(command: Sequence[str], environment: Mapping[str, str]) -> int:
    # Through a shell, which has the hook, since the command may itself be a compiler.
    launcher = ["/bin/sh", "-c", 'exec "$@"', "buildcfg wrap"]
    with subprocess.Popen([*launcher, *command], env=environment, close_fds=False) as process:
        passed_on = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
        before = {n: signal.signal(n, lambda n, _: process.send_signal(n)) for n in passed_on}
        try:
            status = process.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _check(session: Session, command: Sequence[str], status: int) -> None:
    """Raises unless the build was trimmed, or failed by itself."""
    tally, root = session.tally, session.verdicts.places.root
    if session.errors:
        raise session.errors[0]
    if not tally.met and not root.is_dir():
        raise InputError(f"the catalog's tree is not at {printable(str(root))}", hint=MOVED_HINT)
    if status:
        return
    if unknown := sorted(session.suspects - session.intercepted):
        raise escaped(unknown[0])
    if not tally.met:
        raise InputError(
            f"{quote(' '.join(command))} compiled none of the catalog's files, which are in "
            f"{printable(str(root))}, so nothing was trimmed",
            hint="wrap the command that builds, and not only the one that configures\n"
            "a compiler in a container or on another machine needs `buildcfg wrap` to run there\n"
            + MOVED_HINT,
        )
    if tally.obstacles and not tally.skipped and all(v.fate == "kept" for v in tally.current):
        raise BuildError("no file could be left out, so the build is not trimmed")


def run_wrapped(verdicts: Verdicts, command: Sequence[str], compilers: Sequence[str]) -> int:
    """Returns the command's exit status."""
    parent = gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_FOLDER or set(parent) & set(" :"):  # of LD_PRELOAD
        parent = "/tmp"
    with TemporaryDirectory(prefix="buildcfg-", dir=parent, ignore_cleanup_errors=True) as name:
        folder, machine = Path(name), probe_machine()
        hook = build_hook(folder, folder / "socket", compilers)
        session = Session(verdicts, folder, machine.memory)
        with _serving(session, folder / "socket"):
            status = _wait_for(command, _environment(verdicts, hook, machine))
    session.bypasses.settle()
    if session.measured:
        shard = verdicts.shard
        try:
            part = f"{shard.number}-of-{shard.count}" if shard else ""
            store_measurements(verdicts.plan.catalog, session.measured, part)
        except OSError as error:
            say(f"warning: the costs are not recorded: {error.filename}: {error.strerror}")
    if session.tally.met and not session.errors:
        for line in session.tally.summary(finished=not status):
            say(line)
    _check(session, command, status)
    if status:
        say(f"the command failed with status {status}")
    return status

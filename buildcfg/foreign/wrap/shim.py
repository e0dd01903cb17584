"""Runs in place of a compiler: `shim.py SOCKET COMPILER ARGUMENTS...`.

Its start is paid by every compile, so it imports next to nothing until it has stubs to make.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys
import time

_IGNORED_BY_PYTHON = (_signal.SIGPIPE, _signal.SIGXFSZ)


def _environment() -> dict[bytes, bytes]:
    """As it was given. Python has put a locale into its own copy."""
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {name: value for name, _, value in entries if name}


def _run(command: list[str], environment: dict[bytes, bytes]) -> tuple[int, float, int]:
    """The exit status, and the CPU seconds and peak bytes of the command with its children."""
    child = os.posix_spawnp(command[0], command, environment, setsigdef=_IGNORED_BY_PYTHON)
    _, status, usage = os.wait4(child, 0)
    code = os.waitstatus_to_exitcode(status)
    return (
        code if code >= 0 else 128 - code,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * 1024,
    )


def main(address: str, words: list[str]) -> int:
    environment = _environment()
    line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    order = None
    # Something that the build started may outlive it, and then gets the plain compiler.
    if line.connect_ex(address) == 0:
        stream = open(line.fileno(), "rb", closefd=False)  # noqa: SIM115
        line.sendall(b"C" + marshal.dumps((os.getcwd(), words)))  # noqa: PTH109
        order = marshal.load(stream)
    if order is None:
        for number in _IGNORED_BY_PYTHON:
            _signal.signal(number, _signal.SIG_DFL)
        os.execve(words[0], words, environment)
    if order["error"]:
        print(order["error"], file=sys.stderr)
        return 2

    started, commands, obstacle = time.monotonic(), order["commands"], ""
    if order["stubs"]:
        sys.path.append(__file__.rsplit("/", 4)[0])
        from buildcfg.foreign.wrap.stand_ins import make_stand_ins

        if obstacle := make_stand_ins(words, order["stubs"], address):
            commands = [words]
        line.sendall(marshal.dumps(obstacle))
    status, seconds, memory = 0, sum(os.times()[:4]) if order["stubs"] else 0.0, 0
    for command in commands:
        if status == 0:
            status, spent, peak = _run(command, environment | order["environment"])
            seconds, memory = seconds + spent, max(memory, peak)
    line.sendall(marshal.dumps((status, seconds, time.monotonic() - started, memory, obstacle)))
    stream.read(1)  # the session dates the output before the build may look at it
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1], sys.argv[2:]))
    except (KeyboardInterrupt, EOFError, ConnectionError):  # the session has ended
        sys.exit(130)

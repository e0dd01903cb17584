"""Runs a compiler, and logs what it cost: stopwatch.py LOG COMMAND...

It starts once for each compile, so it imports nothing of buildcfg.
"""

import os
import sys


def main(log: str, *command: str) -> int:
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    source = command[command.index("-c") + 1] if "-c" in command else ""
    own = sum(os.times()[:2])
    line = f"{usage.ru_utime + usage.ru_stime} {own} {usage.ru_maxrss * 1024} {source}\n"
    os.write(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644), line.encode())
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

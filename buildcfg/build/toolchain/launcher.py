"""What stands between Ninja and a compiler: a compiler cache, a distcc farm, or both."""

import os
from dataclasses import dataclass
from pathlib import Path

from buildcfg.base.errors import InputError
from buildcfg.build.toolchain.programs import find_program, named_program, output_of


@dataclass(frozen=True)
class Launcher:
    cache: Path | None = None
    distcc: Path | None = None
    hosts: str = ""

    @property
    def command(self) -> list[str]:
        # sccache cannot hand a compile on to distcc, so there the farm wins.
        program = self.cache if self._is_ccache else self.distcc or self.cache
        return [str(program)] if program else []

    @property
    def environment(self) -> dict[str, str]:
        variables = {"DISTCC_HOSTS": self.hosts} if self.distcc else {}
        if self._is_ccache and self.distcc:
            variables["CCACHE_PREFIX"] = str(self.distcc)
        return variables

    @property
    def farm_slots(self) -> int:
        """How many compiles the farm takes at once; zero without one."""
        if self.distcc is None:
            return 0
        answer = output_of("env", f"DISTCC_HOSTS={self.hosts}", self.distcc, "-j")
        slots = next(filter(str.isdigit, answer.splitlines()), "0")
        if slots == "0":
            raise InputError(
                f'distcc cannot read the hosts "{self.hosts}"',
                hint='write them as for DISTCC_HOSTS, such as "node1/16 node2:3633/8"',
            )
        return int(slots)

    @property
    def _is_ccache(self) -> bool:
        return self.cache is not None and self.cache.name.startswith("ccache")


def find_launcher(cache: str = "", hosts: str = "") -> Launcher:
    """The arguments win over CK_COMPILER_CACHE and CK_DISTCC_HOSTS."""
    cache = cache or os.environ.get("CK_COMPILER_CACHE", "")
    hosts = hosts or os.environ.get("CK_DISTCC_HOSTS", "")
    distcc = find_program("distcc") if hosts else None
    if hosts and distcc is None:
        raise InputError("distcc hosts are set, but distcc is not on PATH", hint="install distcc")
    if not cache:
        return Launcher(find_program("ccache") or find_program("sccache"), distcc, hosts)
    if cache.lower() in {"none", "off", "0"}:
        return Launcher(None, distcc, hosts)
    return Launcher(named_program(cache, "CK_COMPILER_CACHE"), distcc, hosts)

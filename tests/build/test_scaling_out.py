"""Compiler caches and a distcc farm give the bytes of a plain build."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from buildcfg.build.toolchain.gpu import find_toolchain
from buildcfg.build.toolchain.packages import ZIG
from buildcfg.build.toolchain.project import pinned_version
from buildcfg.inputs.targets import parse_targets
from tests.build.checkout import SMALL, TARGETS, Checkout, files_of, run

pytestmark = pytest.mark.system

# All but the first shard leave the runtime out, which no private cache would hold yet.
UNITS = ("--ops=softmax", "--dtypes=fp16,bf16", *TARGETS, "--shard=2/2")


@pytest.fixture(scope="module")
def plain_part(workshop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    part = workshop.build(
        *UNITS, "--compiler-cache=none", "--build-dir", folder, "--dist-dir", folder
    )
    suffixes = {name.rpartition(".")[2] for name in files_of(part.wheel)}
    assert suffixes == {"json", "so", "hsaco", "cubin"}
    return part.wheel.read_bytes()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_a_warm_ccache_compiles_nothing_in_another_checkout(checkout, wheel, program, tmp_path):
    log = tmp_path / "statistics.log"
    build = checkout.build(
        *SMALL, *TARGETS, "--compiler-cache", program("ccache"), env={"CCACHE_STATSLOG": log}
    )
    results = log.read_text().splitlines()
    assert "cache_miss" not in results
    assert sum(result.endswith("_cache_hit") for result in results) == len(build.compiled)
    assert build.wheel.read_bytes() == wheel.read_bytes()


def test_sccache_hits_from_another_checkout(checkout, plain_part, program, tmp_path):
    sccache = program("sccache")
    server = {"SCCACHE_DIR": tmp_path / "cache", "SCCACHE_SERVER_PORT": free_port()}
    run(sccache, "--start-server", env=server | {"SCCACHE_IDLE_TIMEOUT": 120})
    try:
        for sources in (checkout, Checkout(tmp_path / "a/second", checkout.root)):
            run(sccache, "--zero-stats", env=server)
            build = sources.build(*UNITS, "--compiler-cache", sccache, env=server)
            assert build.wheel.read_bytes() == plain_part
    finally:
        statistics = run(sccache, "--stop-server", env=server).stdout
    assert ["Cache", "hits", "3"] in map(str.split, statistics.splitlines())


@pytest.fixture(scope="module")
def commands(workshop):
    """A node with compilers of its own, in a public folder: distccd does not run as root."""
    with tempfile.TemporaryDirectory() as name:
        node = Path(name)
        node.chmod(0o755)
        (node / "ziglang").mkdir()
        (node / f"ziglang-{pinned_version('ziglang')}.dist-info").mkdir()
        shutil.copy(ZIG.require(), node / "ziglang")
        ptxas = shutil.copy(find_toolchain(parse_targets("sm_80")).ptxas.command[0], node)
        settings = {"PYTHONPATH": node, "CK_PTXAS": ptxas}
        yield workshop.buildcfg("farm-node", *TARGETS, "--out", node, env=settings).stdout.strip()


@pytest.fixture
def farm(commands, program, tmp_path):
    """A real distccd on loopback."""
    port, log = free_port(), tmp_path / "distccd.log"
    command = [
        program("distccd"),
        "--daemon",
        "--no-detach",
        "--listen=127.0.0.1",
        f"--port={port}",
    ]
    command += ["--allow=127.0.0.1", "--jobs=2", "--log-stderr", "--lifetime=300"]
    settings = ["env", "-u", "TMPDIR", f"DISTCC_CMDLIST={commands}"]
    with log.open("w") as file, subprocess.Popen([*settings, *command], stderr=file) as server:
        for _ in range(100):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield f"127.0.0.1:{port}/2", log
        server.terminate()


@pytest.mark.parametrize("cache", ["none", "ccache"])
def test_a_farm_gives_the_local_bytes(checkout, plain_part, farm, tmp_path, cache):
    hosts, log = farm
    settings = {"DISTCC_FALLBACK": 0, "DISTCC_DIR": tmp_path, "CK_DISTCC_HOSTS": hosts}
    build = checkout.build(
        *UNITS, "--compiler-cache", cache, env=settings | {"CCACHE_DIR": tmp_path / "c"}
    )
    assert build.wheel.read_bytes() == plain_part
    assert log.read_text().count("COMPILE_OK") == 3

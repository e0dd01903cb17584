"""What an index asks of a release: its tag, summary, licences and SBOM, and that it stays."""

import hashlib
import json
import re

import pytest

from buildcfg import load, resolve
from buildcfg.build.audit.binaries import HostNeeds
from buildcfg.build.audit.portability import tag_problems
from buildcfg.build.wheel.distributions import summary
from buildcfg.build.wheel.licences import Licensing, licence_files, licensing
from buildcfg.outputs.emit.manifest import manifest_fields
from tests.build.checkout import ROOT, SMALL, files_of
from tests.build.test_wheels import dist_info, metadata


def sbom(wheel):
    return json.loads(dist_info(wheel, f"sboms/{metadata(wheel).name}.cdx.json"))


def test_each_sbom_names_the_compilers_and_binaries_of_its_own_wheel(split_wheels):
    tools = [sbom(wheel)["metadata"]["tools"]["components"] for wheel in split_wheels]
    core, cpu, amd, nvidia = ({tool["name"] for tool in each} - {"buildcfg"} for each in tools)
    assert core == cpu and core & {"gcc", "clang"}
    assert (amd, nvidia) == ({"clang"}, {"clang", "ptxas"})
    assert all(re.match(r"\d+\.\d", tool["version"]) for each in tools for tool in each)
    for wheel in split_wheels:
        binaries = {n: d for n, d in files_of(wheel).items() if d.startswith(b"\x7fELF")}
        assert {c["name"]: c["hashes"][0]["content"] for c in sbom(wheel)["components"]} == {
            name: hashlib.sha256(data).hexdigest() for name, data in binaries.items()
        }


def test_a_named_release_has_its_licences_and_is_never_replaced(workshop, tmp_path):
    config = tmp_path / "ck.toml"
    config.write_text('[package]\nname = "Acme"\nversion = "1.2"\nlicense = "apache-2.0 or isc"')
    (tmp_path / "NOTICE.txt").write_text("ours")
    flags = ("--config", config, "--release", "--runtime-only", "--dist-dir", tmp_path)
    wheel = workshop.build(*SMALL, *flags).wheel
    assert re.fullmatch(r"acme-1\.2-py3-none-manylinux_2_\d+_\w+\.whl", wheel.name)
    assert metadata(wheel).license_expression == "(Apache-2.0 OR ISC) AND MIT"
    assert metadata(wheel).license_files == ["LICENSE", "package/NOTICE.txt"]
    assert dist_info(wheel, "licenses/package/NOTICE.txt") == b"ours"

    released = wheel.read_bytes()
    refused = workshop.build("--ops=softmax", "--dtypes=bf16", *flags, status=2)
    assert "[package]" in refused.log
    assert wheel.read_bytes() == released


def test_a_build_warns_of_an_earlier_one_that_pip_would_prefer(workshop, tmp_path):
    earlier = tmp_path / "ck_kernels_cpu-0.1.0+cpu.999999999-py3-none-linux_x86_64.whl"
    earlier.touch()
    log = workshop.build(*SMALL, "--packs-only", "--dist-dir", tmp_path).log
    assert f"pip would prefer the earlier {earlier.name}" in log


def test_the_licences_of_a_static_runtime_and_of_unlicensed_ops():
    ours, tree = Licensing("MIT", {"LICENSE": b""}), licence_files(None, static_runtime=True)
    core = licensing(ours, tree, None, runtime=True)
    assert core.expression == "MIT AND Apache-2.0 WITH LLVM-exception"
    assert b"LLVM Exceptions" in core.files["static-libraries.txt"]
    assert licensing(ours, tree, {"name": "acme"}, runtime=False) == Licensing(None, ours.files)


def test_the_summary_of_the_full_preset_fits():
    plan = resolve(load(ROOT / "ck.toml", preset="full", environ={}))
    assert 400 < len(summary(manifest_fields(plan))) <= 512


@pytest.mark.parametrize(
    ("versions", "oldest"),
    [({"GLIBC": (2, 34)}, 34), ({"GLIBC": (2, 34), "GLIBCXX": (3, 4, 30)}, 35)],
)
def test_a_tag_goes_by_glibc_and_the_cpp_library(versions, oldest):
    needs = HostNeeds("EM_X86_64", ("libc.so.6", "libstdc++.so.6"), versions, ())
    fitting = (n for n in range(17, 50) if not [*tag_problems(needs, f"manylinux_2_{n}_x86_64")])
    assert next(fitting) == oldest

"""From wheels to a customer: the small core, the index on a real server, and `install`."""

import base64
import hashlib
import http.server
import json
import os
import re
import shutil
import threading
from contextlib import contextmanager
from urllib.parse import unquote

import pytest

from buildcfg import cli
from buildcfg.base.version import VERSION
from buildcfg.build.wheel.archive import seal_wheel
from ck_kernels._install.choosing import chips_of, pack_targets
from tests.build.checkout import ROOT, files_of, run
from tests.build.environments import Environment
from tests.build.test_wheels import metadata
from tests.runtime.conftest import mock_libraries  # noqa: F401

PAGE = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/shipping.md").read_text())
NO_GPU = {"CK_HIP_LIBRARY": "no-such-library", "CK_CUDA_LIBRARY": "no-such-library"}
# No index of the machine's own may be asked.
OFFLINE = NO_GPU | {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": 1}
OFFLINE |= {"no_proxy": "127.0.0.1", "PIP_NO_COMPILE": 0}
OFFLINE |= {name: "" for name in os.environ if re.match("(PIP|UV)_.*(INDEX|LINKS)", name)}


@contextmanager
def serving(folder, login=None):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if (
                login
                and self.headers["Authorization"] != f"Basic {base64.b64encode(login).decode()}"
            ):
                return self.send_error(401)
            return super().do_GET()

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), lambda *arguments: Handler(*arguments, directory=folder)
    )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    with server:
        try:
            yield f"http://127.0.0.1:{server.server_port}/simple/"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def site(workshop, tmp_path_factory):
    """As the page's first commands leave it."""
    folder = tmp_path_factory.mktemp("vendor")
    script = PAGE[0].replace("buildcfg", "python -m buildcfg").replace("site", f"{folder}/site")
    script = script.replace("--split", f"--split --dist-dir {folder}/dist")
    run("sh", "-ec", script.replace("index dist", f"index {folder}/dist"), cwd=workshop.root)
    return folder / "site"


@pytest.fixture(scope="module")
def customer(site, tmp_path_factory):
    """With the core alone."""
    environment = Environment(tmp_path_factory.mktemp("customer"))
    environment.install(*site.glob("packages/ck_kernels-*.whl"))
    return environment


@pytest.fixture
def gpu(mock_libraries):  # noqa: F811
    def variables(chip):
        platform = "cuda" if chip.startswith("sm_") else "hip"
        library = mock_libraries / f"{platform}.so"
        return OFFLINE | {f"CK_{platform.upper()}_LIBRARY": library, "MOCK_DEVICE": chip}

    return variables


def install(customer, *flags, env=OFFLINE, status=0):
    return customer.run("-m", "ck_kernels", "install", *flags, env=env, status=status)


def stub_wheel(folder, name, version, tag="linux_x86_64", text="", core=VERSION):
    stem = f"{name.replace('-', '_')}-{version}"
    fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    fields += f"Requires-Dist: ck-kernels=={core}\n\n{text}"
    members = {f"{stem}.dist-info/METADATA": fields.encode()}
    members[f"{stem}.dist-info/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n"
    wheel = seal_wheel(stem, f"py3-none-{tag}", members)
    (folder / wheel.file_name).write_bytes(wheel.data)
    return folder / wheel.file_name


def index(out, *wheels, status=0):
    assert cli.main(["index", *map(str, wheels), "--out", str(out)]) == status


def listed(site, project):
    return json.loads((site / "simple" / project / "index.json").read_text())["files"]


def test_the_core_is_small_and_needs_only_numpy(site):
    (core,) = site.glob("packages/ck_kernels-*.whl")
    assert core.stat().st_size <= 450_000
    assert [r.name for r in metadata(core).requires_dist if not r.marker] == ["numpy"]
    assert not [name for name in files_of(core) if re.search("(?i)buildcfg|profiler|pp$", name)]


def test_the_pages_have_true_hashes_and_metadata(site):
    root = json.loads((site / "simple/index.json").read_text())
    assert len(root["projects"]) == 4
    for name in (project["name"] for project in root["projects"]):
        (entry,), folder = listed(site, name), site / "simple" / name
        wheel = folder / unquote(entry["url"])
        described = wheel.with_name(f"{wheel.name}.metadata").read_bytes()
        assert described in files_of(wheel).values()
        digests = [hashlib.sha256(data).hexdigest() for data in (wheel.read_bytes(), described)]
        assert digests == [entry["hashes"]["sha256"], entry["core-metadata"]["sha256"]]
        assert all(f"sha256={each}" in (folder / "index.html").read_text() for each in digests)


def test_two_commands_lead_to_a_running_kernel(site, gpu, tmp_path):
    environment = Environment(tmp_path / "venv")
    with serving(site) as url:
        variables = gpu("gfx1101") | {"INDEX": url, "PIP_INDEX_URL": url}
        variables["PATH"] = environment.root / "bin"  # which has no compiler
        output = run("/bin/sh", "-ec", PAGE[1], cwd=tmp_path, env=variables).stdout
    assert re.search(r"hip:0: .*\(gfx1101\): gfx11-generic", output)
    assert environment.check_softmax()["gpu_targets"] == ["cpu", "gfx11-generic"]

    call = "import numpy, ck_kernels; ck_kernels.softmax(numpy.ones(2, 'f4'))"
    error = environment.run("-c", call, status=1).stderr
    assert "Ask whoever gave you ck-kernels for a build that has it" in error


def test_a_core_without_packs_says_how_to_get_them(customer):
    call = "import numpy, ck_kernels; ck_kernels.softmax(numpy.ones(2, 'f2'))"
    for arguments in (["-c", call], ["-m", "ck_kernels"]):
        error = customer.run(*arguments, env=OFFLINE, status=1).stderr
        assert "python -m ck_kernels install --index URL" in error


def test_a_small_core_says_why_it_has_no_headers(customer):
    error = customer.run("-c", "import ck_kernels as ck; ck.get_include()", status=1).stderr
    assert "--runtime-only" in error


def test_the_chip_is_preferred_if_its_pack_goes_with_this_core(customer, site, gpu, tmp_path):
    shutil.copytree(site, tmp_path / "site")
    stub_wheel(tmp_path, "ck-kernels-gfx1100", VERSION)
    stub_wheel(tmp_path, "ck-kernels-gfx1101", "9.0")
    stub_wheel(tmp_path, "ck-kernels-gfx1102", VERSION, tag="manylinux_2_999_x86_64")
    for version, core in (("1.9", VERSION), ("1.10", VERSION), ("2rc1", VERSION), ("3", "9.0")):
        stub_wheel(tmp_path, "acme-gfx1100", version, core=core)
    index(tmp_path / "site", *tmp_path.glob("*.whl"))

    def chosen(*flags, **options):
        result = install(customer, "--dry-run", "--index", tmp_path / "site", *flags, **options)
        return result.stdout.replace(f"=={VERSION}", "").replace("ck-kernels-", "").split()

    assert chosen(env=gpu("gfx1100")) == ["cpu", "gfx1100"]
    assert chosen(env=gpu("sm_89")) == ["cpu", "sm-80"]
    assert chosen("--gpu-targets=gfx1101,gfx1102") == ["cpu", "gfx11-generic"]
    assert chosen("--gpu-targets=gfx11", "--package=Acme") == ["acme-gfx1100==1.10"]
    assert not list(customer.site.glob("*_pack_*"))


def test_a_gpu_without_a_pack_is_an_error(customer, site, gpu):
    result = install(customer, "--dry-run", "--index", site, env=gpu("gfx942"), status=1)
    assert re.search(r"has no pack for .*\(gfx942\)", result.stderr)


def test_a_login_is_sent_and_never_shown(customer, site):
    with serving(site, login=b"me:p@ss") as url:
        variables = OFFLINE | {"UV_INDEX": "ours=" + url.replace("//", "//me:p%40ss@")}
        assert install(customer, "--dry-run", env=variables).stdout.startswith("ck-kernels-cpu==")
        error = install(customer, "--index", url.replace("//", "//me:wrong@"), status=1).stderr
    assert "Unauthorized" in error and "wrong" not in error


def test_no_index_is_assumed(customer):
    assert "--index URL" in install(customer, status=1).stderr


@pytest.mark.parametrize(
    ("architecture", "first"),
    [
        ("gfx90a:sramecc+:xnack-", ["gfx90a-sramecc-on-xnack-off", "gfx90a-sramecc-on"]),
        ("gfx942", ["gfx942", "gfx9-4-generic"]),
        ("sm_90", ["sm_90a", "sm_90"]),
        ("sm_89", ["sm_89", "sm_86", "sm_80", "ptx_89"]),
        ("sm_87", ["sm_87", "ptx_87"]),
        ("sm_130", ["ptx_121"]),
    ],
)
def test_the_order_of_packs(architecture, first):
    assert pack_targets(architecture)[: len(first)] == first
    assert chips_of(architecture) == [architecture]


def test_the_newest_build_wins_whatever_its_digest(customer, tmp_path):
    old, new = (stub_wheel(tmp_path, "acme-cpu", f"1.0+{digest}") for digest in ("ff", "aa"))
    for wheel in (old, new, old):
        index(tmp_path / "site", wheel)
    url = (tmp_path / "site/simple").as_uri()
    flags = ["--dry-run", "--no-deps", "--index-url", url, "acme-cpu==1.0"]
    assert "acme-cpu-1.0+aa" in customer.run("-m", "pip", "install", *flags, env=OFFLINE).stdout

    (tmp_path / "site/packages" / new.name).unlink()
    index(tmp_path / "site", tmp_path / "site/packages")
    assert [(e["filename"], "yanked" in e) for e in listed(tmp_path / "site", "acme-cpu")] == [
        (old.name, False)
    ]


def test_an_index_keeps_its_releases_and_spares_other_files(tmp_path, capsys):
    def state():
        return {p: p.read_bytes() for p in (tmp_path / "site").rglob("*") if p.is_file()}

    index(tmp_path / "site", stub_wheel(tmp_path, "acme-cpu", "1.0"))
    before = state()
    changed = stub_wheel(tmp_path, "acme-cpu", "1.0", text="another")
    index(tmp_path / "site", stub_wheel(tmp_path, "acme-cpu", "0.9"), changed, status=2)
    assert "a release never changes" in capsys.readouterr().err
    changed.write_bytes(b"no zip")
    index(tmp_path / "site", changed, status=2)
    assert state() == before

    (tmp_path / "site/simple/index.html").write_text("mine")
    index(tmp_path / "site", stub_wheel(tmp_path, "acme-cpu", "1.1"), status=2)
    assert (tmp_path / "site/simple/index.html").read_text() == "mine"


def test_an_index_of_a_core_alone_gets_a_note(site, tmp_path, capsys):
    index(tmp_path, *site.glob("packages/ck_kernels-*.whl"))
    assert "has a core and no pack" in capsys.readouterr().err


@pytest.mark.sweep
def test_uv_in_a_fresh_environment(site, program, gpu, tmp_path):
    run(program("uv"), "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    with serving(site) as url:
        run(program("uv"), "pip", "install", "--python", python, "--index", url, "ck-kernels")
        run(python, "-m", "ck_kernels", "install", "--index", url, env=gpu("sm_86"), cwd=tmp_path)
    assert len(list(tmp_path.glob("venv/lib/*/site-packages/ck_kernels_pack_*"))) == 2

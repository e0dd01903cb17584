"""Trace files as they reach `buildcfg init`."""

from pathlib import Path

import pytest

from tests.trim.traces import call, tiles, trim, write


@pytest.fixture
def gemm():
    return tiles("cpu", "gemm", "fp16,fp16", "mk_kn")[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.upper().replace(" ", "\t ").encode(),
        lambda text: f"# run 1\n\n{text}{text.rstrip()} later=key  # run 2".encode(),
    ],
)
def test_other_ways_to_save_it(run, gemm, change):
    path = Path(write("trace", call(gemm, "cpu")))
    path.write_bytes(change(path.read_text()))
    assert trim(run, path) == {"cpu": {gemm}}


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("format=1", "format=2", 1, "upgrade ck-kernels"),
        ("format=1", "format=one", 1, "must be `trace format=1`"),
        ("trace format=1\n", "", 1, "the first record must be"),
        ("call ", "cal ", 2, "must start with `call`"),
        ("op=gemm", "op=gemmm", 2, 'did you mean "gemm"?'),
        ("op=gemm", "op = gemm", 2, "is not key=value"),
        ("op=gemm", "op=gemm op=softmax", 2, 'has "op" twice'),
        ("op=gemm", "op=gemm via=softmax", 2, "no op that is composed of gemm"),
        ("inputs=fp16,fp16", "inputs=fp16,fp64", 2, "has no kernel for"),
        ("layouts=mk_kn", 'layouts="\x1b[2J', 2, "has no kernel for"),
        ("target=cpu", "target=gfx9999", 2, '"gfx9999"'),
        (" target=cpu", "", 2, "lacks target="),
    ],
)
def test_faults_are_reported_where_they_stand(run, gemm, old, new, line, message):
    path = Path(write("trace", call(gemm, "cpu")))
    path.write_text(path.read_text().replace(old, new))
    error = run("init", "--from-trace", path, status=2).err
    assert error.startswith(f"trace:{line}:")
    assert message in error
    assert "\x1b" not in error
    assert not Path("ck.toml").exists()


def test_a_files_name_stays_in_its_comment(run, gemm):
    path = Path(write("trace", call(gemm, "cpu"))).rename('x\ndtypes = "nonsense"\n#')
    assert trim(run, path) == {"cpu": {gemm}}


def test_bad_arguments(run, gemm):
    assert "hold no call" in run("init", "--from-trace", write("trace"), status=2).err
    assert "cannot read" in run("init", "--from-trace", "missing", status=2).err
    command = ["init", "--from-trace", write("trace", call(gemm, "cpu"))]
    Path("empty").touch()
    assert "empty: error: the file is empty" in run(*command, "empty", status=2).err
    assert "--ops does not go with" in run(*command, "--ops", "gemm", status=2).err
    assert "overwrite a trace" in run(*command, "--out", "trace", "--force", status=2).err
    Path("ck.toml").write_text("# mine")
    assert "--force" in run(*command, status=2).err
    assert Path("ck.toml").read_text() == "# mine"

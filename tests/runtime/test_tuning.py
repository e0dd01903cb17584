"""Dispatch obeys a tuning file."""

import pytest

from tests.runtime.instances import ANY, FAST, gemm, product
from tests.runtime.interface import HIP, Failure, Status

HEAD = "tuning format=1\n"
SHAPE = "batch:1,m:128,n:256,k:64"


def line(instance, shape=SHAPE, target="gfx900"):
    return f"call op=gemm shape={shape} target={target} instance={instance} time_us=1.5\n"


@pytest.fixture
def tune(bare, write_pack, mock_driver, tmp_path):
    mock_driver("gfx900")
    write_pack("gfx900", ANY | FAST | {"other": product(tile_m=32)})

    def set_file(text, encoding="utf-8"):
        (tmp_path / "tuning.txt").write_bytes(text.encode(encoding))
        bare.invoke("set_tuning_file", bytes(tmp_path / "tuning.txt"))

    return set_file


def test_a_winner_holds_for_its_problem_only(bare, tune):
    tune(HEAD + line("any"))
    assert bare.choose(gemm(HIP)).id == "any"
    assert bare.choose(gemm(HIP, m=256)).id == "fast"
    assert bare.choose(gemm(HIP, instance="fast")).id == "fast"
    bare.invoke("set_tuning_file", None)
    assert bare.choose(gemm(HIP)).id == "fast"


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        (HEAD + line("any") + HEAD + line("other"), "other"),
        (f"\ufeff{HEAD}{line('any')}\ufeff{HEAD}{line('other')}", "other"),
        (f"\ufeff{HEAD}call shape={SHAPE} target=gfx900 instance=any\ufeff{HEAD}", "any"),
        (HEAD + line("any") + line("left_out"), "any"),
        (HEAD + line("any", target="gfx906"), "fast"),
        ("\ufeff# mine\r\n\r\n" + (HEAD + "  " + line("any")).replace("\n", " \r\n"), "any"),
        ((HEAD + line("any")).replace("\n", "\r"), "any"),
        ((HEAD + line("any")).replace(" ", "\t").rstrip(), "any"),
    ],
)
def test_files_as_people_join_and_save_them(bare, tune, text, chosen):
    tune(text)
    assert bare.choose(gemm(HIP)).id == chosen


def test_instances_that_an_installed_pack_lacks_get_one_note(bare, tune, capfd):
    tune(HEAD + line("any") + line("elsewhere", target="gfx906"))
    assert capfd.readouterr().err == ""
    tune(HEAD + line("retired") + line("left_out"))
    assert bare.choose(gemm(HIP)).id == "fast"
    (note,) = capfd.readouterr().err.splitlines()
    assert "lack the instance of 2 records (first: retired for gfx900)" in note


def test_a_winner_that_does_not_fit_is_passed_over(bare, tune):
    tune(HEAD + line("fast"))
    record = gemm(HIP)
    record.operands[1].data += 2
    assert bare.choose(record).id != "fast"


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("tuning format=2\n", "ascii", "tuning.txt:1: this is format 2"),
        ("trace format=1\n", "ascii", "the first record must be `tuning format=1`"),
        ("", "ascii", "the first record must be"),
        (HEAD, "utf-16", "save it as UTF-8"),
        (HEAD + "\n" + line("any", shape="m:lots"), "ascii", "tuning.txt:3: shape=m:lots is not"),
        (HEAD + line(""), "ascii", "needs instance="),
        (HEAD + "cal op=gemm", "ascii", "must start with `call`"),
    ],
)
def test_a_bad_file_is_refused_and_the_last_one_stays(bare, tune, text, encoding, message):
    tune(HEAD + line("any"))
    with pytest.raises(Failure, match=message) as failure:
        tune(text, encoding)
    assert failure.value.status == Status.BAD_FILE
    assert bare.choose(gemm(HIP)).id == "any"


@pytest.mark.usefixtures("tune")
def test_the_environment_names_a_file(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("CK_TUNING_FILE", str(tmp_path / "later.txt"))
    with pytest.raises(Failure, match=r"CK_TUNING_FILE: cannot read .*later.txt"):
        bare.choose(gemm(HIP))
    (tmp_path / "later.txt").write_text(HEAD + line("any"))
    assert bare.choose(gemm(HIP)).id == "any"

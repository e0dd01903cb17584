"""Files open however they were saved, and a string keeps what was typed in it."""

import pytest

from buildcfg.base.errors import Problems
from buildcfg.inputs.reading import read_document, read_text
from tests.config.support import plan_of

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def data_of(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    problems = Problems()
    data = read_document(tmp_path / "file", 1000, problems).data
    problems.raise_any()
    return data


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("value", ["", "é", "Größe/ü", "\u201cx\u201d \u2013 €5", "a\xa0b", "1^#"])
def test_the_shortest_files(tmp_path, encoding, value):
    assert data_of(tmp_path, f'a="{value}"'.encode(encoding)) == {"a": value}


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1251", "shift_jis", "gbk", "cp866"])
def test_a_comment_in_any_code_page(tmp_path, encoding):
    assert data_of(tmp_path, "a = 1 # Ёж, привет\nb = 2".encode(encoding)) == {"a": 1, "b": 2}


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_only_strings_keep_invisible_characters(tmp_path, quote):
    value = "a\xa0#\u3000\u200b\ufeff\u202f" + ("\n\xa0" if len(quote) == 3 else "")
    text = f"# it's\n\ufeffa\xa0=\u3000{quote}{value}{quote}\u200b\xa0# \x1a\n\x1a"
    assert data_of(tmp_path, text.encode()) == {"a": value}


@pytest.mark.parametrize("encoding", UNICODE)
def test_an_empty_file(tmp_path, encoding):
    assert data_of(tmp_path, "".encode(encoding)) == {}


def test_joined_files_of_bare_words(tmp_path):
    (tmp_path / "file").write_bytes("a\xa0b\r\n".encode("utf-8-sig") * 2)
    assert read_text(tmp_path / "file", 1000) == "a b\na b\n"


NAMES = """
dtypes = ["fp~16", "bf16_"]
gpu-targets = ["RX_7900_XTX~", "~gfx~942"]
ops = "gemm,_soft*~"
"lay~outs_" = ["mk~*"]
budget = { wheel-size = "1_GB~", build-time = "~1h_30min" }
exclude = [{ op = "~softmax_", dtype = "bf~16" }]
presets."small~" = { dtypes = "fp16" }
presets.tiny = { extends = "sm~all_" }
"""


@pytest.mark.parametrize(
    ("space", "nothing"), [("\xa0", ""), ("\u202f", "\u200b"), (" ", "\ufeff")]
)
def test_invisible_characters_in_names_change_no_plan(write, space, nothing):
    clean = plan_of(write(NAMES.replace("_", " ").replace("~", ""), "clean.toml"))
    plan = plan_of(write(NAMES.replace("_", space).replace("~", nothing)))
    assert (plan.digest, plan.config.budget.wheel_size) == (clean.digest, 10**9)

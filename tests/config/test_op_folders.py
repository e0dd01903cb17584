"""`new-op`, and mistakes in a user's op.toml."""

import shutil
from pathlib import Path

import pytest

from tests.config.support import ROOT

OP_FILE = Path("ops/my_op/op.toml")
ROW = 'tiles = ["row"]'

# The text to replace, its replacement, what the error underlines, and words of the message and fix.
MISTAKES = [
    ('kind = "rows"', 'kind = "row"', '"row"', 'did you mean "rows"?\n'),
    ('"fp16", "bf16"', '"fp61", "bf16"', '"fp61"', 'did you mean "fp16"'),
    ('"fp16", "bf16"', '"fp16", "half"', '"half"', "remove one"),
    ('dtypes = ["fp32", "fp16", "bf16"]', "", "[[instances]]", 'dtypes = ["fp16"]'),
    (ROW, 'tiles = ["rows"]', '"rows"', 'did you mean "row"'),
    (ROW, f'{ROW}\nlayout = ["mk_kn"]', '"mk_kn"', "remove the key"),
    (ROW, f'{ROW}\naxes.mode = ["a"]', '["a"]', 'parameters.mode = { type = "choice" }'),
    (ROW, f"{ROW}\nparameters.b = {{}}", "{}", "above the first [[instances]]"),
    ('type = "f32"', 'type = "float"', '"float"', "'f32'"),
    ("default = 1.0", 'default = "1"', '"1"', "without quotes"),
    ("default = 1.0", "default = 1e99", "1e99", "the type f32 holds"),
    ("default = 1.0", "default = nan", "nan", "the type f32 holds"),
    ("default = 1.0", "default = 1.0, min = 2", "1.0", "below min = 2"),
    ("writes", "write", "write", 'did you mean "writes"'),
    ('["x", "y"]', '["z"]', '["z"]', "choose from x, y"),
    ('y = { dtype = "T"', 'y = { dtype = "U"', '"U"', "use T"),
    ('shape = "..." }', 'shape = ["m"] }', '["m"]', "not a list"),
    ('op = "my_op"', 'op = "my-op"', '"my-op"', "underscores"),
    ('op = "my_op"', 'op = "inference"', '"inference"', "a name of its own"),
    ('op = "my_op"', 'op = "all"', '"all"', "a name of its own"),
    ('op = "my_op"', 'op = "softmax"', "operands", "such as my_softmax"),
]


@pytest.fixture
def command(cli):
    return lambda *arguments: cli(*arguments, catalog=None)


@pytest.mark.parametrize(("old", "new", "underlined", "fix"), MISTAKES)
def test_a_mistake_gets_its_place_value_and_fix(command, write, old, new, underlined, fix):
    shutil.copytree(ROOT / "library/templates/rows", OP_FILE.parent)
    write('op_folders = ["ops"]')
    write(OP_FILE.read_text().replace(old, new, 1), OP_FILE)
    result = command("check")
    first, line, marks, *_ = result.err.splitlines()
    assert result.status == 2 and result.err.count("error:") == 1
    assert first.startswith(f"{OP_FILE}:")
    assert line[marks.index("^") : len(marks)] == underlined
    assert fix in result.err


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b'op_folders = ["ops"]\n'),
        (b"[budget]\r\n", b'op_folders = ["ops"]\r\n\r\n[budget]\r\n'),
        (b"\xef\xbb\xbfop_folders = []  # mine", b'\xef\xbb\xbfop_folders = ["ops"]  # mine'),
        (b'op_folders = "ops"', b'op_folders = "ops"'),
    ],
)
def test_new_op_changes_no_other_byte_of_the_file(command, write, before, after):
    config = write(before)
    assert command("new-op", "my_op").status == 0
    assert config.read_bytes() == after


@pytest.mark.parametrize("name", ["my_op", "softmax", "inference", "My Op", "class", "../up"])
def test_new_op_refuses_a_name_that_is_taken_or_unusable(command, write, name):
    write("mine", OP_FILE)
    assert command("new-op", name).status == 2
    assert sorted(Path().rglob("*")) == [Path("ops"), OP_FILE.parent, OP_FILE]
    assert OP_FILE.read_text() == "mine"

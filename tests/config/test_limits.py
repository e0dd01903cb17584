"""Past a limit comes a clear refusal, and no input gives a traceback."""

import pytest
import tomli
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from buildcfg import InputError
from buildcfg.base import limits
from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.reading.spans import find_spans
from tests.config.support import KERNELS, ROOT, config_of, plan_of


def chain(length, order=sorted):
    presets = (f'[presets.p{n:04}]\nextends = "p{n + 1:04}"\n' for n in range(length - 1))
    return "".join(order([*presets, f"[presets.p{length - 1:04}]\n"]))


REFUSED = {
    "size": ("#" * (limits.CONFIG_BYTES + 1), "too large"),
    "arrays": ("ops = " + "[" * 50_000 + "]" * 50_000, "nests too deeply"),
    "tables": ("a = " + "{a = " * 17 + "1" + "}" * 17, "nests too deeply"),
    "dotted key": ("a" + '."a"' * 100_000 + " = 1", "nests too deeply"),
    "number": ("ops = " + "9" * 100_000, "error: "),
    "presets": (chain(3000), "extend too deeply"),
    "presets, parents first": (chain(limits.PRESET_DEPTH + 1, reversed), "extend too deeply"),
    "rules": ('[[exclude]]\nop = "gemm"\n' * (limits.RULES + 1), "too many rules"),
    "wildcards": (f'ops = "{"*a" * 17}"', "too complex"),
    "errors": ("ops = '" + " ".join(f"x{n}" for n in range(50_000)) + "'", "too many errors"),
    "binary": (bytes(range(256)), "invalid TOML"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(name, write):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message) as caught:
        config_of(write(text))
    assert len(str(caught.value)) < 50_000


def test_at_the_limits(write):
    assert plan_of(write(chain(limits.PRESET_DEPTH)), preset="p0000").ops
    # Each preset extends all before it: 2^14 paths, but every preset applies once.
    text = "".join(f"[presets.p{n}]\nextends = {[f'p{m}' for m in range(n)]}\n" for n in range(16))
    assert plan_of(write(text), preset="p15").ops


def test_catalog_expansion(write):
    axes = ", ".join(f"a{n} = {list(range(10))}" for n in range(12))
    write(KERNELS.with_name("tiles.toml").read_text(), "tiles.toml")
    text = KERNELS.read_text().replace('epilogue = ["bias", "bias_relu"]', axes)
    with pytest.raises(InputError, match="expands too far"):
        load_catalog(write(text, "catalog.toml"))


def test_catalog_names(write):
    text = "".join(f'op.x{n}.instances = [{{ source = "{n}" }}]\n' for n in range(limits.NAMES + 1))
    with pytest.raises(InputError, match="too many values of op"):
        load_catalog(write(text))


@pytest.mark.parametrize(
    ("limit", "flags", "message"),
    [
        ("GLOB_TESTS", {"exclude": "id=*a*|*b*|*c*"}, "too many globs"),
        ("PAIRS", {"gpu_targets": "gfx9"}, "too many instances times targets"),
    ],
)
def test_limits_on_work(limit, flags, message, monkeypatch):
    monkeypatch.setattr(limits, limit, 2 * len(load_catalog(KERNELS).instances))
    with pytest.raises(InputError, match=message):
        plan_of(**flags)


SAMPLE = (ROOT / "ck.toml").read_text().replace('"inference"]', '"conv"]') + (
    "[ci]\npresets = ['''cpu''', \"\"\"full\"\"\"]  # [x]\n[budget]\n\"wheel_size\" = '1 GB'\n"
)
PIECES = [*"[]{}\"'=,.#\n *+:\\\0é", "[[", "1", "true", "1979-05-27", "exclude", "op", "presets.x"]


@settings(
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3)
)
def test_a_damaged_file_gives_a_plan_or_a_located_error(write, edits):
    text = "\n".join(line for line in SAMPLE.splitlines() if not line.startswith("#"))
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    try:
        assert plan_of(write(text)).units
    except InputError as error:
        assert edits
        assert all(problem.place and problem.place.line for problem in error.problems)


def test_spans_find_every_value():
    text = SAMPLE + "[[a]]\n[[a.b]]\n[[a]]\n[[ a . 'b' ]]\nc.d = [ # ]\n 1.5 , { e = [2] }, ]\n"
    spans = find_spans(text)

    def leaves(value, path):
        if not isinstance(value, dict | list):
            return [(path, value)]
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for key, item in items for leaf in leaves(item, (*path, key))]

    for path, value in leaves(tomli.loads(text), ()):
        assert tomli.loads("v = " + text[slice(*spans.values[path])])["v"] == value

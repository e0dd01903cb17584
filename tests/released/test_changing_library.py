"""Users' files, after tiles and ops of a copy of the released catalog have come and gone."""

import re
import shutil
from pathlib import Path

import pytest

import buildcfg
from buildcfg.inputs.catalog import loading
from buildcfg.outputs.lock import lock_text, require_within
from tests.config.support import ROOT, pairs
from tests.released.test_files import locked

PLAIN, TRACED = "plain/ck.toml", "traced/model.toml"
NEW_TILE = '\n[[product]]\nname = "fresh"\nfamily = ["simd"]\ntile_n = 8\n'


def edit(path, old, new):
    text = Path(path).read_text()
    assert re.search(old, text)
    Path(path).write_text(re.sub(old, new, text))


def rename(old, new, recorded=True, file="cpu"):
    former = f'\nformerly = "{old}"' if recorded else ""
    edit(f"library/tiles/{file}.toml", f'name = "{old}"', f'name = "{new}"{former}')


def retire(name, file="cpu"):
    edit(f"library/tiles/{file}.toml", rf'\[\[\w+\]\]\nname = "{name}"\n(.+\n)+', "")


def add_tile(text=NEW_TILE):
    edit("library/tiles/cpu.toml", r"\Z", text)


def add_op():
    shutil.copytree("library/ops/softmax", "library/ops/rmsnorm")
    edit("library/ops/rmsnorm/instances.toml", 'op = "softmax"', 'op = "rmsnorm"')


@pytest.fixture(autouse=True)
def library(files, monkeypatch):
    shutil.copy(ROOT / "library/released/0.1.0.toml", "library")
    edit("library/catalog.toml", "format = 1\n", 'format = 1\nreleased = "0.1.0.toml"\n')
    monkeypatch.setattr(loading, "shipped_catalog_path", Path("library/catalog.toml").absolute)


def plan_of(path=None, **flags):
    return buildcfg.resolve(buildcfg.load(path, environ={}, **flags))


def ids(plan):
    return {name for _, name in pairs(plan)}


def renamed(listed, old, new):
    return {(target, name.replace(f"simd_{old}", f"simd_{new}")) for target, name in listed}


def noted(plan, text):
    return any(text in note for note in plan.notes)


@pytest.fixture(params=["of the release", "of today"])
def lock(request, library):
    """What plain/ck.lock lists."""
    if request.param == "of today":
        Path("plain/ck.lock").write_text(lock_text(plan_of(PLAIN)))
    return locked("plain/ck.lock")


@pytest.mark.parametrize("config", [PLAIN, TRACED])
def test_a_renamed_tile_stands_for_its_successor(config):
    before = pairs(plan_of(config))
    rename("dot", "inner")
    rename("flat", "thin")
    plan = plan_of(config)
    assert pairs(plan) == renamed(before, "flat", "thin")
    assert noted(plan, "mk_kn_simd_dot (now gemm_fp")


@pytest.mark.parametrize("config", [PLAIN, TRACED])
def test_a_retired_tile_matches_nothing(config):
    before = pairs(plan_of(config))
    retire("dot")
    retire("flat")
    retire("64x64", "gpu")
    plan = plan_of(config)
    assert pairs(plan) == {pair for pair in before if not pair[1].endswith(("flat", "64x64"))}
    assert noted(plan, "a retired instance matches nothing: ")


def test_a_traced_configuration_serves_its_calls_when_every_tile_is_new():
    before = plan_of(TRACED).packs[0]
    for tile in ("wide", "flat", "dot", "any"):
        rename(tile, f"{tile}2", recorded=False)
    general = {i.kind for i in plan_of(TRACED).packs[0].instances if i.takes_any_shape}
    assert general == {instance.kind for instance in before.instances}


@pytest.mark.parametrize(
    "rule", ["id=*_dot", "tile=dot", "tile=d?t", "id=ck_gemm_fp16_mk_kn_simd_dot"]
)
def test_flags_and_globs_follow_too(rule):
    flags = {"ops": "gemm", "dtypes": "fp16", "layouts": "mk_kn", "exclude": rule}
    before = ids(plan_of(**flags))
    rename("dot", "inner")
    assert ids(plan := plan_of(**flags)) == before
    assert noted(plan, "stands for its successor")
    retire("inner")
    assert ids(plan := plan_of(**flags)) == before
    assert noted(plan, "matches nothing")


def test_an_id_that_never_was_is_still_an_error():
    retire("dot")
    with pytest.raises(buildcfg.InputError, match="unknown instance"):
        plan_of(exclude="id=softmax_fp16_simd_dot")


@pytest.mark.parametrize("kind", ["trace", "tuning"])
def test_a_choice_in_a_trace_follows_its_tile(cli, kind):
    def trim():
        result = cli("init", "--force", "--from-trace", f"traced/model.{kind}", catalog=None)
        return result.err, ids(plan_of("ck.toml"))

    rename("flat", "thin")
    notes, kept = trim()
    assert "renamed, so the successor is kept: gemm_fp32_mk_kn_simd_flat" in notes
    assert "gemm_fp32_mk_kn_simd_thin" in kept
    assert "gemm_fp32_mk_kn_simd_dot" not in kept
    retire("thin")
    notes, kept = trim()
    assert "retired, so the choice is not used: gemm_fp32_mk_kn_simd_flat" in notes
    assert "gemm_fp32_mk_kn_simd_wide" in kept


def test_what_is_newer_than_the_lock_is_left_out(lock):
    add_tile()
    add_op()
    assert "rmsnorm" in plan_of(PLAIN).ops
    plan = require_within(plan_of(PLAIN))
    assert pairs(plan) == lock
    assert noted(plan, "newer than plain/ck.lock, and so left out: 5 instances (gemm_bias_add")
    (new,) = (i for i in plan.catalog.instances if i.id == "rmsnorm_fp16_simd_any")
    assert [reason.cause for reason in plan.packs[0].reasons(new)] == ["lock"]
    part = require_within(plan_of(PLAIN, gpu_targets="cpu"))
    assert pairs(part) == {pair for pair in lock if pair[0] == "cpu"}


@pytest.mark.parametrize(
    ("flags", "beyond"),
    [
        ({"dtypes": "fp16,bf16"}, "bf16"),
        ({"ops": "gemm,reduce"}, "reduce"),
        ({"gpu_targets": "cpu,gfx90a"}, "for gfx90a"),
        ({"no_rules": True}, "simd_dot"),
        ({"families": "all,dl"}, "_dl_"),
        ({"ops": "gemm,rmsnorm"}, "rmsnorm"),
        ({"include": "op=rmsnorm,dtype=fp32"}, "rmsnorm_fp32"),
        ({"include": "id=gemm_bf16_mk_kn_simd_fresh"}, "bf16_mk_kn_simd_fresh"),
    ],
)
def test_a_wider_selection_is_refused(lock, flags, beyond):
    add_tile()
    add_op()
    with pytest.raises(buildcfg.BuildError, match=f"(?s)goes beyond.*{beyond}"):
        require_within(plan_of(PLAIN, **flags))


def test_a_locked_tile_may_be_renamed_or_retired(lock):
    rename("wide", "broad")
    retire("flat")
    plan = require_within(plan_of(PLAIN))
    assert pairs(plan) == {pair for pair in renamed(lock, "wide", "broad") if "flat" not in pair[1]}
    assert noted(plan, "under a former name 2 instances")
    assert noted(plan, "that the library has retired")


def test_no_locked_call_goes_unserved(lock):
    rename("wide", "broad", recorded=False)
    rename("any", "all2", recorded=False)
    add_tile()
    plan = require_within(plan_of(PLAIN))
    assert pairs(plan) == renamed(renamed(lock, "wide", "broad"), "any", "all2")
    assert noted(plan, "in their place come 5 instances")


def test_a_newer_family_s_tile_does_not_displace_a_locked_one(lock):
    add_tile('\n[[row]]\nname = "matrix"\nfamily = ["xdl"]\n')
    assert ("gfx942", "softmax_fp16_dl_any") not in pairs(plan_of(PLAIN))
    assert pairs(require_within(plan_of(PLAIN))) == lock


def test_the_lock_of_a_renamed_tile_is_out_of_date(cli, lock):
    rename("wide", "broad")
    assert cli("lock", "--check", "--config", PLAIN, catalog=None).status == 1
    assert cli("lock", "--config", PLAIN, catalog=None).status == 0
    assert locked("plain/ck.lock") == renamed(lock, "wide", "broad")

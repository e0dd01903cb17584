"""Files of release 0.1.0 open whole with today's tool and library."""

import hashlib
import shutil
from pathlib import Path

import pytest
import tomli

import buildcfg
from buildcfg.inputs.catalog import load_catalog
from buildcfg.outputs.lock import require_within
from tests.config.support import ROOT, pairs
from tests.released.record import record

# Of what `buildcfg list instances` printed in that release.
IDS_SHA256 = "7e64529acf06cf5b5e12cb6add277215057f932d8e0edbf048ce50d2ed412f79"


def locked(path):
    instances = tomli.loads(Path(path).read_text())["instances"]
    return {(target, name) for target, names in instances.items() for name in names}


def test_the_record_has_every_id_of_the_release():
    ids = "".join(f"{name}\n" for name in sorted(load_catalog().releases[0].calls))
    assert hashlib.sha256(ids.encode()).hexdigest() == IDS_SHA256


def test_the_released_catalog_still_expands_to_those_ids():
    kept = (ROOT / "library/released/0.1.0.toml").read_text()
    assert record(load_catalog(Path("library"))) + "\n" == kept


def test_no_tile_that_trimming_has_excluded_became_the_one_for_any_shape():
    """A ck.toml from a trace may exclude every other released tile by id."""
    catalog, old = load_catalog(), load_catalog(Path("library"))
    excludable = catalog.mask_of_ids(i.id for i in old.instances if not i.takes_any_shape)
    served = {
        (i.call, i.family)
        for i in catalog.select(catalog.everything & ~excludable)
        if i.takes_any_shape
    }
    assert served >= {(i.call, i.family) for i in old.instances if i.takes_any_shape}


@pytest.mark.parametrize("config", ["plain/ck.toml", "traced/model.toml", "foreign/ck.toml"])
def test_a_configuration_builds_what_its_lock_lists(config):
    plan = require_within(buildcfg.resolve(buildcfg.load(config, environ={})))
    catalog, listed = plan.catalog, locked(Path(config).with_name("ck.lock"))
    alive = {(t, catalog.successors.get(n, n)) for t, n in listed if n not in catalog.retired}
    assert pairs(plan) >= alive
    stand_ins = (catalog.instances[catalog.positions[name]] for _, name in pairs(plan) - alive)
    assert {instance.call for instance in stand_ins} <= set(catalog.retired.values())


def test_a_trace_and_a_tuning_file_keep_the_same_kinds(cli):
    traces = ["traced/model.trace", "traced/model.tuning"]
    assert (
        cli("init", "--from-trace", *traces, "--gpu-targets=cpu,gfx942", catalog=None).status == 0
    )
    new, old = (buildcfg.resolve(buildcfg.load(p)) for p in ("ck.toml", "traced/model.toml"))
    old = require_within(old)  # its rules name no later epilogue, so only its lock leaves them out
    for pack, other in zip(new.packs, old.packs, strict=True):
        assert {i.kind for i in pack.instances} == {i.kind for i in other.instances}


def test_traces_with_byte_order_marks_may_be_joined(cli):
    trace, tuning = (Path(f"traced/model.{kind}").read_text() for kind in ("trace", "tuning"))
    written = []
    for text in (
        trace + tuning,
        f"\ufeff{trace}\ufeff{tuning}",
        f"\ufeff{trace[:-1]}\ufeff{tuning}",
    ):
        Path("joined").write_text(text, encoding="utf-8")
        assert cli("init", "--force", "--from-trace", "joined", catalog=None).status == 0
        written.append(Path("ck.toml").read_text())
    assert len(set(written)) == 1


def test_a_scan_takes_the_released_catalog_and_rules(cli):
    shutil.copytree(ROOT / "examples/foreign/instances", "foreign/instances")
    result = cli("scan", "foreign/instances", "--out", "foreign/catalog.toml", catalog=None)
    assert result.status == 0, result.err
    plan = buildcfg.resolve(buildcfg.load("foreign/ck.toml"))
    assert pairs(plan) == locked("foreign/ck.lock")


def test_each_configuration_has_its_own_lock(cli):
    before = Path("plain/ck.lock").read_bytes()
    Path("plain/b.toml").write_text('ops = "reduce"')
    assert cli("lock", "--config", "plain/b.toml", catalog=None).status == 0
    assert Path("plain/ck.lock").read_bytes() == before
    assert cli("lock", "--check", "--config", "plain/b.toml", catalog=None).status == 0
    assert {name.split("_")[0] for _, name in locked("plain/b.lock")} == {"reduce"}


def test_another_tool_s_lock_is_not_replaced(cli):
    Path("uv.toml").write_text('ops = "reduce"')
    Path("uv.lock").write_text("version = 1\n")
    assert cli("lock", "--config", "uv.toml", catalog=None).status == 2
    assert Path("uv.lock").read_text() == "version = 1\n"

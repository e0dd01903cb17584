"""The selection rule on random selections."""

import json
import re

from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from buildcfg import InputError
from buildcfg.base.errors import Problems
from buildcfg.inputs.catalog import load_catalog
from buildcfg.outputs.emit.tree import generated_files
from buildcfg.selection import select
from buildcfg.selection.flags import arguments
from tests.config.support import KERNELS, config_of, keywords, pairs, plan_of

CATALOG = load_catalog(KERNELS)
NAMES = {
    "op": list(CATALOG.ops),
    "dtype": list(CATALOG.by_dtype),
    "target": ["cpu", "gfx906", "gfx942", "gfx1100", "gfx12-generic", "sm_90a"],
    "layout": sorted(filter(None, CATALOG.by_layout)),
    "family": sorted(CATALOG.by_family),
    "id": [instance.id for instance in CATALOG.instances],
    "tile": ["any", "big", "row"],
    "epilogue": ["none", "bias", "bias_relu"],
}
seeded = settings(
    max_examples=50,
    phases=[Phase.generate],  # shrinking a failure takes minutes, and they are small as they come
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def some(key, most=4):
    return st.lists(st.sampled_from(NAMES[key]), min_size=1, max_size=most, unique=True)


rules = st.lists(st.sampled_from(list(NAMES)), min_size=1, max_size=2, unique=True).flatmap(
    lambda keys: st.fixed_dictionaries({key: some(key, 2) for key in keys})
)
selections = st.fixed_dictionaries(
    {
        "gpu_targets": some("target", 3),
        "exclude": st.lists(rules, max_size=3),
        "include": st.lists(rules, max_size=3),
    },
    optional={
        "dtypes": some("dtype"),
        "ops": some("op"),
        "layouts": some("layout", 2),
        "families": some("family", 6),
        "axis": st.fixed_dictionaries({}, optional={a: some(a, 2) for a in ("tile", "epilogue")}),
    },
)


def flags_of(selection):
    def text(rule):
        return ",".join(f"{key}={'|'.join(values)}" for key, values in rule.items())

    return selection | {kind: [*map(text, selection[kind])] for kind in ("exclude", "include")}


def decide(selection):
    """Also for a selection that `resolve` would refuse."""
    return select(config_of(**flags_of(selection)), Problems())


def valid_plan(selection):
    try:
        return plan_of(**flags_of(selection))
    except InputError:
        assume(False)


def by_the_book(selection, target, instance):
    """The rule as the manual states it, one pair at a time."""

    epilogue, axes = dict(instance.parameters).get("epilogue"), selection.get("axis", {})

    def runs(other):
        served = target.families.get(other.family, ())
        return other.inputs[0] in served and set(other.inputs) <= set(target.dtypes)

    def matches(rule):
        has = {"dtype": instance.inputs, "target": [target.name], "epilogue": [epilogue]}
        return all(set(rule[key]) & set(has.get(key) or [getattr(instance, key)]) for key in rule)

    siblings = [other for other in CATALOG.instances if other.op == instance.op]
    layouts = {other.layout for other in siblings} & set(selection.get("layouts", ()))
    listed = (
        set(instance.inputs) <= set(selection.get("dtypes", NAMES["dtype"]))
        and instance.op in selection.get("ops", NAMES["op"])
        and instance.family in selection.get("families", NAMES["family"])
        and (not layouts or instance.layout in layouts)
        and instance.tile in axes.get("tile", NAMES["tile"])
        and (instance.op != "gemm_fused" or epilogue in axes.get("epilogue", [epilogue]))
    )
    includes = [rule for rule in selection["include"] if matches(rule)]
    twin = instance.family == "dl" and any(
        other.family != "dl" and other.inputs == instance.inputs and runs(other)
        for other in siblings
    )
    asked = "dl" in selection.get("families", ()) or any({"family", "id"} & {*r} for r in includes)
    wanted = (listed or bool(includes)) and not any(map(matches, selection["exclude"]))
    return runs(instance) and wanted and (asked or not twin)


@seeded
@given(selections)
def test_the_plan_follows_the_rule(selection):
    for pack in decide(selection).packs:
        built = set(pack.instances)
        for instance in CATALOG.instances:
            reasons = pack.reasons(instance)
            assert {reason.built for reason in reasons} == {instance in built}
            if reasons[0].cause != "needed":
                assert (instance in built) == by_the_book(selection, pack.target, instance)


@seeded
@given(selections, st.randoms(use_true_random=False))
def test_order_never_matters(selection, random):
    def shuffled(value):
        if isinstance(value, dict):
            return {key: shuffled(value[key]) for key in shuffled(list(value))}
        return [*map(shuffled, random.sample(value, len(value)))] if type(value) is list else value

    files = generated_files(decide(selection), "c")
    assert generated_files(decide(shuffled(selection)), "c") == files


@seeded
@given(selections, rules)
def test_an_exclude_never_adds_and_an_include_never_removes(selection, rule):
    before = pairs(decide(selection))
    assert pairs(decide(selection | {"exclude": [*selection["exclude"], rule]})) <= before
    assert pairs(decide(selection | {"include": [*selection["include"], rule]})) >= before


@seeded
@given(selections)
def test_headers_lists_sources_and_manifest_agree(selection):
    files = generated_files(valid_plan(selection), "c")
    manifest = json.loads(files["manifest.json"])
    instances = manifest["instances"]
    rows = {(i["op"], dtype, i["target"]) for i in instances for dtype in i["dtypes"]}
    rows |= {(c["op"], c["dtype"], c["target"]) for c in manifest["composed"]}
    header = files["include/ck/config.h"]
    assert set(re.findall(r'ROW\("(\w+)", "(\w+)", "(\S+)"\)', header)) == rows
    assert (set(manifest["ops"]), set(manifest["dtypes"])) == (
        {r[0] for r in rows},
        {r[1] for r in rows},
    )
    switches = {f"ENABLE_{dtype}" for dtype in manifest["dtypes"]}
    switches |= {f"ENABLE_OP_{op}" for op in manifest["ops"]}
    switches |= {f"USE_{instance['family']}" for instance in instances}
    assert set(re.findall(r"#define CK_(\w+) 1", header)) == {name.upper() for name in switches}

    lists = {
        name: re.findall(r'"(.*)"', values)
        for name, values in re.findall(r"set\((\w+)(.*?)\)", files["instances.cmake"], re.DOTALL)
    }
    assert lists["CK_UNITS"] == [unit["id"] for unit in manifest["units"]]
    assert lists["CK_UNIT_FILES"] == [unit["file"] for unit in manifest["units"]]
    assert set(lists["CK_UNIT_SOURCES"]) == {name for name in files if name.endswith(".cpp")}
    for unit, source in zip(lists["CK_UNITS"], lists["CK_UNIT_SOURCES"], strict=True):
        symbols = [instance["symbol"] for instance in instances if instance["unit"] == unit]
        assert re.findall(r"CK_KERNEL\((\w+),", files[source]) == symbols != []


@seeded
@given(selections)
def test_the_flags_for_one_target_give_its_part_of_the_plan(selection):
    plan = valid_plan(selection)
    for pack in plan.packs:
        (again,) = plan_of(**keywords(arguments(plan, [pack.target]))).packs
        assert again.digest == pack.digest


@seeded
@given(selections, st.data())
def test_a_fix_adds_the_missing_kernel_and_loses_nothing(selection, data):
    plan = valid_plan(selection)
    pack = plan.packs[data.draw(st.integers(0, len(plan.packs) - 1))]
    record = json.loads(generated_files(plan, "c")[f"{pack.folder}/reasons.json"])
    rows = [r for r in record["absent"] if record["reasons"][r["reason"]]["kind"] == "left_out"]
    assume(rows)
    row = data.draw(st.sampled_from(rows))
    fix = keywords(record["reasons"][row["reason"]]["arguments"])
    fixed = plan_of(**fix, gpu_targets=record["gpu_targets"])
    assert pairs(fixed) >= pairs(plan)
    still_absent = json.loads(generated_files(fixed, "c")[f"{pack.folder}/reasons.json"])["absent"]
    assert row | {"reason": 0} not in [other | {"reason": 0} for other in still_absent]

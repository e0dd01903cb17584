"""Speeds files: from ck.toml to a pack's index."""

import re

import pytest

from buildcfg.inputs.speeds import speeds_on, tile_key
from buildcfg.outputs.emit.index import index
from tests.config.support import plan_of

CONFIG = 'dtypes = ["fp16", "bf16"]\nops = ["gemm"]\nspeeds = ["mine.toml"]\n'
TILE = "gemm_16bit_xdl_128x128"


def speeds(target="gfx942", figures="start = 1200, task_step = 70", tile=TILE):
    return f'target = "{target}"\n[nanoseconds]\n{tile} = {{ {figures} }}\n'


def figures_in_index(config, target):
    """{id: its figures}, of the instances that have any."""
    plan = plan_of(config, catalog=None, gpu_targets=target)
    text = index(plan, plan.packs[0], {unit.id: (1, 0) for unit in plan.units})
    return dict(re.findall(r"^instance id=(\S+) .*? (ns_.*)", text, re.MULTILINE))


def test_figures_reach_every_instance_of_their_tile_and_target(write):
    write(speeds("MI300X"), "project/mine.toml")
    config = write(CONFIG, "project/ck.toml")
    layouts = ("mk_kn", "mk_nk", "km_kn", "km_nk")
    ids = [f"gemm_{dtype}_{each}_xdl_128x128" for dtype in ("fp16", "bf16") for each in layouts]
    assert figures_in_index(config, "gfx942") == dict.fromkeys(ids, "ns_start=1200 ns_task_step=70")
    assert figures_in_index(config, "gfx950") == {}


def test_a_users_figures_replace_the_shipped_ones_of_that_tile(write):
    write(speeds("sm_90a", "start = 7", "gemm_16bit_wgmma_64x64"), "mine.toml")
    found = figures_in_index(write(CONFIG), "sm_90a")
    assert found["gemm_fp16_mk_nk_wgmma_64x64"] == "ns_start=7"
    assert "ns_task_step" in found["gemm_fp16_mk_nk_wgmma_128x256"]


def test_the_shipped_figures_are_of_todays_tiles(write):
    plan = plan_of(catalog=None, gpu_targets="sm_90a", dtypes="all")
    keys = {
        tile_key(each.kernel, each.inputs[0], each.layout, each.family, each.tile): each
        for each in plan.packs[0].instances
    }
    shipped = speeds_on("sm_90a", ())
    assert shipped.keys() <= keys.keys()
    fitted = (key for key, each in keys.items() if key.startswith(("gemm_16bit", "conv_")))
    assert [key for key in fitted if "16bit" in key and key not in shipped] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "there is no speeds file at"),
        (speeds(figures="start = 1, task_stepp = 2"), 'did you mean "task_step"'),
        (speeds(figures="task = 2"), "a tile needs a `start` above zero"),
        (speeds(figures="start = -1"), "mine.toml:3"),
        (speeds(figures="start = 1.5"), "mine.toml:3"),
        (speeds("gfx9420"), "mine.toml:1"),
        (speeds(tile="gemm_16bit_xdl_128x129"), f'did you mean "{TILE}"'),
        ("format = 2\n" + speeds(), "format"),
    ],
)
def test_a_bad_file_is_explained(cli, write, text, message):
    write(CONFIG)
    if text:
        write(text, "mine.toml")
    assert message in cli("plan", "--gpu-targets", "gfx942", catalog=None).err

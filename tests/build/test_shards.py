"""Shards cut a plan evenly, and merge gives the wheel of one machine."""

import json
import shutil

import pytest

import buildcfg as api
from buildcfg.base.errors import InputError
from buildcfg.build.shards import Shard, cut
from buildcfg.selection.cost import unit_cost
from tests.build.checkout import SMALL, TARGETS, files_of, write_zip


@pytest.fixture(scope="module")
def parts(workshop, tmp_path_factory):
    """Four shards of three units, so one is empty. Only the first builds the runtime."""
    root = tmp_path_factory.mktemp("parts")
    for number in range(1, 5):
        folder = ["--build-dir", root / "work"] if number > 1 else []
        flags = [f"--shard={number}/4", "--dist-dir", root / str(number), *folder]
        workshop.build(*SMALL, *TARGETS, *flags)
    return [root / str(number) for number in range(1, 5)]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 16, 256])
def test_parts_are_stable_disjoint_complete_and_even(count):
    units = api.resolve(api.load(gpu_targets="cpu,gfx942,gfx11,sm_90a", environ={})).units
    parts = cut(units, count)
    assert parts == cut(units[::-1], count)
    assert sorted(unit.id for part in parts for unit in part) == sorted(unit.id for unit in units)
    loads = [sum(unit_cost(unit).seconds for unit in part) for part in parts]
    largest = max(unit_cost(unit).seconds for unit in units)
    assert max(loads) - min(loads) <= max(0.15 * min(loads), largest + 0.1)


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "1/0", "a/b", "-1/2", "1/257", ""])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(InputError, match="must be I/N"):
        Shard.parse(text)


def test_merge_gives_the_very_wheels(workshop, parts, wheel, split_wheels, tmp_path):
    workshop.buildcfg("merge", *parts[::-1], "--dist-dir", tmp_path / "a")
    workshop.buildcfg("merge", *parts, parts[1], "--split", "--dist-dir", tmp_path / "b")
    for folder, expected in (("a", [wheel]), ("b", split_wheels)):
        found = {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        assert found == {path.name: path.read_bytes() for path in expected}


@pytest.mark.parametrize("absent", [1, 3, 4])
def test_a_missing_shard(workshop, parts, tmp_path, absent):
    given = [part for part in parts if part.name != str(absent)]
    result = workshop.buildcfg("merge", *given, "--dist-dir", tmp_path, status=1)
    assert f"missing shard {absent}/4" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_shard_of_another_selection(workshop, parts, tmp_path):
    flags = ["--ops=softmax", "--dtypes=bf16", "--shard=4/4", "--build-dir", tmp_path / "work"]
    foreign = workshop.build(*flags, "--dist-dir", tmp_path / "part").wheel
    error = workshop.buildcfg("merge", *parts[:3], foreign, status=1).stderr
    assert f"{foreign} is of another build" in error
    assert "selection" in error


def test_a_part_of_other_sources_or_format_or_cut_short(workshop, parts, tmp_path):
    path = tmp_path / "copy.ckpart"
    shutil.copy(next(parts[1].iterdir()), path)
    files = files_of(path)
    record = json.loads(files["part.json"])

    def error_with(**changes):
        write_zip(path, files | {"part.json": json.dumps(record | changes)})
        return workshop.buildcfg("merge", parts[0], tmp_path, *parts[2:], status=1).stderr

    assert "differ in sources" in error_with(origin=record["origin"] | {"sources": "0"})
    assert "has format 2" in error_with(format=2)
    path.write_bytes(path.read_bytes()[:-40])
    assert "is damaged" in workshop.buildcfg("merge", tmp_path, status=1).stderr

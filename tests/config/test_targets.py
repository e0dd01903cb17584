import os

import pytest

from buildcfg import InputError
from buildcfg.inputs.targets import TARGETS, every_target, native, parse_targets
from buildcfg.inputs.targets.products import PRODUCTS
from tests.config.support import config_of


def names(text):
    return " ".join(target.name for target in parse_targets(text))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gfx90a;gfx942;", "gfx90a gfx942"),
        (" GFX942  gfx90a,gfx942", "gfx90a gfx942"),
        ("gfx90a+gfx942", "gfx90a gfx942"),
        ("['gfx90a', \"gfx942\"]", "gfx90a gfx942"),
        ("gfx9", "gfx9-generic gfx908 gfx90a gfx942 gfx950"),
        ("gfx10", "gfx10-1-generic gfx10-3-generic"),
        ("gfx11,gfx1100", "gfx11-generic gfx1100"),
        ("gfx12", "gfx12-generic"),
        ("gfx110X-all", "gfx1100 gfx1101 gfx1102 gfx1103"),
        ("gfx94X-dcgpu", "gfx942"),
        ("gfx906-dgpu gfx908-dcgpu gfx90a-dcgpu gfx90c-igpu", "gfx906 gfx908 gfx90a gfx90c"),
        ("gfx90X-dcgpu", "gfx906 gfx908 gfx90a"),
        ("gfx101X-all", "gfx1010 gfx1011 gfx1012"),
        ("gfx103X-dgpu", "gfx1030 gfx1031 gfx1032 gfx1034"),
        ("gfx103X-igpu", "gfx1033 gfx1035 gfx1036"),
        ("gfx125X-dcgpu", "gfx1250"),
        ("gfx120x", "gfx1200 gfx1201"),
        ("gfx90a:xnack+,gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a:xnack++gfx942", "gfx90a:xnack+ gfx942"),
        ("gfx90a:xnack+gfx942", "gfx90a:xnack+ gfx942"),
        ("gfx90a:xnack-+gfx942", "gfx90a:xnack- gfx942"),
        ("gfx942:XNACK-:sramecc+", "gfx942:sramecc+:xnack-"),
        ("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack-"),
        ("MI300X", "gfx942"),
        ("cpu RX 7900 XTX MI250", "cpu gfx1100 gfx90a"),
        ("AMD Radeon RX 7900 XTX;rx7800xt", "gfx1100 gfx1101"),
        ("NVIDIA H100 80GB HBM3, GeForce RTX 4090", "sm_89 sm_90a"),
        ("AMD Instinct MI250X/MI250", "gfx90a"),
        ("NVIDIA RTX 6000 Ada Generation, NVIDIA A10G", "sm_86 sm_89"),
        ("A100 H100 MI100 80 sm86", "gfx908 sm_80 sm_86 sm_90a"),
        ("8.0;8.6 sm90 9.0a", "sm_80 sm_86 sm_90 sm_90a"),
        ("89-real compute_80", "sm_80 sm_89"),
    ],
)
def test_spellings(typed, meant):
    assert names(typed) == meant


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("NVIDIA GeForce RTX 5090", "list products"),
        ("RTX 5500", "list products"),  # not the RX 5500
        ("RTX A5500", "list products"),  # nor the W5500
        ("Quadro RTX 6000", "list products"),  # not the Ada one
        ("V100", "list products"),
        ("B200", "list products"),
        ("MI250X/MI300X", "did you mean"),
        ("RX 7900 XTZ", 'did you mean "RX 7900 XT"'),
        ("MI300Z", 'did you mean "MI300"'),
        ("1100", 'did you mean "gfx1100"'),
        ("gf1100", 'did you mean "gfx1100"'),
        ("amd", "only in a rule"),
    ],
)
def test_an_unknown_gpu_is_one_error_that_suggests_no_other_chip(typed, hint):
    with pytest.raises(InputError) as caught:
        config_of(gpu_targets=f"cpu {typed} gfx942")
    (problem,) = caught.value.problems
    assert problem.message == f'unknown target "{typed}"'
    assert hint in problem.hint


def test_every_name_reads_back():
    for target in every_target():
        assert parse_targets(target.name) == parse_targets(target.file_name) == (target,)
        assert target.identifier.isidentifier()
    assert len({target.identifier for target in every_target()}) == len(every_target())
    for target, products in PRODUCTS.items():
        assert {names(product) for product in products} == {target}


@pytest.mark.parametrize(
    "typed", ["gfx90a,gfx90a:xnack+", "gfx90a:xnack+,gfx90a:sramecc+", "gfx9,gfx942:xnack-"]
)
def test_overlap(typed):
    with pytest.raises(InputError, match="overlap"):
        parse_targets(typed)


@pytest.mark.parametrize("name", ["gfx906", "gfx90c", "gfx1033", "gfx1250", "gfx9-generic"])
def test_a_prefix_implies_no_matrix_unit(name):
    assert list(TARGETS[name].families) == ["dl"]


def test_a_generic_can_do_only_what_all_its_chips_can():
    for generic in (target for target in TARGETS.values() if target.generic):
        for chip in map(TARGETS.get, generic.runs_on):
            assert (generic.wave, generic.matrix) == (chip.wave, chip.matrix)
            assert set(generic.dtypes) <= set(chip.dtypes)
            assert set(generic.features) <= set(chip.features)
    assert "fp8" not in TARGETS["gfx9-4-generic"].dtypes


@pytest.fixture
def machine(write, tmp_path, monkeypatch):
    """A machine whose only programs are those that a test gives it."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(native, "_KFD_NODES", tmp_path / "nodes")

    def install(name, output):
        write(f"#!/bin/sh\n: > '{tmp_path}/ran'\nprintf '{output}'\n", name).chmod(0o755)

    return install


def test_only_native_probes(machine, write):
    machine(
        "rocminfo", "  Name: gfx803\\n  Name: gfx1100\\n Name: amdgcn-amd-amdhsa--gfx11-generic"
    )
    machine("nvidia-smi", "9.0\\n")
    path = write('[presets.here]\ngpu_targets = "native"')
    assert [target.name for target in config_of(path, gpu_targets="gfx942").targets] == ["gfx942"]
    assert not os.path.lexists("ran")
    assert [t.name for t in config_of(path, preset="here").targets] == ["gfx1100", "sm_90a"]


def test_native_without_rocm_asks_the_kernel_driver(machine, write):
    with pytest.raises(InputError, match="no supported GPU"):
        config_of(gpu_targets="native")
    write("gfx_target_version 0\n", "nodes/0/properties")
    write("simd_count 4\ngfx_target_version 90010\n", "nodes/1/properties")
    assert [target.name for target in config_of(gpu_targets="native").targets] == ["gfx90a"]

import os

import pytest

from buildcfg import InputError
from buildcfg.inputs.targets import (
    ALIASES,
    TARGETS,
    every_target,
    native,
    parse_pattern,
    parse_targets,
)
from buildcfg.inputs.targets.products import PRODUCTS
from buildcfg.inputs.targets.table import FOREIGN_TARGETS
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
        ("80;90a", "sm_80 sm_90a"),
        ("7.5;8.0;9.0+PTX", "ptx_90 sm_75 sm_80 sm_90"),
        ("80-real;120-virtual", "ptx_120 sm_80"),
        ("100f 12.0a", "sm_100 sm_120"),
        ("80;90a+ptx", "ptx_90 sm_80 sm_90a"),
        ("Ampere+PTX, RTX 4090+PTX", "ptx_86 ptx_89 sm_80 sm_86 sm_89"),
        ("Tesla T4, Jetson AGX Orin, NVIDIA B200", "sm_100 sm_75 sm_87"),
        ("NVIDIA GeForce RTX 5090, NVIDIA RTX PRO 6000 Blackwell Server Edition", "sm_120"),
        ("Ampere;Ada", "sm_80 sm_86 sm_89"),
        ("dcgpu-all", "gfx1250 gfx908 gfx90a gfx942 gfx950"),
        ("RX 6700S, RX 6800S", "gfx1032"),
        ("AMD Radeon RX 6800M", "gfx1031"),
        ("AMD Radeon(TM) RX 7600M XT", "gfx1102"),
        ("AMD Instinct MI300X VF cpu", "cpu gfx942"),
        ("AMD Instinct MI300X HF;AMD Instinct MI300A APU", "gfx942"),
        ("AMD Instinct MI250X / MI250", "gfx90a"),
        ("AMD Radeon PRO W7900 Dual Slot, AMD Radeon PRO V710 MxGPU", "gfx1100 gfx1101"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "sm_80"),
        ("NVIDIA GH200 144G HBM3e, NVIDIA GH200 480GB, NVIDIA H20-3e", "sm_90a"),
        ("NVIDIA A10-4Q, NVIDIA GeForce RTX 3070 Ti Laptop GPU", "sm_86"),
        ("NVIDIA GeForce RTX 4090 D", "sm_89"),
    ],
)
def test_spellings(typed, meant):
    assert names(typed) == meant


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("NVIDIA GeForce GTX 1080", "list products"),
        ("RTX 5500", "list products"),  # not the RX 5500
        ("RTX A5500", "list products"),  # nor the W5500
        ("Quadro RTX 6000", "list products"),  # not the Ada one
        ("V100", "list products"),
        ("P100", "list products"),
        ("MI250X/MI300X", "did you mean"),
        ("RX 7900 XTZ", 'did you mean "RX 7900 XT"'),
        ("MI300Z", 'did you mean "MI300"'),
        ("RX 6900M", "list products"),  # a laptop's chip is not the card's
        ("RX 6700 XTZ", "list products"),  # that number has two chips
        ("MI430X", "list products"),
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


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gfx940;gfx941:xnack-;gfx942", "gfx940 gfx941:xnack- gfx942"),
        ("7.0 7.5;8.0+PTX 12.0+ptx", "sm_120 sm_70 sm_75 sm_80"),
        ("7.2;9.0a;10.0f;12.1a+PTX", "sm_100f sm_121a sm_72 sm_90a"),
        ("61-virtual;86-real;90a;120a-real", "sm_120a sm_61 sm_86 sm_90a"),
        ("Turing, Tesla V100-SXM2-16GB, NVIDIA B200", "sm_100a sm_70 sm_75"),
    ],
)
def test_targets_that_only_other_libraries_have(typed, meant):
    assert " ".join(map(str, parse_targets(typed, foreign=True))) == meant
    with pytest.raises(InputError, match="unknown target"):
        parse_targets(typed)


def test_a_foreign_target_is_in_none_of_our_families():
    assert not FOREIGN_TARGETS.keys() & TARGETS.keys()
    for family in ALIASES:
        assert not {t.name for t in parse_pattern(family).members} & FOREIGN_TARGETS.keys()
    assert parse_pattern("nvidia").matches(FOREIGN_TARGETS["sm_70"])
    with pytest.raises(InputError, match="no kernels for sm_70"):
        parse_pattern("sm_70", foreign=False)
    with pytest.raises(InputError, match="unknown target"):
        parse_targets("+PTX", foreign=True)


def test_which_chips_load_a_cubin_or_ptx():
    assert TARGETS["sm_80"].runs_on == ("sm_80", "sm_86", "sm_89")  # Orin takes only its own
    assert TARGETS["sm_100"].runs_on == ("sm_100", "sm_103")
    assert TARGETS["ptx_110"].runs_on == ("sm_110", "sm_120", "sm_121")
    assert parse_pattern("sm_90..", foreign=False).matches(TARGETS["ptx_90"])
    assert [TARGETS[n].oldest_cuda for n in ("sm_75", "sm_120", "sm_110")] == [
        (12, 4),
        (12, 8),
        (13, 0),
    ]


def test_a_range_of_nvidia_chips():
    def members(word):
        return {target.name for target in parse_pattern(word).members}

    assert members("sm_89..sm_90") == {"sm_89", "sm_90", "sm_90a"}
    assert members("sm_121..") == {"sm_121", "sm_121a", "sm_121f"}
    with pytest.raises(InputError, match="holds no target"):
        parse_pattern("sm_90..sm_80")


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
            kept = {"CDNA4": "CDNA3"}.get(chip.matrix, chip.matrix)  # it has those instructions too
            assert (generic.wave, generic.matrix) == (chip.wave, kept)
            assert set(generic.dtypes) <= set(chip.dtypes)
            assert set(generic.features) <= set(chip.features)
    assert "fp8" not in TARGETS["gfx9-4-generic"].dtypes


@pytest.fixture
def machine(write, tmp_path, monkeypatch):
    """A machine whose only programs are those that a test gives it."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(native, "_KFD_NODES", tmp_path / "nodes")
    monkeypatch.delenv("HSA_OVERRIDE_GFX_VERSION", raising=False)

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


def test_native_names_the_cards_that_it_leaves_out(machine):
    machine("rocminfo", "Name: gfx803\\nName: gfx803\\nName: gfx1100\\n")
    machine("nvidia-smi", "7.0\\n10.1\\n")
    notes = []
    assert [target.name for target in native.native_targets(notes=notes)] == ["gfx1100"]
    for note, chip in zip(notes, ["gfx803", "sm_70", "sm_101a"], strict=True):
        assert chip in note
    found = native.native_targets(foreign=True)
    assert [target.name for target in found] == ["gfx1100", "gfx803", "sm_101a", "sm_70"]


def test_native_follows_rocms_override(machine, write, monkeypatch):
    for node, version in enumerate([0, 100301, 110003]):
        write(f"gfx_target_version {version}\n", f"nodes/{node}/properties")
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    assert [target.name for target in config_of(gpu_targets="native").targets] == ["gfx1030"]
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION_2", "9.0.10")
    assert [t.name for t in config_of(gpu_targets="native").targets] == ["gfx1030", "gfx90a"]
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "gfx1030")
    with pytest.raises(InputError, match='HSA_OVERRIDE_GFX_VERSION: error: "gfx1030" is no'):
        config_of(gpu_targets="native")

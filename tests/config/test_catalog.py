"""Catalogs: how they expand, what they may not say, and those of other projects."""

import json

import pytest

from buildcfg import InputError
from buildcfg.inputs.catalog import load_catalog
from buildcfg.outputs.emit.tree import generated_files
from tests.config.support import KERNELS, SOURCES, built, plan_of


def test_ids_are_derived():
    ids = {instance.id for instance in load_catalog(KERNELS).instances}
    assert {
        "gemm_fp16_mk_kn_wgmma_big",
        "gemm_int8_to_int32_km_kn_dl_any",
        "gemm_fp16_fp8_mk_kn_xdl_any",
        "gemm_fused_fp32_mk_kn_simd_any_bias_relu",
        "softmax_fp16_dl_row",
    } <= ids
    # The tile `big` is restricted by op, and to signatures whose every input is fp16.
    assert len([name for name in ids if "_big" in name]) == 2 + 2


def test_the_shipped_catalog_has_its_shared_headers():
    import tomli

    catalog = load_catalog()
    headers = tomli.loads(catalog.path.read_text())["abi"]
    assert {(catalog.path.parent / name).resolve() for name in headers} <= set(catalog.files)


def test_the_abi_hash_follows_the_headers(write):
    path = write('abi = ["a.hpp"]\nop.x.instances = [{ source = "x.cpp" }]', "catalog.toml")
    hashes = []
    for text in ("int a;\n", "int a;\r\n", "long a;\n"):
        write(text, "a.hpp")
        hashes.append(load_catalog(path).abi)
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            'tiles = ["row"]',
            'tiles = ["rwo"]',
            r'catalog.toml:\d+:1: error: unknown tile set "rwo"',
        ),
        ('"fp64", ', '"fp46", ', 'did you mean "fp64"'),
        ('"fp64", ', '"fp64 ->", ', "is not a signature"),
        ('"fp64", ', '"fp32", ', "two instances have the id"),
        ('"gemm_fused", "normalize"]', '"gemm_layernorm"]', "cannot be composed of"),
        ('["conv_*"]', '["pool*"]', "matches no op"),
        ("conv_bwd =", "softmax =", "needs a name that no op has"),
        ('["tiles.toml"]', '["/tiles.toml"]', "matches no file"),
        ('{ epilogue = "none" }', '{ layout = "none" }', "cannot be the name of a parameter"),
        ('kernel = "softmax"', 'kernal = "softmax"', 'did you mean "kernel"'),
        ('kernel = "softmax"', 'source = "softmax.cpp"', "nothing in it multiplies out"),
        ('name = "small"', "format = 2", "has format 2"),
        ("threads = 384", 'threads = "384"', r'tiles.toml:11:11: error: "threads" takes a whole'),
        ('["wgmma"]', '["wgma"]', r'tiles.toml:8:11: error: unknown family "wgma"'),
        # Names go into C++ as they are.
        ('"bias_relu"', '"x; int y"', "is not a parameter value"),
        ('"km_kn"', '"a*/b"', "is not a valid name"),
        ("[op.gemm_layernorm]", '[op."../x"]', "is not a valid name"),
        ('name = "small"', 'macro_prefix = "../CK"', "is not a valid macro name"),
        ("ck/cpu/{kernel}.hpp", 'a\\"\\n#error', "is not a valid header"),
        ("ck::cpu::{kernel}", "x>) int", "is not a valid template"),
    ],
)
def test_faults(old, new, message, write):
    write(KERNELS.with_name("tiles.toml").read_text().replace(old, new), "tiles.toml")
    with pytest.raises(InputError, match=message):
        load_catalog(write(KERNELS.read_text().replace(old, new), "catalog.toml"))


@pytest.mark.parametrize("source", ["../a.cpp", "/a.cpp", "a;b.cpp", "a[.cpp", "a\\nb.cpp"])
def test_source_paths_that_are_refused(source, write):
    with pytest.raises(InputError, match="is not a valid source path"):
        load_catalog(write(f'op.x.instances = [{{ source = "{source}" }}]'))


def test_families_of_another_project_run_where_it_says():
    plan = plan_of(catalog=SOURCES, gpu_targets="gfx11,gfx90a,gfx950", ops="gemm")
    assert built(plan, "id", "gfx11-generic") == {"gemm.wmma_f16", "gemm.wmma_i4"}
    assert built(plan, "id", "gfx90a") == {"gemm.xdl_f16", "gemm.xdl_f32", "gemm.dl_f16"}
    assert built(plan, "id", "gfx950") == {"gemm.dl_f16"}
    with pytest.raises(InputError, match="can run nothing in this catalog"):
        plan_of(catalog=SOURCES)


def test_only_files_without_a_family_have_fp8_on_every_gpu(write):
    catalog = write(
        SOURCES.read_text().replace('"f32"', '"f8"').replace("f32 f32", "f16 f8"), "c.toml"
    )
    plan = plan_of(catalog=catalog, gpu_targets="gfx90a,gfx942", exclude="id=*f16|*index")
    assert built(plan, "id", "gfx90a") == {"pool.f32"}
    assert built(plan, "id", "gfx942") == {"pool.f32", "gemm.xdl_f32"}


def test_a_tile_can_be_a_twin(write):
    twin = '[[product]]\nname = "old"\nfamily = ["mma"]\ntwin_of = ["wgmma"]\n'
    write(KERNELS.with_name("tiles.toml").read_text() + twin, "tiles.toml")
    flags = {"catalog": write(KERNELS.read_text(), "c.toml"), "gpu_targets": "sm_90,sm_90a"}
    half = {"op": "gemm", "family": "mma", "inputs": ("fp16", "fp16")}
    plan = plan_of(**flags)
    assert built(plan, "tile", "sm_90a", **half) == {"any"}
    assert built(plan, "tile", "sm_90", **half) == {"any", "old"}
    assert built(plan, "tile", "sm_90a", op="conv_fwd") == {"any", "old"}
    assert built(plan_of(**flags, families="mma"), "tile", "sm_90a", **half) == {"any", "old"}


def test_the_tree_of_another_project():
    plan = plan_of(catalog=SOURCES, gpu_targets="gfx11,gfx1100", dtypes="fp16")
    files = generated_files(plan, "c")
    headers = {f"include/other/{name}" for name in ("config.h", "config.hpp")}
    assert set(files) == headers | {"instances.cmake", "manifest.json"}
    sources = ["gemm/wmma_f16.cpp", "grouped/2D/wmma f16.cpp", "pool/index.cpp"]
    assert {i["source"] for i in json.loads(files["manifest.json"])["instances"]} == set(sources)
    listed = "".join(f'\n  "{source}"' for source in sources)
    assert f"set(CK_SOURCES{listed})" in files["instances.cmake"]
    assert files["instances.cmake"].count('"gfx11-generic,gfx1100"') == 3
    header = files["include/other/config.h"]
    for name in ("OTHER_ENABLE_FP16", "OTHER_USE_WMMA", "OTHER_ENABLE_OP_POOL", "OTHER_TRIMMED"):
        assert f"#define {name} 1" in header
    assert "DL_KERNELS" not in header
    other = generated_files(plan_of(catalog=SOURCES, gpu_targets="gfx906"), "c")
    assert "#define DL_KERNELS 1" in other["include/other/config.h"]


def test_files_that_no_macro_hides_get_a_warning(cli):
    flags = ["--gpu-targets=gfx1100", "--dtypes=fp16"]
    assert cli("check", *flags, catalog=SOURCES).err == ""
    flags.append("--exclude=op=grouped_gemm")
    assert "warning: 1 file left out" in cli("check", *flags, catalog=SOURCES).err
    assert cli("list", "unguarded", *flags, catalog=SOURCES).out == "grouped/2D/wmma f16.cpp\n"


def test_the_reports_work_for_another_project(cli, write):
    write(f'catalog = "{SOURCES}"\ngpu_targets = "gfx11"\n[presets.half]\ndtypes = "fp16"')
    for command, text in (
        (["plan", "--html=plan.html"], "5 of 8 source files"),
        (["explain", "products", "int4"], "gemm/wmma_i4.cpp"),
        (["diff", "ck.toml", "ck.toml:half"], "0 instances gained, 2 lost"),
        (["lock"], ""),
        (["lock", "--check"], ""),
    ):
        result = cli(*command, catalog=None)
        assert (result.status, text in result.out) == (0, True), command

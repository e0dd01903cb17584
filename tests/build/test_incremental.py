"""A build compiles what changed, and nothing else."""

import json

from tests.build.checkout import SMALL, TARGETS, files_of

BOTH = ("--gpu-targets", "cpu,gfx11")


def test_no_change_compiles_nothing(workshop):
    first = workshop.build(*SMALL, *BOTH).wheel.read_bytes()
    second = workshop.build(*SMALL, *BOTH)
    assert "no work to do" in second.log
    assert second.wheel.read_bytes() == first
    assert "2 units" in workshop.buildcfg("audit", "build/wheel").stdout


def test_one_more_dtype_compiles_only_its_units(workshop):
    workshop.build(*SMALL, *BOTH)
    build = workshop.build("--ops=softmax", "--dtypes=fp16,bf16", *BOTH)
    assert build.compiled == {"softmax_bf16.cpu", "softmax_bf16.gfx11-generic"}


def test_one_more_op_compiles_only_its_units(workshop):
    workshop.build(*SMALL, *BOTH)
    build = workshop.build("--ops=softmax,normalize", "--dtypes=fp16", *BOTH)
    assert build.compiled == {"normalize_fp16.cpu", "normalize_fp16.gfx11-generic"}


def test_int8_on_then_off_gives_the_clean_wheel(workshop, wheel):
    more = workshop.build(*SMALL, *TARGETS, "--include=op=gemm,dtype=int8,layout=mk_nk,target=cpu")
    assert "ck_kernels/packs/cpu/gemm_int8.so" in files_of(more.wheel)
    assert workshop.build(*SMALL, *TARGETS).wheel.read_bytes() == wheel.read_bytes()


def test_a_new_commit_and_an_edited_header(checkout):
    checkout.commit()
    checkout.build("--ops=softmax,normalize", "--dtypes=fp16", *BOTH)

    commit = checkout.commit()
    build = checkout.build("--ops=softmax,normalize", "--dtypes=fp16", *BOTH)
    assert build.compiled == {"version.cpp"}
    assert commit.encode() in files_of(build.wheel)["ck_kernels/lib/libck_kernels.so.1"]

    before = build
    with (checkout.root / "library/ops/softmax/gpu.hpp").open("a") as header:
        header.write("// edited\n")
    build = checkout.build("--ops=softmax,normalize", "--dtypes=fp16", *BOTH)
    assert build.compiled == {"softmax_fp16.gfx11-generic"}
    assert build.wheel.name != before.wheel.name


def test_two_folders_and_hash_seeds_give_the_same_bytes(checkout, wheel, tmp_path):
    flags = [
        "--build-dir",
        tmp_path / "deep/er/build folder, (é's) a=b&c+%@!~*?",
        "--gpu-targets=sm_80;gfx11 cpu",
    ]
    build = checkout.build(*SMALL, *flags, env={"PYTHONHASHSEED": 2}, umask=0o077)
    assert build.wheel.name == wheel.name
    assert build.wheel.read_bytes() == wheel.read_bytes()
    # A compiler cache would hide a path that got into a binary.
    for name, data in files_of(wheel).items():
        assert str(tmp_path.parent).encode() not in data, name


def test_an_op_that_has_no_instance_of_the_dtypes_is_no_obstacle(workshop):
    build = workshop.build(
        "--ops=softmax,gemm_quant", "--dtypes=bf16", "--gpu-targets=gfx1100", status=2
    )
    assert "gemm_quant" in build.log
    build = workshop.build("--ops=softmax,*_quant", "--dtypes=fp16;bf16", "--gpu-targets=gfx1100")
    manifest = json.loads(files_of(build.wheel)["ck_kernels/manifest.json"])
    assert [unit["id"] for unit in manifest["units"]] == [
        "softmax_bf16.gfx1100",
        "softmax_fp16.gfx1100",
    ]

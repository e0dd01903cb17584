"""Finding packs, matching them to devices, and refusing damaged ones."""

import shutil

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from tests.runtime.instances import ANY, COMPOSED, FAST, gemm, product
from tests.runtime.interface import CUDA, HIP, Failure, Status, call, view
from tests.runtime.programs import ROOT

GFX11 = {"generic": 1, "runs_on": "gfx1100,gfx1101"}


def failure_of(action, *arguments):
    with pytest.raises(Failure) as failure:
        action(*arguments)
    return failure.value


def targets(runtime, device=None):
    return [pack.target for pack in runtime.packs(device)]


def test_only_the_c_interface_is_exported(cpu_root):
    header = (ROOT / "include" / "ck" / "ck.h").read_text().splitlines()
    declared = {line.split("(")[0].split()[-1] for line in header if line.startswith("CK_API")}
    with (cpu_root / "lib" / "libck_kernels.so.1").open("rb") as file:
        library = ELFFile(file)
        symbols = library.get_section_by_name(".dynsym").iter_symbols()
        defined = {s.name for s in symbols if s["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")}
        tags = list(library.get_section_by_name(".dynamic").iter_tags())
    assert defined == declared
    assert [tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"] == ["libck_kernels.so.1"]


def test_packs_are_found_in_every_place_once(bare, root, write_pack, tmp_path, monkeypatch):
    own = write_pack("gfx900")
    write_pack("gfx906", folder=root.parent / "ck_kernels_pack_gfx906")
    write_pack("gfx908", folder=tmp_path / "many" / "a")
    single = write_pack("gfx90a", folder=tmp_path / "single")
    monkeypatch.setenv("CK_PACK_PATH", f"{tmp_path}/many::{tmp_path}/absent:{single}:{own}/")
    assert targets(bare) == ["gfx908", "gfx90a", "gfx900", "gfx906"]
    bare.invoke("add_packs", bytes(single))
    bare.invoke("add_packs", bytes(write_pack("gfx942", folder=tmp_path / "late")))
    assert targets(bare)[4:] == ["gfx942"]
    assert failure_of(bare.invoke, "add_packs", bytes(root / "lib")).status == Status.BAD_PACK


def test_a_pack_that_is_added_later_reaches_a_known_device(bare, cpu_root):
    assert "none was found" in str(failure_of(bare.choose, gemm(0)))
    bare.invoke("add_packs", bytes(cpu_root / "packs"))
    assert bare.choose(gemm(0)).target == "cpu"


def test_each_device_gets_its_best_packs_first(bare, write_pack, mock_driver):
    mock_driver("gfx1101", "gfx1100", "gfx90a:sramecc+:xnack-")
    mock_driver("sm_89", "sm_90")
    write_pack("gfx11-generic", **GFX11)
    write_pack("sm_80", runs_on="sm_80,sm_86,sm_89")
    write_pack("sm_86", runs_on="sm_86,sm_89")
    for target in ("gfx1100", "gfx90a", "sm_90", "sm_90a"):
        write_pack(target)
    write_pack("gfx90a:xnack+", xnack="on")
    write_pack("gfx90a:xnack-", xnack="off")
    write_pack("gfx90a:sramecc-", sramecc="off")
    assert targets(bare, HIP) == ["gfx11-generic"]
    assert targets(bare, HIP + 1) == ["gfx1100", "gfx11-generic"]
    assert targets(bare, HIP + 2) == ["gfx90a:xnack-", "gfx90a"]
    assert targets(bare, CUDA) == ["sm_86", "sm_80"]
    assert targets(bare, CUDA + 1) == ["sm_90a", "sm_90"]


def test_ptx_comes_after_cubins_and_runs_on_chips_that_its_index_lacks(
    bare, write_pack, mock_driver
):
    mock_driver("sm_89", "sm_130", "sm_70").variable("version").value = 12060
    write_pack("sm_80", runs_on="sm_80,sm_89")
    for target, driver in (("ptx_75", 12040), ("ptx_89", 12040), ("ptx_120", 12080)):
        write_pack(target, platform="nvidia", runs_on="sm_121", ptx_driver=driver)
    assert targets(bare, CUDA) == ["sm_80", "ptx_89", "ptx_75"]
    assert targets(bare, CUDA + 1) == ["ptx_89", "ptx_75"]
    assert "it runs on sm_121" in str(failure_of(targets, bare, CUDA + 2))


def test_a_call_takes_the_first_pack_that_has_its_kind(bare, write_pack, mock_driver):
    mock_driver("gfx1100")
    write_pack("gfx1100", {"other": product(layout="km_nk")})
    write_pack("gfx11-generic", ANY, **GFX11)
    assert bare.choose(gemm(HIP)).target == "gfx11-generic"


def test_no_pack_gives_the_reason_for_each(bare, write_pack, mock_driver):
    mock_driver("gfx1100").variable("version").value = 60342134
    write_pack("gfx942")
    write_pack("gfx11-generic", **GFX11)
    write_pack("gfx1100", head={"version": "9.0.0"})
    failure = failure_of(bare.run, gemm(HIP))
    assert failure.status == Status.NO_PACK
    assert (failure.details.architecture, failure.details.inputs) == ("gfx1100", "fp16,fp16")
    assert "gfx942: it runs on gfx942" in str(failure)
    assert "ROCm 6.4 or later, and this is 6.3" in str(failure)
    assert "--gpu-targets gfx1100" in str(failure)
    assert "gfx1100: it is of version 9.0.0" in str(failure)


@pytest.mark.parametrize(
    ("head", "text"),
    [
        ({"format": 2}, "index.txt:1: this is format 2"),
        ({"abi": "x"}, "kernel ABI is x"),
        ({"abi": ""}, "needs abi="),
    ],
)
def test_a_foreign_pack_is_refused_and_spoils_no_other(bare, write_pack, head, text):
    write_pack("gfx900", head=head)
    write_pack("gfx906", head={"version": bare.text("version") + "+label", "later_key": 1})
    refused, usable = bare.packs()
    assert text in refused.refusal
    assert usable.refusal is None


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("threads=256", "threads=many", "index.txt:4: threads=many is not a whole number"),
        ("threads=256", "threads=4294967552", "is not a whole number of 32 bits"),
        ("unit=u ", "unit=w ", "no earlier line lists the unit w"),
        ("output=fp16", "output=fp17", 'unknown data type "fp17"'),
        ("file=unit.bin", "file=../unit.bin", "outside its pack"),
    ],
)
def test_a_damaged_index_names_its_line(bare, write_pack, mock_driver, old, new, text):
    mock_driver("gfx900")
    index = write_pack("gfx900", ANY) / "index.txt"
    index.write_text(index.read_text().replace(old, new))
    failure = failure_of(bare.choose, gemm(HIP))
    assert failure.status == Status.BAD_PACK
    assert text in str(failure)


@pytest.mark.parametrize(
    ("damage", "text"),
    [
        (lambda unit: unit.unlink(), "No such file"),
        (lambda unit: unit.write_bytes(unit.read_bytes()[:-1]), "bytes, and its index says"),
        (lambda unit: unit.write_bytes(unit.read_bytes()[::-1]), "checksum"),
    ],
)
def test_a_damaged_unit_is_not_loaded(bare, root, cpu_root, damage, text):
    pack = shutil.copytree(cpu_root / "packs" / "cpu", root / "packs" / "cpu")
    unit = pack / "normalize_fp32.so"
    damage(unit)
    out, ones = np.zeros((2, 2), "f"), np.ones((2, 2), "f")
    record = call("gemm_add_add_layernorm", out, ones, ones, ones, ones, None, ones, epsilon=1.0)
    failure = failure_of(bare.run, record)
    assert failure.status == Status.BAD_PACK
    assert text in str(failure)
    assert str(unit) in str(failure)
    assert not out.any()
    shutil.copy(cpu_root / "packs" / "cpu" / unit.name, unit)
    bare.run(record)
    assert (out == 1).all()


def test_not_built_says_what_was_looked_for(bare, write_pack, mock_driver):
    mock_driver("gfx900")
    folder = write_pack("gfx900", ANY)
    failure = failure_of(bare.run, gemm(HIP, m=1, dtype="bf8"))
    details = failure.details
    assert failure.status == Status.NOT_BUILT
    assert (details.op, details.inputs, details.output) == ("gemm", "bf8,bf8", "fp16")
    assert (details.layouts, details.epilogue) == ("mk_kn,km_kn", "none")
    assert (details.target, details.pack_folder) == ("gfx900", str(folder))
    assert failure_of(bare.run, gemm(HIP, instance="nope")).details.instance == "nope"


def test_rejections_have_reasons(bare, write_pack, mock_driver):
    mock_driver("gfx900")
    others = {"turned": product(layout="km_kn"), "batched": product("batched_gemm")}
    write_pack("gfx900", FAST | others)
    for record, text in [
        (gemm(HIP, k=63), "\n  fast: a"),
        (gemm(HIP, k=63, instance="fast"), "16 bytes"),
        (gemm(HIP, instance="turned"), "its layout is km_kn, and the strides give mk_kn"),
        (gemm(HIP, instance="batched"), "it is for batched_gemm"),
    ]:
        failure = failure_of(bare.choose, record)
        assert failure.status == Status.UNSUPPORTED
        assert text in str(failure)


def test_alignment_decides_for_every_launch_of_a_looped_batch(bare, write_pack, mock_driver):
    mock_driver("gfx900")
    write_pack(
        "gfx900", {"any": product("batched_gemm"), "fast": product("batched_gemm", vector_bytes=16)}
    )

    def chosen(outer_stride):
        shape, keys = (2, 2, 2, 64, 64), {"dtype": "fp16", "device": HIP}
        a = view(*shape, strides=(outer_stride, 3 << 14, 1 << 13, 64, 1), **keys)
        return bare.choose(call("batched_gemm", view(*shape, **keys), a, view(64, 64, **keys))).id

    assert (chosen(1 << 20), chosen((1 << 20) + 1)) == ("fast", "any")


def test_the_other_fp8_encoding_is_refused(bare, write_pack, mock_driver):
    mock_driver("gfx942")
    write_pack("gfx942", {"eight": product(inputs="fp8,fp8")}, fp8="fnuz")
    assert bare.choose(gemm(HIP, dtype="fp8_fnuz")).id == "eight"
    failure = failure_of(bare.choose, gemm(HIP, dtype="fp8"))
    assert failure.status == Status.INVALID_DTYPE
    assert "OCP encoding, and gfx942 computes in the FNUZ" in str(failure)


def test_an_epilogue_of_the_catalog_needs_no_change_here(bare, write_pack, mock_driver):
    mock_driver("gfx900")
    write_pack("gfx900", {"mine": product("gemm_multi_d", epilogue="bias_swish")})
    operands = [view(8, 8, dtype="fp16", device=HIP) for _ in range(4)]
    assert bare.choose(call("gemm_multi_d", *operands, variant="bias_swish")).id == "mine"


def test_a_config_header_must_name_installed_packs(bare, write_pack):
    write_pack("gfx900")
    bare.invoke("check_config", b"d1,")
    failure = failure_of(bare.invoke, "check_config", b"d1,d2,")
    assert failure.status == Status.VERSION_MISMATCH
    assert "expects the pack d2" in str(failure)


def test_a_config_header_is_met_by_any_install_that_has_as_much(bare, write_pack):
    write_pack("gfx11-generic", ANY | COMPOSED, **GFX11)
    for need in ("gemm/fp16/gfx1100", "gemm_add_add_layernorm/fp16/gfx11-generic"):
        bare.invoke("check_config", f"{need},".encode())
    for need in ("gemm/bf16/gfx1100", "softmax/fp16/gfx1100", "gemm/fp16/gfx942"):
        failure = failure_of(bare.invoke, "check_config", f"gemm/fp16/gfx1100,{need},".encode())
        assert failure.status == Status.VERSION_MISMATCH
        assert f"expects {need}, which is not installed" in str(failure)

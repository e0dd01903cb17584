"""Finding, listing and loading what is installed."""

import ctypes
import inspect
import json
import runpy
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import buildcfg
from buildcfg.base.version import VERSION
from ck_kernels import _abi, _dtypes, _runtime
from tests.loader.installs import SOURCE, install, run

ROOT = SOURCE.parents[1]


def test_importing_opens_and_imports_nothing_heavy(tmp_path):
    code = """
        import sys
        heavy = "buildcfg pydantic torch ml_dtypes importlib.metadata".split()
        print([name for name in heavy if name in sys.modules])
        print("libck_kernels" in open("/proc/self/maps").read())
    """
    assert run(tmp_path, code) == "[]\nFalse\n"


def test_a_call_opens_one_unit_and_a_listing_none(tmp_path, cpu_root):
    install(tmp_path, cpu_root)
    code = """
        def show():
            files = (line.split()[-1] for line in open("/proc/self/maps") if "/packs/" in line)
            print(*{file.rpartition("/")[2] for file in files})
        ck.build_info(), ck.instances(), ck.has("gemm", "fp16")
        show()
        ck.gemm(np.ones((2, 2), "f2"), np.ones((2, 2), "f2"))
        show()
    """
    assert run(tmp_path, code) == "\ngemm_fp16.so\n"


def test_build_info_and_instances_are_the_manifests(ck, cpu_root):
    manifest, info = json.loads((cpu_root / "manifest.json").read_text()), ck.build_info()
    assert info.pop("commit")
    assert info == {
        key: manifest[key] for key in ("version", "digest", "dtypes", "gpu_targets", "ops")
    }
    keys = ("id", "op", "output", "layout", "family", "tile", "epilogue", "target", "symbol")
    listed = {(i.dtypes, *(getattr(i, key) for key in keys)) for i in ck.instances()}
    assert listed == {(tuple(i["dtypes"]), *map(i.get, keys)) for i in manifest["instances"]}


def test_the_loader_knows_the_catalog_and_the_version(ck):
    forms = {form for each in _runtime.declarations().values() for form in each.forms}
    assert forms == set(buildcfg.load(environ={}).catalog.ops)
    assert ck.__version__ == VERSION
    assert all(inspect.getdoc(getattr(ck, name)) for name in ck.__all__)


@pytest.mark.parametrize("split", [False, True])
def test_has_tells_targets_ops_and_types_apart(tmp_path, cpu_root, split):
    selection = {"gpu_targets": "cpu,gfx11,gfx90a:xnack+", "dtypes": "fp16,bf16,int8"}
    rules = "op=softmax,target=gfx11;op=gemm_add_add_layernorm,target=cpu"
    plan = install(tmp_path, cpu_root, split=split, exclude=rules, **selection)
    answers = {
        ("gemm", "fp16", None): True,
        ("gemm", "fp32", None): False,
        ("gemm", None, "gfx11"): True,
        ("GEMM", "half", "gfx1100"): True,
        ("gemm", "fp16", "gfx1"): False,
        ("gemm", "fp16", "gfx1201"): False,
        ("gemm", "fp16", "gfx90a:sramecc+:xnack+"): True,
        ("gemm", "fp16", "gfx90a:xnack-"): False,
        ("gemm", ("bf16", "int8"), "cpu"): True,
        ("gemm", ("int8", "bf16"), "cpu"): False,
        ("conv_fwd", "int8", "cpu"): True,
        ("softmax", "fp16", "cpu"): True,
        ("softmax", "fp16", "gfx11-generic"): False,
        ("gemm_add_add_layernorm", "bf16", "gfx11"): True,
        ("gemm_add_add_layernorm", "bf16", "cpu"): False,
        ("gemm_add_add_layernorm", "int8", None): False,
    }
    code = f"""
        print({{question: ck.has(*question) for question in {list(answers)}}})
        print(ck.build_info()["digest"], ck.gemm(np.ones(3, "f2"), np.ones(3, "f2")))
    """
    assert run(tmp_path, code) == f"{answers}\n{plan.digest} 3.0\n"


@pytest.mark.parametrize("dtype", ["BF16", " bfloat16", "torch.bfloat16", ml_dtypes.bfloat16])
def test_spellings_of_a_type(ck, dtype):
    assert ck.instances("reduce", dtype) == ck.instances("reduce", "bf16") != []


def test_a_misspelt_name_is_an_error_and_not_a_no(ck):
    with pytest.raises(ck.ArgumentError, match='did you mean "gemm"'):
        ck.has("gemmm", "fp16")
    with pytest.raises(ck.DtypeError, match="dtype is 'pf16'"):
        ck.has("gemm", "pf16")


def test_the_cpu_is_the_first_device(ck):
    cpu = ck.devices()[0]
    assert (cpu.label, cpu.targets) == ("cpu", ("cpu",))
    assert ck.gemm(np.ones(2), np.ones(2), device=cpu) == 2


def test_the_folders_for_clients(ck):
    assert Path(ck.get_include(), "ck", "config.h").is_file()
    assert Path(ck.get_cmake_dir(), "ck_kernels-config.cmake").is_file()


def test_a_bad_tuning_file(ck, tmp_path):
    with pytest.raises(ck.ArgumentError, match=r"missing\.txt"):
        ck.set_tuning_file(tmp_path / "missing.txt")


def _replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def _keep_lines(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:count]))


@pytest.mark.parametrize(
    ("file", "damage", "complaint"),
    [
        ("packs/cpu/gemm_fp16.so", Path.unlink, "gemm_fp16.so"),
        ("packs/cpu/gemm_fp16.so", lambda path: path.write_bytes(b"short"), "gemm_fp16.so"),
        ("packs/cpu/index.txt", lambda path: _replace(path, VERSION, "9.9.9"), "9.9.9"),
        ("packs/cpu/manifest.json", lambda path: path.write_text("{"), "manifest.json"),
        ("packs/cpu/manifest.json", lambda path: path.write_text('{"format": 2}'), "of format 1"),
        ("packs/cpu/manifest.json", lambda path: path.write_text('{"format": 1}'), "is damaged"),
        ("packs/cpu/manifest.json", lambda path: _replace(path, '"fp16"', "16"), '"dtypes"'),
        ("packs/cpu/reasons.json", lambda path: path.write_text('{"format": 1}'), "is damaged"),
        ("packs/cpu/reasons.json", lambda path: _replace(path, 'n": ', 'n": 9'), '"reasons"'),
        ("packs/cpu/index.txt", Path.unlink, "cannot read"),
        ("packs/cpu/index.txt", lambda path: path.write_text(path.read_text()[:-1]), "cut short"),
        ("packs/cpu/index.txt", lambda path: _keep_lines(path, 1), "`target` line must follow"),
        ("packs/cpu/index.txt", lambda path: _keep_lines(path, 3), "cut short"),
        ("lib/libck_kernels.so.1", Path.unlink, "not built or not complete"),
        ("lib/libck_kernels.so.1", lambda path: path.write_text("text"), "cannot be loaded"),
    ],
)
def test_a_damaged_installation(tmp_path, cpu_root, file, damage, complaint):
    install(tmp_path, cpu_root, ops="gemm", dtypes="fp16")
    damage(tmp_path / "ck_kernels" / file)
    code = """
        try:
            ck.gemm(np.ones(3, "f2"), np.ones(3, "f2")), ck.build_info()
            ck.softmax(np.ones(3, "f2"))
        except ck.PackError as error:
            print(error)
    """
    assert complaint in run(tmp_path, code)


def test_the_profiler_script_finds_split_packs(tmp_path, cpu_root):
    install(tmp_path, cpu_root, ops="softmax", dtypes="fp16", split=True)
    code = "from ck_kernels._profiler import main\nraise SystemExit(main())"
    assert "softmax_fp16" in run(tmp_path, code, "softmax", "--rows", "4", "--time-ms", "1")


def test_the_quick_start(ck, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["quick_start.py"])
    runpy.run_path(str(ROOT / "examples/python/quick_start.py"), run_name="__main__")
    assert "as NumPy gives it" in capsys.readouterr().out


def test_the_declarations_are_those_of_the_header():
    facts = {
        "sizeof(ck_tensor)": _abi.POINTER_BYTES + _abi.TENSOR_LAYOUT.size,
        "offsetof(ck_request, stream)": ctypes.sizeof(_abi.RequestHead),
        "offsetof(ck_request, operands)": ctypes.sizeof(_abi.RequestHead) + _abi.POINTER_BYTES,
        "sizeof(ck_operand)": 2 * _abi.POINTER_BYTES + _abi.TENSOR_LAYOUT.size,
        "CK_DEVICE(1, 0)": _abi.ORDINALS,
    }
    structs = {"error": _abi.Failure, "device_info": _abi.DeviceInfo, "pack": _abi.Pack}
    for name, struct in {**structs, "instance": _abi.Instance, "parameter": _abi.Parameter}.items():
        facts[f"sizeof(ck_{name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            facts[f"offsetof(ck_{name}, {field})"] = getattr(struct, field).offset
    for field, _ in _abi.RequestHead._fields_:
        facts[f"offsetof(ck_request, {field})"] = getattr(_abi.RequestHead, field).offset
    for name, value in vars(_abi).items():
        if type(value) is int and not name.endswith(("_BYTES", "ORDINALS")):
            facts[f"CK_{name}"] = value
    for dtype in _dtypes.DTYPES:
        facts[f"CK_{dtype.name.upper()}{'_FNUZ' * dtype.array_name.endswith('fnuz')}"] = dtype.code
    checks = (f'static_assert({fact} == {value}, "{fact}");' for fact, value in facts.items())
    source = "\n".join(["#include <ck/ck.h>", *checks])
    command = ["c++", "-fsyntax-only", f"-I{ROOT / 'include'}", "-x", "c++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr

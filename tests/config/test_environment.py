"""A variable that looks like a selection is used, or gets a note."""

import pytest

from buildcfg.inputs.targets import TARGETS
from tests.config.support import SOURCES, built, config_of, plan_of


@pytest.mark.parametrize(
    ("name", "value", "targets", "notes"),
    [
        ("TORCH_CUDA_ARCH_LIST", "8.0;9.0", "sm_80 sm_90", []),
        ("TORCH_CUDA_ARCH_LIST", '"8.6 9.0a+PTX"', "ptx_90 sm_86 sm_90a", []),
        ("TORCH_CUDA_ARCH_LIST", "Ampere;Ada+PTX", "ptx_89 sm_80 sm_86 sm_89", []),
        ("TORCH_CUDA_ARCH_LIST", "7.0 7.5 12.0+PTX", "ptx_120 sm_120 sm_75", ["sm_70"]),
        ("TORCH_CUDA_ARCH_LIST", "Kepler;7.0", "cpu", ['"Kepler", sm_70']),
        ("CUDAARCHS", "80-real;89-virtual", "ptx_89 sm_80", []),
        ("CUDAARCHS", "90a", "sm_90a", []),
        ("CUDAARCHS", "all-major", " ".join(sorted(n for n in TARGETS if n.startswith("sm_"))), []),
        ("GPU_TARGETS", "", "cpu", ["GPU_TARGETS is empty"]),
        ("CUDAARCHS", " ", "cpu", ["CUDAARCHS is empty"]),
        ("DTYPES", "fp16", "cpu", ["not read: use CK_DTYPES"]),
        ("CK_CONFIG", "b.toml", "cpu", ["not read: use --config"]),
        ("CK_INCLUDE", "/opt/rocm/include", "cpu", ["it is no rule"]),
    ],
)
def test_targets_and_notes(name, value, targets, notes):
    config = config_of(environ={name: value})
    assert " ".join(map(str, config.targets)) == targets
    assert len(config.notes) == len(notes)
    assert all(part in note for part, note in zip(notes, config.notes, strict=True))


def test_another_library_takes_every_architecture_of_the_list():
    config = config_of(catalog=SOURCES, environ={"TORCH_CUDA_ARCH_LIST": "7.5;12.0+PTX"})
    assert ({target.name for target in config.targets}, config.notes) == ({"sm_75", "sm_120"}, ())


def test_the_list_gives_way_to_any_other_source():
    config = config_of(gpu_targets="gfx942", environ={"TORCH_CUDA_ARCH_LIST": "8.0"})
    assert config.notes == (
        'TORCH_CUDA_ARCH_LIST="8.0" is not used: the targets come from --gpu-targets',
    )


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("exclude", "op=conv;dtype=int8"),
        ("include", "op=softmax"),
        ("layouts", "km_kn"),
        ("families", "dl"),
        ("axis", "epilogue=bias"),
    ],
)
def test_each_flag_has_its_variable(flag, value):
    flags = {"gpu_targets": "gfx942", "ops": "gemm*,conv"}
    plan = plan_of(**flags, environ={f"CK_{flag.upper()}": value})
    assert plan.digest == plan_of(**flags, **{flag: value}).digest != plan_of(**flags).digest


def test_no_rules_drops_those_of_the_environment():
    environ = {"CK_EXCLUDE": "op=gemm", "GPU_TARGETS": "gfx942"}
    assert "gemm" in built(plan_of(environ=environ, no_rules=True), "op", "gfx942")

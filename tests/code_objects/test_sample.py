"""Real code objects and cubins, of a few kernels for each distinct architecture."""

from dataclasses import replace

import pytest

from tests.code_objects import builds, rules
from tests.code_objects.kernels import read_kernels

PLATFORMS = [pytest.param("amd", marks=pytest.mark.system), "nvidia"]


@pytest.fixture(scope="module")
def root(staged):
    return staged(*builds.sample_flags())


@pytest.fixture(scope="module")
def kernels(root):
    return read_kernels(root)


def on(kernels, platform):
    return [each for each in kernels if each.target.platform == platform]


def changed(kernel, **record):
    return replace(kernel, record={**kernel.record, **record})


def test_the_sample_has_every_matrix_instruction_of_its_targets(kernels):
    built = {(k.target, k.record["family"], k.record["inputs"].split(",")[0]) for k in kernels}
    assert {target.name for target, *_ in built} == set(builds.ARCHITECTURES)
    for target, *_ in built:
        for family in target.families.keys() - {"dl"}:
            assert {(target, family, dtype) for dtype in target.families[family]} <= built


def test_nothing_spills_and_the_stages_fit_the_chip(kernels):
    rules.enforce(rules.resources, kernels)


def test_kernels_take_what_the_runtime_gives(root, kernels):
    rules.enforce(rules.launch, kernels, builds.argument_bytes(root))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_kernels_have_their_matrix_instruction_and_wide_loads(kernels, platform):
    rules.enforce(rules.instructions, on(kernels, platform))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_kernel_that_is_not_what_its_record_says_is_noticed(kernels, platform):
    products = (k for k in on(kernels, platform) if k.record["id"].startswith("gemm_"))
    product = next(k for k in products if k.record["inputs"] == "fp16,fp16")
    rows = (k for k in on(kernels, platform) if k.record["id"].startswith("softmax_"))
    narrow = next(k for k in rows if not k.is_wide)
    assert list(rules.instructions(changed(product, inputs="bf16,bf16", family="mma")))
    assert list(rules.instructions(changed(narrow, family="xdl")))
    assert "no load of 128 bits" in rules.instructions(changed(narrow, vector_bytes=16))
    assert list(rules.resources(changed(product, k_bytes=1024)))
    assert list(rules.launch(product, {product.record["id"]: product.argument_bytes + 8}))


@pytest.mark.system
def test_amd_kernels_wait_for_shared_memory_before_each_barrier(kernels):
    rules.enforce(rules.barriers, on(kernels, "amd"))


def test_the_kernels_that_are_shortest_of_registers_do_not_spill(staged):
    tight = {
        "sm_75": "gemm_multi_d_fp32_mk_kn_dl_128x128_bilinear",
        "sm_86": "gemm_multi_d_fp32_mk_kn_dl_128x128_bilinear",
        "gfx942": "gemm_multi_d_fp64_mk_kn_xdl_64x64_bias_gelu",
        "gfx908": "max_pool_fp16_dl_any",
    }
    wanted = ";".join(f"target={target},id={name}" for target, name in tight.items())
    flags = ["--gpu-targets", ",".join(tight), "--ops", "softmax", "--dtypes", "fp16"]
    kernels = read_kernels(staged(*flags, "--include", wanted))
    assert set(tight.items()) <= {(each.target.name, each.record["id"]) for each in kernels}
    rules.enforce(rules.resources, kernels)


def test_as_many_direct_workgroups_fit_an_h100_as_their_plans_count_on(staged):
    """The build gives a kernel more registers rather than let it spill, and says nothing."""
    flags = ["--gpu-targets", "sm_90a", "--dtypes", "fp16", "--ops", "conv2d_fwd,conv2d_bwd_*"]
    kernels = read_kernels(staged(*flags, "--exclude", "family=wgmma"))

    def crowding(kernel):
        if -(-kernel.registers // 8) * 8 * kernel.threads * kernel.record["resident"] > 2**16:
            yield f"{kernel.registers} registers"

    rules.enforce(crowding, [each for each in kernels if each.record.get("group_width")])

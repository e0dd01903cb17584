"""The same rules, for every target and for every instance."""

import pytest

from buildcfg.inputs.targets import TARGETS, every_target
from tests.code_objects import builds, rules
from tests.code_objects.kernels import read_kernels
from tests.simulator.architectures import GPUS

pytestmark = pytest.mark.sweep


def check_build(root):
    kernels = read_kernels(root)
    sizes = builds.argument_bytes(root)

    def every_rule(kernel):
        yield from rules.resources(kernel)
        yield from rules.launch(kernel, sizes)
        yield from rules.instructions(kernel)
        if kernel.target.platform == "amd":
            yield from rules.barriers(kernel)

    rules.enforce(every_rule, kernels)
    print(f"{len(kernels)} kernels for {len({each.target for each in kernels})} targets")
    return kernels


def suffixes(target):
    return target.name.removeprefix(target.processor)


# One build cannot hold two forms of a chip that the same GPU would load.
@pytest.mark.parametrize("suffix", sorted({suffixes(target) for target in every_target()}))
def test_every_target_compiles(staged, suffix):
    targets = {t for t in every_target() if t.platform != "cpu" and suffixes(t) == suffix}
    selection = ["--ops", "gemm,softmax", "--dtypes", "fp16", "--layouts", "mk_nk"]
    root = staged("--gpu-targets", ",".join(sorted(t.name for t in targets)), *selection)
    assert {kernel.target for kernel in check_build(root)} == {t for t in targets if not t.is_ptx}


# ptxas deals out registers differently for each chip.
@pytest.mark.parametrize("target", [*GPUS, *(name for name in TARGETS if name.startswith("sm_"))])
def test_every_instance_keeps_the_rules(staged, target):
    dtypes = ",".join(TARGETS[target].dtypes)
    check_build(staged("--gpu-targets", target, "--ops", "all", "--dtypes", dtypes))

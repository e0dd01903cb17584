"""The manual's new epilogue, added to a copy of the source as it says."""

import shutil
import sys

from tests.runtime.interface import Runtime, Status, call, view
from tests.runtime.programs import ROOT, run
from tests.runtime.test_packs import failure_of

ROW = 'add_multiply = { result = "(c + d0) * d1", reads = ["d0", "d1"] }\n'
PROGRAM = """
import numpy as np, ck_kernels as ck
a = np.ones((1, 1), np.float32)
print(ck.gemm_multi_d(a, a, 2 * a, 5 * a, epilogue="add_multiply"))
"""


def test_it_works_from_python_c_and_the_profiler(tmp_path):
    source = tmp_path / "source"
    for folder in ("buildcfg", "cmake", "include", "library"):
        shutil.copytree(ROOT / folder, source / folder)
    for file in ("CMakeLists.txt", "ck.toml", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    struct = (ROOT / "docs" / "extending.md").read_text().split("```cpp\n")[1].split("```")[0]
    for name, place, addition in [
        ("include/ck/core/epilogues.hpp", "}  // namespace", struct),
        ("library/epilogues.toml", "bilinear = ", ROW),
    ]:
        text = (source / name).read_text()
        (source / name).write_text(text.replace(place, addition + place, 1))
    selection = ["--ops=gemm_multi_d", "--dtypes=fp32", "--layouts=mk_kn", "--gpu-targets=cpu"]
    folders = [f"--build-dir={source / 'build'}", f"--stage={tmp_path / 'site'}"]
    build = [sys.executable, "-P", "-m", "buildcfg", "build", f"--config={source / 'ck.toml'}"]
    run(*build, *selection, *folders, PYTHONPATH=source)

    root = tmp_path / "site" / "ck_kernels"
    result = run(sys.executable, "-c", PROGRAM, PYTHONPATH=root.parent, CK_KERNELS_ROOT=root)
    assert result.stdout == "[[15.]]\n"
    without_d1 = call("gemm_multi_d", *(view(2, 2) for _ in range(4)), variant="add_multiply")
    failure = failure_of(Runtime(root / "lib" / "libck_kernels.so.1").choose, without_d1)
    assert failure.status == Status.INVALID_ARGUMENT
    assert "d1 is required by add_multiply" in str(failure)
    options = ["--variant=add_multiply", "--m=8", "--n=8", "--k=8", "--time-ms=0", "--no-verify"]
    assert "add_multiply" in run(root / "bin" / "ck-profiler", "gemm_multi_d", *options).stdout

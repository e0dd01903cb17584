"""docs/extending.md, followed word for word in a copy of the source."""

import re
import shutil
import sys
from pathlib import Path

from tests.runtime.interface import Runtime, Status, call, view
from tests.runtime.programs import ROOT, run
from tests.runtime.test_packs import failure_of

# Where the page says that a block goes, if not at the end of its file.
BEFORE = {"epilogues.hpp": "}  // namespace", "table.py": "        ),\n    )\n}"}


def follow_the_page(source):
    """Writes each block to the file that the text above it names. Returns the commands."""
    page = (ROOT / "docs" / "extending.md").read_text().partition("## A data type")[0]
    for text, language, block in re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", page):
        if language == "sh":
            return block
        path = source / re.findall(r"`(\w+/[\w/]+\.\w+)`", text)[-1]
        path.parent.mkdir(exist_ok=True)
        old = path.read_text() if path.exists() else ""
        at = old.index(BEFORE[path.name]) if path.name in BEFORE else len(old)
        path.write_text(old[:at] + block + old[at:])
    raise AssertionError("the page has no commands")


def test_an_op_an_epilogue_and_a_target(tmp_path):
    for folder in ("buildcfg", "cmake", "derive", "docs", "include", "library"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("CMakeLists.txt", "LICENSE", "README.md", "ck.toml", "pyproject.toml"):
        shutil.copy(ROOT / file, tmp_path)
    commands = follow_the_page(tmp_path)
    script = f'cd "$0"; PATH={Path(sys.executable).parent}:$PATH\n{commands}'
    output = run("sh", "-ec", script, tmp_path, PYTHONPATH="library/python").stdout

    root = tmp_path / "stage" / "ck_kernels"
    assert output.endswith("[0.6 0.8]\n")
    assert "l2norm_fp32_simd_any" in output
    assert {path.name for path in root.glob("packs/sm_88/*.cubin")} == {
        "gemm_multi_d_fp32.cubin",
        "l2norm_fp32.cubin",
    }
    assert "using ops::l2norm;" in (root / "include/ck/api/declared_ops.hpp").read_text()
    assert "`l2norm`" in (tmp_path / "docs/targets.md").read_text()

    program = (
        "import numpy as np, ck_kernels as ck; a = np.ones((1, 1), 'f');"
        "print(ck.gemm_multi_d(a, a, 2 * a, 5 * a, epilogue='add_multiply'))"
    )
    assert run(sys.executable, "-c", program, PYTHONPATH=root.parent).stdout == "[[15.]]\n"
    without_d1 = call("gemm_multi_d", *(view(2, 2) for _ in range(4)), variant="add_multiply")
    failure = failure_of(Runtime(root / "lib" / "libck_kernels.so.1").choose, without_d1)
    assert failure.status == Status.INVALID_ARGUMENT
    assert "d1 is required by add_multiply" in str(failure)
    options = ["--variant=add_multiply", "--m=8", "--n=8", "--k=8", "--time-ms=0"]
    assert "add_multiply" in run(root / "bin" / "ck-profiler", "gemm_multi_d", *options).stdout

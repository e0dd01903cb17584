"""Times what `buildcfg wrap` adds to a kept file's compile, and the stubs of a left-out one."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FILES = 50
# Inside the build: the seconds of each compile.
TIMER = """
import json, subprocess, sys, time
seconds = []
for source in sys.argv[1:]:
    start = time.perf_counter()
    subprocess.run(["g++", "-c", source, "-o", "out.o"], check=True)
    seconds.append(time.perf_counter() - start)
print(json.dumps(seconds))
"""


def output(folder: str, *arguments: str) -> str:
    environment = os.environ | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": folder}
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, check=True
    ).stdout.decode()


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    wrap = ["-m", "buildcfg", "wrap", "--catalog=catalog.toml", "--dtypes=fp16", "--"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tree").mkdir()
        sources = {t: [f"tree/gemm_{t}_n{n}.cpp" for n in range(FILES)] for t in ("f16", "f32")}
        for source in (*sources["f16"], *sources["f32"]):
            Path(folder, source).write_text("void kernel() {}\n")
        output(folder, "-m", "buildcfg", "scan", "tree", "--out=catalog.toml")
        print("| File | Added, mean | Added, worst | Baseline: g++ alone | Target |")
        print("|---|---|---|---|---|")
        for name, dtype, target in (("kept", "f16", "50 ms"), ("left out", "f32", "")):
            timer = ["-c", TIMER, *sources[dtype]]
            plain = statistics.mean(json.loads(output(folder, *timer)))
            wrapped = json.loads(output(folder, *wrap, sys.executable, *timer))
            figures = (statistics.mean(wrapped) - plain, max(wrapped) - plain, plain)
            print(f"| {name} | {' | '.join(f'{1000 * s:.0f} ms' for s in figures)} | {target} |")


if __name__ == "__main__":
    main()

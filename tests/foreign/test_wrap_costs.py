"""What `wrap` measures, and what is done with it."""

import re
from pathlib import Path

from buildcfg.build.toolchain.jobs import Machine
from buildcfg.foreign.wrap import running
from tests.foreign.libraries import library, write

GPU = ["--catalog", "catalog.toml", "--gpu-targets", "gfx942"]


def rows(name="catalog.costs.tsv"):
    lines = (line.split("\t") for line in Path(name).read_text().splitlines()[1:])
    return {source: [*map(float, figures)] for *figures, source in lines}


def test_costs_are_recorded_and_add_up(run, wrap):
    library(run)
    assert "estimated" not in run("plan", *GPU).out
    output = wrap("--dtypes fp16", "g++ -I. -c kernels/gemm_f16.cpp")
    assert "[1/1] compiled gemm_f16.cpp" in output
    seconds, size, memory, targets = rows()["gemm_f16.cpp"]
    assert (size, targets) == (Path("gemm_f16.o").stat().st_size, 1)
    assert seconds > 0
    assert memory > 10_000_000
    assert "estimated" in run("plan", *GPU).out
    wrap("--dtypes fp32", "g++ -I. -c kernels/gemm_f32.cpp")
    assert rows().keys() == {"gemm_f16.cpp", "gemm_f32.cpp"}


def four_files(run):
    write({f"kernels/{name}_f16.cpp": f"void {name}() {{}}" for name in "abcd"})
    run("scan", "kernels", "--out", "catalog.toml")
    lines = [
        "600\t2000\t3000000000\t2\td_f16.cpp",
        *(f"10 10 3000000000 1 {n}_f16.cpp" for n in "ab"),
    ]
    Path("catalog.costs.tsv").write_text("\r\n".join(lines))


def test_plans_budgets_and_shards_use_them(run):
    four_files(run)
    # 300 s for one target, 10 s twice, and their mean for the file that was not measured.
    assert "7.1 min of compiler CPU time, 3.0 GB a job" in " ".join(run("plan", *GPU).out.split())
    assert run("sources", *GPU, "--shard", "1/2").out == "d_f16.cpp\tgfx942\n"
    Path("ck.toml").write_text('[budget]\nbuild_time = "7 min"')
    assert "over the budget" in run("wrap", *GPU, "--", "true", status=1).err
    Path("catalog.costs.tsv").write_text("<<<<<<< HEAD")
    assert "catalog.costs.tsv:1:1: error" in run("plan", *GPU, status=2).err


def test_a_shard_does_not_move_the_cut(run, wrap):
    four_files(run)
    wrap("--gpu-targets gfx942 --shard 1/2", "g++ -c kernels/d_f16.cpp")
    assert run("sources", *GPU, "--shard", "1/2").out == "d_f16.cpp\tgfx942\n"
    assert "7.1 min" not in run("plan", *GPU).out
    wrap("", "g++ -c kernels/a_f16.cpp")
    assert rows()["d_f16.cpp"][0] < 600
    assert not Path("catalog.costs.1-of-2.tsv").exists()


def test_memory_limits_the_jobs(run, wrap, monkeypatch):
    four_files(run)
    monkeypatch.setattr(running, "probe_machine", lambda: Machine(8, 4_000_000_000))
    write({"slowcc": "#!/bin/sh\necho '<' >> log; sleep 0.1; echo '>' >> log"})
    Path("slowcc").chmod(0o755)
    jobs = "for n in a b d; do ./slowcc -c kernels/${n}_f16.cpp & done; wait"
    assert re.search(
        "^jobs 1 1$", wrap("", f"echo jobs $MAX_JOBS $CMAKE_BUILD_PARALLEL_LEVEL; {jobs}"), re.M
    )
    assert Path("log").read_text().split() == ["<", ">"] * 3

"""A trimmed configuration stays fast, or says where it cannot."""

from tests.trim.traces import built, call, tiles, trim, wish, write

LINEAR = ("gemm", "fp16,fp16", "mk_nk")
PREFILL = "batch:1,m:512,n:1536,k:576"
IMAGE = "batch:8,groups:1,c:{},k:64,input:1x56x56,filter:1x3x3"


def warnings(run, record, targets):
    err = run(
        "init", "--force", "--from-trace", write("trace", record), "--gpu-targets", targets
    ).err
    return [line for line in err.splitlines() if line.startswith("warning")]


def test_a_trace_of_prefill_keeps_the_tiles_for_decoding(run):
    for target in ("cpu", "gfx942"):
        general, *others = tiles(target, *LINEAR)
        trace = write("trace", call(general, target, PREFILL))
        assert trim(run, trace) == {target: {general, *others}}
        run("init", "--force", "--from-trace", trace, "--only-chosen-tiles")
        assert built() == {target: {general}}


def test_every_layout_and_alignment_has_fast_tiles(run):
    for op, layouts, shape in (
        ("conv2d_fwd", "channels_first", IMAGE.format(64)),
        ("conv2d_fwd", "channels_last", IMAGE.format(3)),
        ("conv2d_bwd_data", "channels_last", IMAGE.format(4)),
        ("gemm", "mk_kn", "m:64,n:50257,k:768"),
    ):
        assert warnings(run, wish(op, "fp16", layouts, shape), "gfx1100,gfx942,sm_90a") == []


def test_check_warns_of_a_selection_without_the_fast_tiles(run):
    write("trace", call(tiles("cpu", *LINEAR)[0], "cpu", PREFILL))
    run("init", "--from-trace", "trace", "--only-chosen-tiles")
    assert "warning" not in run("check", "--trace", "trace").err
    write("trace", wish("gemm", "fp16", "mk_nk", "batch:1,m:1,n:1536,k:576"))
    assert "the selection leaves out the faster ones" in run("check", "--trace", "trace").err

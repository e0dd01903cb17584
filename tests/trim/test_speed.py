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


def test_channels_first_is_slow_on_a_gpu_only(run):
    record = wish("conv2d_fwd", "fp16", "channels_first", IMAGE.format(64))
    (warning,) = warnings(run, record, "cpu,gfx1100,sm_90a")
    assert "on gfx1100, sm_90a, for 1 shape" in warning
    assert "only channels_last has faster ones" in warning
    assert warnings(run, record, "cpu") == []


def test_an_axis_that_is_no_multiple_of_a_chunk(run):
    for op, layouts, shape, slow in (
        ("conv2d_fwd", "channels_last", IMAGE.format(3), True),
        ("conv2d_fwd", "channels_last", IMAGE.format(64), False),
        ("conv2d_bwd_data", "channels_last", IMAGE.format(4), True),
        ("gemm", "mk_kn", "m:64,n:50257,k:768", True),
        ("gemm", "mk_nk", "m:7,n:50257,k:768", False),
        ("gemm", "mk_kn,km_kn", "m:1,n:768,k:768", False),
        ("gemm", "mk_kn", "k:768", False),
    ):
        assert len(warnings(run, wish(op, "fp16", layouts, shape), "gfx942")) == slow, (op, shape)


def test_check_warns_of_a_selection_without_the_fast_tiles(run):
    write("trace", call(tiles("cpu", *LINEAR)[0], "cpu", PREFILL))
    run("init", "--from-trace", "trace", "--only-chosen-tiles")
    assert "warning" not in run("check", "--trace", "trace").err
    write("trace", wish("gemm", "fp16", "mk_nk", "batch:1,m:1,n:1536,k:576"))
    assert "the selection leaves out the faster ones" in run("check", "--trace", "trace").err

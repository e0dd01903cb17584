"""accelerate(), and what it shares with the backend "ck" of torch.compile."""

import os
import subprocess
import sys
import threading

import pytest

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def test_a_model_runs_on_the_kernels(torch, accelerate, networks, mixer):
    model, x = mixer
    for mode in (torch.no_grad, torch.inference_mode, torch.enable_grad):
        for image in (x, x + 1, x.contiguous(memory_format=torch.channels_last)):
            with mode(), accelerate("error") as report:
                found = model(image)
            networks.assert_near(found, model(image))
            assert (report.served, report.missing, report.left) == (networks.MIXER_OPS, {}, {})


def test_a_model_trains(accelerate, networks, mixer):
    with accelerate("error") as report:
        found = networks.with_gradients(*mixer)
    networks.assert_near(found, networks.with_gradients(*mixer))
    assert report.served["ck.gemm in backward"] == 8
    assert report.served["ck.conv_bwd_weight in backward"] == 1


def test_the_results_are_our_kernels(ck, torch, accelerate):
    a, b = torch.randn(2, 300, 300)
    with torch.profiler.profile() as profile, accelerate():
        found = [a @ b, b @ a]
    assert "aten::mm" not in {event.name for event in profile.events()}
    assert all(map(torch.equal, found, [ck.gemm(a, b), ck.gemm(b, a)]))


SCRIPT = """
import os, sys, torch
torch.set_num_threads(3)
x = torch.ones(500, 500)
x.sin()  # PyTorch starts its threads
before = set(os.listdir("/proc/self/task"))
print(sys.argv[1:], (x @ x).min().item(), set(os.listdir("/proc/self/task")) - before, flush=True)
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
os._exit(int((x @ x)[0, 0]) // 100)
"""


def test_an_unchanged_script_runs_on_pytorchs_threads_and_forks(ck, tmp_path, monkeypatch):
    monkeypatch.setenv("CK_NUM_THREADS", "3")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "ck_kernels.torch", "--missing=error", script, "--missing"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (result.stdout, result.returncode) == ("['--missing'] 500.0 set()\n", 5), result.stderr
    assert result.stderr.split()[-4:] == ["aten.matmul", "1", "0", "0"]


def test_autocast_comes_first(torch, accelerate, networks, place):
    layer, x = torch.nn.Linear(8, 8).to(place["device"]), torch.randn(4, 8).to(place["device"])
    with torch.autocast(place["device"], torch.bfloat16):
        with accelerate("error") as report:
            found = layer(x)
        networks.assert_near(found, layer(x))
    assert report.served == {"aten.linear": 1}


def test_other_ops_and_other_threads_never_reach_python(torch, accelerate):
    x, frames = torch.ones(3, 3), []
    with accelerate() as report:
        thread = threading.Thread(target=torch.mm, args=(x, x))
        thread.start()
        thread.join()
        sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
        try:
            torch.cat([x.relu(), x + 1]).sum()
        finally:
            sys.setprofile(None)
    x @ x
    assert (frames, report.served) == ([], {})


def test_what_is_left_has_a_reason(torch, accelerate):
    x = torch.ones(1, 1, 4, 4)
    with accelerate("error") as report:
        assert (x.long() @ x.long() == 4).all()
        assert (x[0, 0].to_sparse() @ x[0, 0] == 4).all()
        torch.nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=0.5)
        with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
            torch.mm(x[0, 0], x[0, 0, :3])
    assert report.left == {"aten.matmul": 2, "aten.scaled_dot_product_attention": 1, "aten.mm": 1}
    assert "    no kernel takes torch.int64\n" in str(report)
    assert report.reasons["aten.scaled_dot_product_attention"] == ["it has dropout"]


def test_pytorchs_own_fused_layers_are_served_or_reported(torch, accelerate, networks):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True).eval()
    recurrent, x = torch.nn.LSTM(16, 4), torch.randn(2, 5, 16)

    def run():
        return recurrent(layer(x))[0], torch.mm(x[0], x[1].T, out=torch.empty(5, 5))

    with torch.no_grad():
        with accelerate("error") as report:
            found = run()
        networks.assert_near(found, run())
    assert report.served["aten._addmm_activation"] == 1
    assert report.reasons["aten.mkldnn_rnn_layer"] == ["it is a whole recurrent layer"]
    assert report.reasons["aten.mm"] == ["it writes to a given tensor"]


def test_transforms_and_tangents_stay_right(torch, accelerate):
    x, forward_ad = torch.ones(2, 4, 4), torch.autograd.forward_ad
    with accelerate("error") as report:
        assert (torch.vmap(torch.matmul)(x, x) == 4).all()
        assert (torch.func.grad(lambda y: (y @ x).sum())(x) == 4).all()
        x @ x.clone()
        with forward_ad.dual_level():
            product = forward_ad.make_dual(x.clone(), 2 * x) @ x
            assert (forward_ad.unpack_dual(product).tangent == 8).all()
    assert "forward-mode" in report.reasons["aten.matmul"][-1]


def test_a_repeated_call_is_not_confused_by_one_with_a_tensor_twice(torch, accelerate):
    a, b = torch.randint(-3, 4, (2, 7, 7)).float()
    with accelerate():
        found = [a @ a, a @ b, b @ a, b @ b]
    assert all(map(torch.equal, found, [a @ a, a @ b, b @ a, b @ b]))


def unaligned(torch, *shape):
    memory = bytearray(4 * torch.Size(shape).numel() + 2)
    return torch.frombuffer(memory, dtype=torch.float32, offset=2).view(shape).fill_(2)


def test_compiling_moves_unaligned_buffers_and_no_input(torch, accelerate):
    norm, x = torch.nn.BatchNorm1d(3, eps=2).eval(), unaligned(torch, 2, 3)
    norm.running_var, norm.weight = unaligned(torch, 3), torch.nn.Parameter(unaligned(torch, 3))
    with torch.no_grad():
        assert (torch.compile(torch.nn.Sequential(norm), backend="ck")(x) == 2).all()
    assert [each.data_ptr() % 4 for each in (norm.running_var, norm.weight, x)] == [0, 0, 2]


def test_unaligned_weights_are_moved_once(torch, accelerate):
    for _ in range(2):
        weight, bias = torch.nn.Parameter(unaligned(torch, 3, 5)), unaligned(torch, 3)
        with torch.inference_mode(), accelerate():
            assert (torch.nn.functional.linear(torch.ones(2, 5), weight, bias) == 12).all()
        assert (weight.data_ptr() % 4, weight.is_inference(), bias.data_ptr() % 4) == (0, False, 2)


def test_a_misspelt_policy(ck, accelerate):
    with pytest.raises(ck.ArgumentError, match='did you mean "error"'), accelerate("errror"):
        pass


@pytest.mark.gpu
def test_a_cuda_graph_of_a_model(torch, accelerate, networks, gpu):
    place = {"device": "cuda", "dtype": torch.bfloat16}
    model, x = networks.Mixer().to(**place).eval(), torch.randn(2, 3, 8, 8, **place)
    with torch.no_grad():
        with accelerate("error") as report:
            model(x)
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                found = model(x)
        x.normal_()
        graph.replay()
        networks.assert_near(found, model(x))
    assert report.served["aten.linear"] == 8


@pytest.mark.sweep
def test_a_trimmed_build(staged, pytestconfig):
    flags = ("--ops", "gemm,conv1d_fwd", "--layouts", "mk_nk,channels_first")
    root = staged("--gpu-targets", "cpu", "--dtypes", "fp32", *flags)
    environment = {**os.environ, "CK_KERNELS_ROOT": str(root), "PYTHONPATH": str(root.parent)}
    command = [sys.executable, "-m", "tests.torch.trimmed_build"]
    subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, check=True)

"""Unchanged Hugging Face models under accelerate(), beside plain PyTorch.

It needs `transformers`, and downloads the weights. It builds the kernels that it needs, unless
CK_KERNELS_ROOT names a build. On one thread of the CPU it counts CPU time, and else the clock's.
"""

import argparse
import contextlib
import functools
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parents[1]
TARGET_SHARE = 0.95
OURS = "ours"
WAYS = ("PyTorch", "`accelerate()`", '`backend="ck"`')
TOKENS = 128
NEW_TOKENS = 16
SMOLLM2 = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


class Case(NamedTuple):
    hub_name: str
    model_class: str
    sizes: dict[str, Any]  # where the class's default configuration is not this model's
    run: Callable[[Any, Any], Any]  # of the model and an Inputs; gives the logits


class Inputs:
    def __init__(self, torch: Any, batch: int, device: str, dtype: Any) -> None:
        self.images = torch.randn(batch, 3, 224, 224, device=device, dtype=dtype)
        self.sound = torch.randn(batch, 80, 3000, device=device, dtype=dtype)
        self.tokens = torch.randint(1000, 20000, (batch, TOKENS), device=device)
        self.cat = torch.cat


def generate(model: Any, inputs: Inputs) -> Any:
    """The tokens are given, so that a near tie cannot send two runs down different paths."""
    step = model(inputs.tokens[:, :NEW_TOKENS], use_cache=True)
    logits = []
    for token in inputs.tokens[:, -NEW_TOKENS:].split(1, 1):
        step = model(token, past_key_values=step.past_key_values, use_cache=True)
        logits.append(step.logits)
    return inputs.cat(logits, 1)


_SMOL = ("HuggingFaceTB/SmolLM2-135M-Instruct", "LlamaForCausalLM", SMOLLM2)
CASES = {
    "resnet-50": Case(
        "microsoft/resnet-50", "ResNetForImageClassification", {}, lambda m, x: m(x.images).logits
    ),
    "distilbert": Case(
        "distilbert/distilbert-base-uncased",
        "DistilBertForMaskedLM",
        {},
        lambda m, x: m(x.tokens).logits,
    ),
    "bert-base": Case(
        "google-bert/bert-base-uncased", "BertForMaskedLM", {}, lambda m, x: m(x.tokens).logits
    ),
    "smollm2-prefill": Case(*_SMOL, lambda m, x: m(x.tokens, use_cache=False).logits),
    "smollm2-generation": Case(*_SMOL, generate),
    "whisper-tiny": Case(
        "openai/whisper-tiny",
        "WhisperForConditionalGeneration",
        {},
        lambda m, x: m(x.sound, decoder_input_ids=x.tokens[:, :NEW_TOKENS], use_cache=False).logits,
    ),
}


def build(dtype: str, device: str) -> str:
    folder = REPOSITORY / "build/benchmarks/models"
    flags = ["--gpu-targets", "cpu" if device == "cpu" else "cpu,native", "--dtypes", dtype]
    places = ["--build-dir", str(folder / "build"), "--stage", str(folder / "stage")]
    command = [sys.executable, "-m", "buildcfg", "build", "--ops", "inference", *flags, *places]
    return subprocess.check_output(command, cwd=REPOSITORY, text=True).strip()


def load(case: Case, random_weights: bool) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, case.model_class)
    if random_weights:
        return model_class(model_class.config_class(**case.sizes))
    return model_class.from_pretrained(case.hub_name)


def label_our_calls(torch: Any) -> None:
    """A compiled graph makes our calls directly, and the profiler would not see them."""
    from ck_kernels.torch.graph_passes import folding

    def labelled(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any) -> Any:
            with torch._C._profiler._RecordFunctionFast(OURS):
                return function(*args)

        return call

    runner = folding.runner
    folding.runner = lambda op, recipes: labelled(runner(op, recipes))


def outermost_ops(event: Any) -> list[Any]:
    if event.name.startswith("aten::") or event.name == OURS:
        return [event]
    return [each for child in event.cpu_children for each in outermost_ops(child)]


def operator_times(torch: Any, run: Callable[[], Any], served: set[str], gpu: bool) -> Counter[str]:
    """By kernel on a GPU, and else by outermost op. The ops in `served` count as OURS."""
    activity = torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[activity.CUDA if gpu else activity.CPU]) as profile:
        run()
    times: Counter[str] = Counter()
    for event in profile.events():
        if gpu:
            times[OURS if event.name.startswith("ck_") else event.name[:60]] += event.device_time
        elif event.cpu_parent is None:
            for op in outermost_ops(event):
                name = op.name.replace("::", ".")
                times[OURS if name in served else name] += op.cpu_time_total
    return times


def measure(torch: Any, name: str, options: argparse.Namespace) -> bool:
    from ck_kernels.torch import accelerate

    case, gpu = CASES[name], options.device != "cpu"
    dtype = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}[options.dtype]
    torch.manual_seed(0)
    with torch.device(options.device):
        model = load(case, options.random_weights).to(options.device, dtype).eval()
    inputs = Inputs(torch, options.batch, options.device, dtype)
    clock = time.process_time if options.threads == 1 and not gpu else time.perf_counter

    def timed(model: Any, context: Callable[[], Any]) -> tuple[float, Any, Any]:
        start = clock()
        with context() as report:
            logits = case.run(model, inputs)
        if gpu:
            torch.cuda.synchronize()
        return clock() - start, logits, report

    ways = [(model, contextlib.nullcontext), (model, lambda: accelerate("error"))]
    if options.compile:
        ways.append((torch.compile(model, backend="ck"), contextlib.nullcontext))
    for way in ways:  # a compiled graph has its full speed only from the third call
        timed(*way)
    (_, expected, _), *ours = [timed(*way) for way in ways]
    report, scale = ours[0][2], expected.abs().max()
    errors = [float((logits - expected).abs().max() / scale) for _, logits, _ in ours]
    # They take turns, to share noise.
    rounds = [[timed(*way)[0] for way in ways] for _ in range(options.rounds)]
    plain = f"{statistics.median(each[0] for each in rounds) * 1e3:.1f} ms"
    for index, way in enumerate(ways):
        cells = [name, WAYS[index]]
        if index:
            ratios = [each[0] / each[index] for each in rounds]
            cells += [f"{errors[index - 1]:.0e}"]
            cells += [f"{statistics.median(ratios):.2f} (worst {min(ratios):.2f})"]
        else:
            cells += ["", plain]
        if options.shares and (index or not gpu):
            served = set(report.served) if index < 2 else set()
            times = operator_times(torch, functools.partial(timed, *way), served, gpu)
            total, own = times.total(), times.pop(OURS, 0)
            others = (f"{op} {spent / total:.1%}" for op, spent in times.most_common(3))
            cells += [f"{own / total:.1%}", ", ".join(others)]
        print(f"| {' | '.join(cells)} |", flush=True)
    if report.left:
        print(report, file=sys.stderr)
    return all(error < (1e-3 if options.dtype == "fp32" else 0.1) for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(CASES))
    parser.add_argument("--device", default="cpu", help="as PyTorch names it")
    parser.add_argument("--dtype", default="fp32", choices=["fp32", "fp16", "bf16"])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--threads", type=int, help="default: PyTorch's")
    parser.add_argument("--no-shares", dest="shares", action="store_false", help="do not profile")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--compile", action="store_true", help='also time backend="ck"')
    parser.add_argument("--random-weights", action="store_true", help="download nothing")
    options = parser.parse_args()
    if unknown := set(options.models) - set(CASES):
        parser.error(f"unknown model {min(unknown)}; there are {', '.join(CASES)}")
    if "CK_KERNELS_ROOT" not in os.environ:
        os.environ["CK_KERNELS_ROOT"] = build(options.dtype, options.device)
    import torch

    torch.set_num_threads(options.threads or torch.get_num_threads())
    torch.backends.cudnn.benchmark = True
    if options.compile and options.shares:
        label_our_calls(torch)
    head = ["Model", "Run by", "Error", "Time, or PyTorch's over ours (target 1)"]
    if options.shares:
        head += [f"In ops that we serve (target {TARGET_SHARE:.0%})", "Most of the rest"]
    print(f"| {' | '.join(head)} |\n|{' --- |' * len(head)}")
    with torch.no_grad():
        wrong = [name for name in options.models or CASES if not measure(torch, name, options)]
    if wrong:
        sys.exit(f"wrong logits: {', '.join(wrong)}")


if __name__ == "__main__":
    main()

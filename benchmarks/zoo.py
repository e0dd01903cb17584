"""Lists the layers of timm's and transformers' architectures, for `model_shapes --zoo`.

It needs both packages, and neither weights nor a GPU.
"""

import argparse
import contextlib
import json
import random
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from buildcfg.speeds.shapes import Convolution, Problem, Product

PER_FAMILY = 3  # of timm's architectures
# These have the sizes of a published model as their default configuration.
TEXT = (
    "albert bart bloom codegen cohere deberta electra falcon gemma gemma2 gpt_neox gptj granite "
    "m2m_100 mamba mistral mpt olmo opt pegasus phi phi3 qwen2 qwen3 stablelm starcoder2 t5 xglm"
)
SOUND = {"wav2vec2": (1, 160_000), "whisper": (1, 80, 3000), "encodec": (1, 1, 72_000)}


class Layers(TorchDispatchMode):
    """The products and convolutions that run, in the order in which each is first seen."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[Problem, None] = {}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.overloadpacket.__name__
        if name in ("mm", "addmm", "bmm"):
            a, b = args[-2:]
            layout = "mk_kn" if b.stride(-1) == 1 else "mk_nk"
            sizes = a.shape[-2], b.shape[-1], a.shape[-1]
            self.seen[Product(*sizes, layout, len(a) if name == "bmm" else 0)] = None
        elif name == "convolution" and not args[6]:
            x, w, _, stride, padding, dilation, _, _, groups = args
            size, taps = tuple(x.shape[2:]), tuple(w.shape[2:])
            window = tuple(stride), groups, tuple(dilation), tuple(padding)
            self.seen[Convolution(x.shape[1], len(w), size, taps, *window)] = None
        return op(*args, **kwargs or {})


def _of_images(name: str) -> list[Problem]:
    import timm

    model = timm.create_model(name).eval()
    with Layers() as layers:
        model(torch.empty(1, *model.pretrained_cfg["input_size"]))
    return list(layers.seen)


def _of_transformer(name: str) -> list[Problem]:
    """A linear layer of a text model has no rows: any number of tokens may come."""
    import transformers

    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name)).eval()
    if name in SOUND:
        with Layers() as layers:
            getattr(model, "encoder" if name != "wav2vec2" else "feature_extractor")(
                torch.empty(SOUND[name])
            )
        return list(layers.seen)
    linear = [each for each in model.modules() if isinstance(each, torch.nn.Linear)]
    weights = [each.weight for each in (*linear, model.get_input_embeddings())]
    return list(dict.fromkeys(Product(0, *each.shape) for each in weights))


def architectures() -> Iterator[tuple[str, str, Callable[[], list[Problem]]]]:
    """Each with its family."""
    import timm

    for family in timm.list_modules():
        names = [name for name in timm.list_models(module=family) if "test" not in name]
        for name in random.Random(family).sample(names, min(len(names), PER_FAMILY)):
            yield family, name, partial(_of_images, name)
    for name in (*TEXT.split(), *SOUND):
        yield name, name, partial(_of_transformer, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="build/zoo.json", help="(default: %(default)s)")
    options = parser.parse_args()
    if not (find_spec("timm") and find_spec("transformers")):
        print("Not listed: timm or transformers is not installed.")
        return
    options.out.parent.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    found, tried = [], list(architectures())
    for family, name, read in tried:
        # A model that reads its tensors' values cannot run without them.
        with contextlib.suppress(RuntimeError), torch.device("meta"), torch.no_grad():
            found.append({"family": family, "name": name, "layers": [x._asdict() for x in read()]})
    options.out.write_text(json.dumps(found), encoding="utf-8")
    print(f"{len(found)} of {len(tried)} architectures ran without values.")


if __name__ == "__main__":
    main()

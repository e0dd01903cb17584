"""Draws calls from the layers that zoo.py has listed."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from model_calls import CONVOLUTIONS, Call

from buildcfg.speeds.shapes import FORMATS, PASSES, Convolution, Problem, Product, is_quick

BATCHES = (1, 2, 4, 8, 16, 32, 64, 128)
TOKENS = (1, 2, 4, 8, 16, 32, 64, 128, 200, 512, 1000, 2048, 4096)


def _called(dice: random.Random, fields: dict[str, Any]) -> Problem:
    """In one of its three passes. An image needs no gradient."""
    batch = dice.choice(BATCHES)
    if "channels" in fields:
        layer = Convolution(
            **{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
        )
        op = dice.choice(PASSES if layer.channels > 4 else PASSES[::2])
        # PyTorch has no channels-last format for one dimension.
        layout = dice.choice(FORMATS) if len(fields["size"]) > 1 else "channels_first"
        return layer._replace(batch=batch, op=op, layout=layout)
    given = Product(**fields)
    if given.batch:
        return given._replace(batch=given.batch * batch)
    m, n, k = given.m * batch or dice.choice(TOKENS), given.n, given.k
    gradients = [Product(m, k, n, "mk_kn"), Product(n, k, m, "km_kn")]
    return dice.choice([given._replace(m=m)] * 2 + gradients * (m >= 128))


def group_of(problem: Problem) -> str:
    if isinstance(problem, Product):
        return "GEMM, batched" if problem.batch else "GEMM"
    return CONVOLUTIONS[problem.layout, problem.op]


def zoo_calls(file: Path, seed: int) -> Iterator[Call]:
    """Without end. Each family is as likely as any other."""
    families: dict[str, list[dict[str, Any]]] = {}
    for each in json.loads(file.read_text(encoding="utf-8")):
        families.setdefault(each["family"], []).append(each)
    dice = random.Random(seed)
    while True:
        model = dice.choice(families[dice.choice(sorted(families))])
        if is_quick(problem := _called(dice, dice.choice(model["layers"]))):
            yield group_of(problem), model["name"], problem

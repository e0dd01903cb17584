"""Walks the graph in a file of torch.export.save.

It reads the graph's JSON, and neither weights nor pickles. So it runs no code of the file, and
needs neither the model's classes nor its device. A dynamic axis has the length of the example.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Final

import torch
from torch._export.serde.serialize import _SERIALIZE_TO_TORCH_DTYPE as _DTYPES

from ck_kernels.torch import mapping
from ck_kernels.torch.calls import Call, Tensor
from ck_kernels.torch.recording.observer import Observer, Origin, tensors_in

Json = Mapping[str, Any]

_GUESS: Final = 64  # for a length that depends on data
_KEYWORD: Final = 2  # the kind of an argument
_PASSING_ON: Final = (torch.ops.aten.dropout.default, torch.ops.aten.dropout_.default)
_CHECKS: Final = ("aten::_assert", "aten::sym_")


def _number(value: Json) -> int:
    known = (value.get("as_expr") or {}).get("hint") or value
    return int(known.get("as_int", _GUESS))


class _Graph:
    def __init__(self, graph: Json, observer: Observer) -> None:
        self.graph, self.observer = graph, observer
        self.tensors: dict[str, Tensor] = {}

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            meta = self.graph["tensor_values"][name]
            shape, strides = ([*map(_number, meta[key])] for key in ("sizes", "strides"))
            dtype = _DTYPES[meta["dtype"]]
            self.tensors[name] = torch.empty_strided(shape, strides, dtype=dtype, device="meta")
        return self.tensors[name]

    def value(self, argument: Json) -> Any:
        ((kind, given),) = argument.items()
        if kind in ("as_tensors", "as_sym_ints"):
            return [self.value({kind[:-1]: each}) for each in given]
        if kind == "as_tensor":
            return self.tensor(given["name"])
        if kind == "as_sym_int":
            return _number(self.graph["sym_int_values"].get(given.get("as_name"), given))
        if kind == "as_scalar_type":
            return _DTYPES[given]
        return None if kind == "as_none" else float(given) if kind == "as_float" else given

    def walk(self) -> None:
        for node in self.graph["nodes"]:
            inputs = [(each, self.value(each["arg"])) for each in node["inputs"]]
            args = [value for each, value in inputs if each.get("kind") != _KEYWORD]
            kwargs = {each["name"]: value for each, value in inputs if each.get("kind") == _KEYWORD}
            results = [self.value(each) for each in node["outputs"]]
            if inner := [value["graph"] for each, value in inputs if "as_graph" in each["arg"]]:
                for graph in inner:
                    self._enter(graph, tensors_in(args))
                self.observer.mark(results, Origin.WEIGHTS)
            elif node["target"].startswith("torch.ops.ck."):
                arguments = {each["name"]: value for each, value in inputs}
                self.observer.own(Call(node["target"].split(".")[3], arguments))
            else:
                self._observe(node["target"], args, kwargs, results)

    def _enter(self, graph: Json, operands: list[Tensor]) -> None:
        """Its inputs are the last operands of the op that holds it."""
        inner = _Graph(graph, self.observer)
        inputs = tensors_in([inner.value(each) for each in graph["inputs"]])
        for own, outer in zip(reversed(inputs), reversed(operands), strict=False):
            self.observer.alias(own, outer)
        inner.walk()

    def _observe(self, target: str, args: list[Any], kwargs: Json, results: list[Any]) -> None:
        if not target.startswith("torch.ops."):  # arithmetic on lengths
            return
        names = target.split(".")[2:]
        try:
            op = functools.reduce(getattr, names, torch.ops)
        except AttributeError:
            op = None
        if not isinstance(op, torch._ops.OpOverload):
            self.observer.left(".".join(names[:2]), "this PyTorch does not know it")
        elif op in mapping.TABLE:
            self.observer.served(op, args, kwargs, results)
        elif op.is_view or op in _PASSING_ON:
            for view in tensors_in(results):
                self.observer.alias(view, args[0])
                self.observer.follow_rms_norm(op, args, view)
            if any(each is torch.float32 for each in (*args, *kwargs.values())):
                self.observer.mark(results, Origin.CAST)
        elif results and not op.name().startswith(_CHECKS):
            self.observer.other(op, args, kwargs, results[0])


def findings_in(program: Json) -> list[str]:
    found: list[str] = []
    module = program["graph_module"]
    graph = _Graph(module["graph"], Observer(found.append))
    for spec in module["signature"]["input_specs"]:
        if "parameter" in spec:
            graph.observer.mark(graph.tensor(spec["parameter"]["arg"]["name"]), Origin.WEIGHTS)
    graph.walk()
    return found

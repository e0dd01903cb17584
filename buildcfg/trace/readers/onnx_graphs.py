"""The calls of an ONNX model: one for each node as it stands, and those that would fuse several.

No size has to be known, since a kernel is selected by types and layouts alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

from buildcfg.base.errors import InputError, Place
from buildcfg.inputs.dtypes import BY_ARRAY_NAME
from buildcfg.trace.demands import Call, Demand, kinds_of_op, shape_text
from buildcfg.trace.readers.gathering import NO_SUCH_OP, Gathering
from buildcfg.trace.readers.problems import (
    Size,
    convolution_shape,
    product_layouts,
    product_shape,
)

try:
    import onnx
    import onnx.inliner
except ImportError:
    raise InputError("reading ONNX needs the package onnx", hint="pip install onnx") from None

Node = Any  # an onnx.NodeProto

# These make, move or view data, and compute nothing.
_MOVING = """Constant ConstantOfShape Shape Size Range Reshape Flatten Squeeze Unsqueeze Transpose
    Identity Dropout Expand Slice Split Concat If Loop Scan"""
# The op, and the places of its two factors among the node's inputs.
_PRODUCTS = dict.fromkeys(("MatMul", "Gemm", "FusedMatMul", "FusedGemm"), ("gemm", 0, 1))
_PRODUCTS |= {"MatMulInteger": ("gemm", 0, 1), "QLinearMatMul": ("gemm_quant", 0, 3)}
_PRODUCTS |= {"QGemm": ("gemm_quant", 0, 3)}
_CONVOLUTIONS = dict.fromkeys(("Conv", "FusedConv", "ConvInteger"), ("fwd", 0, 1))
_CONVOLUTIONS |= {"ConvTranspose": ("bwd_data", 0, 1), "QLinearConv": ("fwd_quant", 0, 3)}
_SMALL = 1024  # elements of a constant that may be a shape, whose values inference needs


def _load(path: Path) -> Any:
    """With its functions inlined and its shapes inferred. Weights in other files are not read."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf's own classes
        raise _no_model(path, f": {error}") from None
    if not model.graph.node:
        raise _no_model(path, ": it has no nodes")
    for tensor in model.graph.initializer:
        if prod(tensor.dims) > _SMALL:
            tensor.ClearField("raw_data")
    try:
        flat = onnx.inliner.inline_local_functions(model) if model.functions else model
        return onnx.shape_inference.infer_shapes(flat, data_prop=True)
    except Exception:  # types then follow from the weights
        return model


def _no_model(path: Path, why: str) -> InputError:
    hint = "--from-model reads .onnx files, and those of torch.export.save"
    with path.open("rb") as file:
        if file.read(20) == b"version https://git-":
            hint = "it is a pointer of Git LFS; run `git lfs pull`"
    return InputError(f"the file is no ONNX model{why}", Place(str(path)), hint)


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for attribute in (each for node in graph.node for each in node.attribute):
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from _graphs(inner)


def _attribute(node: Node, name: str, default: Any = None) -> Any:
    found = (onnx.helper.get_attribute_value(a) for a in node.attribute if a.name == name)
    return next(found, default)


class _Model:
    def __init__(self, path: Path, found: Gathering) -> None:
        self.found, self.place = found, Place(str(path))
        graphs = list(_graphs(_load(path).graph))
        self.nodes = [node for graph in graphs for node in graph.node]
        self.types: dict[str, int] = {}
        self.shapes: dict[str, list[Size]] = {}
        self.readers: dict[str, list[Node]] = defaultdict(list)
        self.writer = {name: node for node in self.nodes for name in node.output}
        for graph in graphs:
            for value in (*graph.input, *graph.value_info, *graph.output):
                tensor = value.type.tensor_type
                self.types[value.name] = tensor.elem_type
                if tensor.HasField("shape"):
                    self.shapes[value.name] = [
                        max(d.dim_value, 0) or None for d in tensor.shape.dim
                    ]
            for tensor in graph.initializer:
                self.types[tensor.name] = tensor.data_type
                self.shapes[tensor.name] = list(tensor.dims)
        for node in self.nodes:
            for name in node.input:
                self.readers[name].append(node)
            for name in node.output:  # inference stops at the ops of other domains
                given = _attribute(node, "to") if node.op_type == "Cast" else None
                self.types[name] = self.types.get(name) or given or self._type_among(node.input)
                if name not in self.shapes:
                    self._guess_rank(node, name)

    def _guess_rank(self, node: Node, name: str) -> None:
        """Inference loses even the rank at a Reshape to a computed shape."""
        if node.op_type in ("Mul", "Div", "Cast"):
            rank = len(self.shapes.get(node.input[0], ())) if node.input else 0
        else:
            rank = len(_attribute(node, "perm", ()))
        if rank > 2:
            self.shapes[name] = [None] * rank

    def _type_among(self, names: Sequence[str]) -> int:
        known = [self.types[name] for name in names if self.types.get(name)]
        floats = (each for each in known if "FLOAT" in onnx.TensorProto.DataType.Name(each))
        return next(floats, known[0] if known else 0)

    def dtype(self, *names: str) -> str:
        """That of the first which has one."""
        code = next((self.types[name] for name in names if self.types.get(name)), 0)
        array = onnx.helper.tensor_dtype_to_np_dtype(code).name if code else "an unknown type"
        return BY_ARRAY_NAME.get(array, array)

    def factor_dtypes(self, first: str, second: str) -> tuple[str, ...]:
        dtypes = (self.dtype(first, second), self.dtype(second, first))
        if "uint8" in dtypes:
            self.found.remark("uint8 factors count as int8; a caller must shift their zero points")
        return tuple("int8" if each == "uint8" else each for each in dtypes)

    def reader(self, node: Node, *op_types: str) -> Node | None:
        """The one node that reads the result, if it is of such a type."""
        readers = self.readers[node.output[0]]
        return readers[0] if len(readers) == 1 and readers[0].op_type in op_types else None

    def orders(self, name: str, plain: str, transposed: bool) -> list[str]:
        """The result of a Transpose of the last axis may be a view, or a copy."""
        order = plain[::-1] if transposed else plain
        node = self.writer.get(name)
        while node is not None and node.op_type in ("Mul", "Div"):  # attention scales its keys
            node = self.writer.get(node.input[0])
        if node is None or node.op_type != "Transpose":
            return [order]
        axes = _attribute(node, "perm", [1, 0])
        return [order] if axes[-1] == len(axes) - 1 else [order, order[::-1]]

    def product(self, node: Node) -> None:
        op, *places = _PRODUCTS[node.op_type]
        a, b = (node.input[at] for at in places)
        flip_a, flip_b = (bool(_attribute(node, name)) for name in ("transA", "transB"))
        layouts = product_layouts(self.orders(a, "mk", flip_a), self.orders(b, "kn", flip_b))
        of_b = self.shapes.get(b)
        k, n = [None, None, *(of_b or ())][-2:][:: -1 if flip_b else 1]
        # The leading axes of `a` are more rows, unless `b` has some too.
        ops = [op] if op != "gemm" or "Gemm" in node.op_type or (of_b and len(of_b) <= 2) else []
        ops = ops or (["batched_gemm"] if of_b else ["gemm", "batched_gemm"])
        for each in ops:
            wish = Demand(each, self.factor_dtypes(a, b), "", layouts)
            call = Call(wish, product_shape(None, None, n, k), self.place)
            if self.found.add(call, node.op_type) and each == "gemm":
                for epilogue in self.epilogues(node):
                    fused = replace(wish, op="gemm_multi_d", axes=(("epilogue", epilogue),))
                    self.found.add(replace(call, demand=fused), f"the bias of {node.op_type}")

    def epilogues(self, node: Node) -> Iterator[str]:
        if "Gemm" in node.op_type and any(node.input[2:]):
            scaled = (_attribute(node, "alpha", 1), _attribute(node, "beta", 1)) != (1, 1)
            yield "bilinear" if scaled else "bias"
        elif (added := self.reader(node, "Add")) is not None:
            node = added
            yield "bias"
        else:
            return
        if self.reader(node, "Relu") or _attribute(node, "activation") == b"Relu":
            yield "bias_relu"

    def convolution(self, node: Node) -> None:
        form, *places = _CONVOLUTIONS[node.op_type]
        x, w = (node.input[at] for at in places)
        image, weight = self.shapes.get(x, []), self.shapes.get(w, [])
        dims = len(_attribute(node, "kernel_shape", ())) or len(weight or image) - 2
        if dims < 1:
            self.found.leave(node.op_type, "the number of its axes is not known")
            return
        groups = _attribute(node, "group", 1) or 1
        filters, channels = [*weight, None, None][:2]
        shape = convolution_shape(None, groups, channels, filters and filters // groups)
        wish = Demand(f"conv{dims}d_{form}", self.factor_dtypes(x, w), "", ("channels_first",))
        self.found.add(Call(wish, shape, self.place), node.op_type)

    def spelt_out_norm(self, node: Node) -> str:
        """Before opset 17, a layer norm is a mean that is subtracted, and so on."""
        if node.op_type == "ReduceMean" and (less := self.reader(node, "Sub")):
            return "layernorm" if less.input[0] == node.input[0] else ""
        source = self.writer.get(node.input[0])
        centred = source is not None and source.op_type == "Sub"
        squares = node.op_type == "Pow" and not centred and self.reader(node, "ReduceMean")
        return "rmsnorm" if squares else ""

    def other(self, node: Node) -> None:
        dtype = self.dtype(*node.input)
        if dtype in ("int64", "int32", "bool") and node.op_type != "Gather":
            return  # arithmetic on shapes, indices and masks
        call = Call(Demand("", (), ""), shape_text({}), self.place)
        if (norm := self.spelt_out_norm(node)) and kinds_of_op(self.found.catalog, norm):
            self.found.add_by_name(norm, dtype, call, node.op_type)
        if self.found.ops_called(node.op_type):
            self.found.add_by_name(node.op_type, dtype, call, node.op_type)
        elif dtype != "int64":
            self.found.leave(node.op_type, NO_SUCH_OP)


def read_onnx(path: Path, found: Gathering) -> None:
    model, moving = _Model(path, found), set(_MOVING.split())
    for node in model.nodes:
        try:
            if node.op_type in _PRODUCTS:
                model.product(node)
            elif node.op_type in _CONVOLUTIONS:
                model.convolution(node)
            elif node.op_type not in moving and node.input:
                model.other(node)
        except IndexError:
            found.leave(node.op_type, "the node lacks an input or an output")

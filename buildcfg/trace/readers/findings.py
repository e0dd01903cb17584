"""The calls that ck_kernels.torch.recording found, with the layouts, axes and sizes of each.

That is the work of an op's kind, which cannot be asked while no runtime is built. For a kind that
is not known here, every layout and every value of its own axes is kept.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from buildcfg.base.errors import Place
from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from buildcfg.inputs.dtypes import BY_ARRAY_NAME
from buildcfg.trace.demands import Call, Demand, kinds_of_op, shape_text
from buildcfg.trace.readers.gathering import NO_SUCH_OP, Gathering
from buildcfg.trace.readers.problems import convolution_shape, product_layouts, product_shape

Arguments = Mapping[str, Any]


class Array(NamedTuple):
    dtype: str
    shape: Sequence[int]
    strides: Sequence[int]

    def step(self, axis: int) -> int:
        """Zero where the axis says nothing of the layout."""
        return abs(self.strides[axis]) if self.shape[axis] > 1 else 0


class Lowered(NamedTuple):
    shape: str
    layouts: tuple[str, ...] = ("",)
    axes: Mapping[str, object] = {}


def _orders(matrix: Array, by_rows: str) -> list[str]:
    """An axis of length one fits either, but its stride tells which a longer one would have."""
    row, column = matrix.strides[-2:]
    if not row or not column or row == column:
        return sorted([by_rows, by_rows[::-1]], reverse=by_rows == "mk")
    return [by_rows if column <= row else by_rows[::-1]]


def _product(inputs: Sequence[Array], arguments: Arguments, declared: Declaration) -> Lowered:
    a, b = inputs[:2]
    if len(a.shape) == 1:
        a = Array(a.dtype, [1, *a.shape], [0, *a.strides])
    if len(b.shape) == 1:
        b = Array(b.dtype, [*b.shape, 1], [*b.strides, 0])
    batch = max(prod(a.shape[:-2]), prod(b.shape[:-2]))
    shape = product_shape(batch, a.shape[-2], b.shape[-1], a.shape[-1])
    return Lowered(shape, product_layouts(_orders(a, "mk"), _orders(b, "kn")))


def _convolution(inputs: Sequence[Array], arguments: Arguments, declared: Declaration) -> Lowered:
    x, w = (
        arguments[name].shape if name in arguments else arguments[shape]
        for name, shape in (("x", "input_shape"), ("w", "weight_shape"))
    )
    dims, groups, image = len(w) - 2, arguments["groups"], inputs[0]
    windows = {name: arguments[name] for name in ("stride", "padding", "dilation")}
    windows = {n: v if isinstance(v, list) else [v] for n, v in windows.items()}
    windows = {name: each * (dims // len(each)) for name, each in windows.items()}
    batch = prod(x[: -dims - 1])
    shape = convolution_shape(
        batch, groups, w[1], w[0] // groups, input=x[-dims:], filter=w[2:], **windows
    )
    spatial = min(filter(None, map(image.step, range(-dims, 0))), default=0)
    channel = image.step(-dims - 1)
    layouts: tuple[str, ...] = ("channels_last", "channels_first")
    if spatial and channel:
        layouts = (layouts[channel >= spatial],)
    return Lowered(shape, layouts, {"dims": dims})


def _attention(inputs: Sequence[Array], arguments: Arguments, declared: Declaration) -> Lowered:
    q, k, v = ([1, *each.shape] for each in inputs[:3])
    sizes = {"batch": prod(q[:-3]), "heads": q[-3], "key_heads": k[-3], "queries": q[-2]}
    sizes |= {"keys": k[-2], "size": q[-1], "value_size": v[-1]}
    sizes |= {"masks": int(len(inputs) > 3), "is_causal": int(arguments["is_causal"])}
    offered = (int(each) for row in declared.file.instances for each in row.axes["head_dim"])
    needed = max(q[-1], v[-1])
    head_dim = min((each for each in offered if each >= needed), default=needed)
    mask = "array" if sizes["masks"] else "causal" if sizes["is_causal"] else "none"
    return Lowered(shape_text(sizes), axes={"head_dim": head_dim, "mask": mask})


def _rows(inputs: Sequence[Array], arguments: Arguments, declared: Declaration) -> Lowered:
    shape, axis = inputs[0].shape or [1], arguments.get("axis", -1)
    length = shape[axis] if isinstance(axis, int) else shape[-1]
    return Lowered(shape_text({"rows": prod(shape) // max(length, 1), "length": length}))


_KINDS = {"gemm": _product, "conv": _convolution, "attention": _attention, "rows": _rows}


def _value(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    dtype: str = given["dtype"]
    return Array(BY_ARRAY_NAME.get(dtype, dtype), given["shape"], given["strides"])


def _call(catalog: Catalog, declared: Declaration, finding: Arguments, place: Place) -> Call:
    arguments = {name: each.table.default for name, each in declared.parameters.items()}
    arguments |= {name: _value(v) for name, v in finding["arguments"].items() if v is not None}
    given = (arguments.get(name) for name, each in declared.operands.items() if not each.writes)
    inputs = [each for each in given if isinstance(each, Array)]
    lower = _KINDS.get(declared.kind.name if declared.kind else "")
    lowered = lower(inputs, arguments, declared) if lower else Lowered(shape_text({}))
    axes = {
        name: int(value) if isinstance(value := arguments[name], bool) else value
        for name, each in declared.parameters.items()
        if each.selects and not each.hidden and arguments[name] is not None
    } | dict(lowered.axes)
    form = (declared.file.forms or declared.name).format(**axes)
    kept = ((n, str(v)) for n, v in axes.items() if f"{{{n}}}" not in (declared.file.forms or ""))
    width = min((len(kind.inputs) for kind in kinds_of_op(catalog, form)), default=1)
    signature = tuple(each.dtype for each in inputs[:width])
    output = BY_ARRAY_NAME.get(arguments.get("out_dtype", ""), "")
    wish = Demand(form, signature, output, lowered.layouts, tuple(sorted(kept)))
    return Call(wish, lowered.shape, place, cast=finding["cast"])


def read_findings(lines: Iterable[str], place: Place, found: Gathering) -> None:
    calls: dict[Call, None] = {}
    for finding in map(json.loads, dict.fromkeys(lines)):
        if "left" in finding:
            found.leave(finding["left"], finding["why"])
        elif (declared := found.catalog.declarations.get(finding["op"])) is None:
            found.leave(f"ck.{finding['op']}", NO_SUCH_OP)
        else:
            call = _call(found.catalog, declared, finding, place)
            calls[call] = None
    for call in calls:
        found.add(call, f"ck.{call.demand.op}")

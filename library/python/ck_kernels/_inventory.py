"""What is installed."""

from __future__ import annotations

import ctypes
import fnmatch
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, TypedDict

from ck_kernels import _abi, _devices, _dtypes, _installation, _runtime
from ck_kernels._declarations import fields_of
from ck_kernels._errors import ArgumentError, PackError, suggestion
from ck_kernels._forking import importing

_TARGET_NAME: Final = r"cpu|(sm|ptx)_\d+[af]?|gfx[0-9a-f]+((-\d+)?-generic)?(:(xnack|sramecc)[+-])*"
_NAMED_FIELDS: Final = (
    "id",
    "op",
    "output",
    "layout",
    "family",
    "tile",
    "epilogue",
    "symbol",
    "unit",
)


@dataclass(frozen=True)
class Instance:
    """One installed kernel. A string that does not apply to its op is empty.

    Attributes:
        id: What `instance=` and `ck-profiler` call it.
        dtypes: Of its inputs, such as ("fp16", "fp16").
        output: The data type of its result.
        target: Of its pack.
        unit: The kernel library that holds it.
        parameters: The rest of its record, such as `threads` and `tile_m`.
        axes: What a call selects besides types and layout, such as {"epilogue": "bias"}.
    """

    id: str
    op: str
    dtypes: tuple[str, ...]
    output: str
    layout: str
    family: str
    tile: str
    epilogue: str
    target: str
    symbol: str = field(repr=False)
    unit: str = field(repr=False)
    parameters: Mapping[str, int | str] = field(repr=False, compare=False)
    axes: Mapping[str, int | str] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return self.id


class BuildInfo(TypedDict):
    """What `build_info` returns. The lists are sorted, and cover all the packs in use."""

    version: str
    commit: str
    digest: str
    dtypes: list[str]
    gpu_targets: list[str]
    ops: list[str]


def build_info() -> BuildInfo:
    """Returns the version and the selection of what is installed."""
    with importing:
        import hashlib

    packs = sorted(_packs(None), key=lambda pack: pack.target)
    manifests = [_installation.read_json(pack.folder, "manifest.json") for pack in packs]
    # As buildcfg makes a plan's digest, so that it is the same however the packs were installed.
    digests = "\n".join(manifest["digest"] for manifest in manifests)
    return BuildInfo(
        version=_runtime.text(_runtime.library().ck_version()),
        commit=_runtime.text(_runtime.library().ck_commit()),
        digest=hashlib.sha256(digests.encode()).hexdigest(),
        dtypes=sorted({dtype for manifest in manifests for dtype in manifest["dtypes"]}),
        gpu_targets=sorted({pack.target for pack in packs}),
        ops=sorted({op for manifest in manifests for op in manifest["ops"]}),
    )


def instances(
    op: str | None = None, dtype: Any = None, target: str | _devices.Device | None = None
) -> list[Instance]:
    """Returns the installed kernels, one record for each target. No unit is opened.

    Args:
        op: An op ("conv2d_fwd"), a function of this package ("conv_fwd") or a glob ("gemm*").
        dtype: A name ("fp16") or an array library's type. Any of a kernel's inputs may have it.
        target: A target ("gfx11-generic"), a chip that it runs on ("gfx1100"), a family ("gfx11"),
            or a device ("cuda:0").
    """
    ops = None if op is None else _match_ops(op)
    name = None if dtype is None else _dtypes.parse("dtype", dtype).name
    return [
        instance
        for pack in _packs(target)
        for instance in _instances_of(ctypes.addressof(pack.handle.contents))
        if (ops is None or instance.op in ops) and (name is None or name in instance.dtypes)
    ]


def has(op: str, dtype: Any = None, target: str | _devices.Device | None = None) -> bool:
    """Returns whether `op` is installed for inputs that are all of `dtype`.

    The arguments are those of `instances`. For mixed inputs give a pair: ("fp16", "fp8").
    """
    given = dtype if isinstance(dtype, (tuple, list)) else [] if dtype is None else [dtype]
    names = tuple(_dtypes.parse("dtype", each).name for each in given)
    signatures = [instance.dtypes for instance in instances(op, target=target)]
    composed = {name for name, each in _runtime.declarations().items() if each.steps}
    if wanted := composed & _match_ops(op):
        for pack in _packs(target):
            rows = _installation.read_json(pack.folder, "manifest.json")["composed"]
            signatures += [(row["dtype"],) * len(names) for row in rows if row["op"] in wanted]
    if len(names) == 1:
        return any({*found} == {*names} for found in signatures)
    return names in signatures if names else bool(signatures)


def op_names() -> dict[str, str]:
    """The function for each name that an op is called or selected by."""
    declared = _runtime.declarations().items()
    return {form: name for name, each in declared for form in (name, *each.forms)}


def no_such_op(word: str) -> str:
    """The end of a sentence that says so."""
    names = sorted(op_names())
    hint = suggestion(word, names) or f"; the ops are {', '.join(names)}"
    refused = (pack for pack in _runtime.packs() if pack.refusal)
    return hint + "".join(f"\nThe pack in {p.folder} is not used: {p.refusal}" for p in refused)


def _match_ops(word: str) -> set[str]:
    names, pattern = op_names(), str(word).strip().lower()
    if not (found := fnmatch.filter(names, pattern)):
        raise ArgumentError(f"op is {word!r}, which is no op of ck_kernels{no_such_op(pattern)}")
    return {form for form, function in names.items() if form in found or function in found}


def _packs(target: str | _devices.Device | None) -> list[_runtime.Pack]:
    word = "" if target is None else str(target).strip().lower()
    if word != "cpu" and _devices.is_label(word):
        return _runtime.packs(_devices.parse(target))
    if target is not None and not re.fullmatch(_TARGET_NAME, word):
        raise ArgumentError(
            f'target is {target!r}; it must be a name such as "cpu", "gfx11-generic", "gfx1100", '
            '"gfx11", "gfx90a:xnack+" or "sm_90a", or a device such as "hip:0"'
        )
    found = _runtime.packs()
    usable = [pack for pack in found if not pack.refusal]
    if found and not usable:
        raise PackError("\n".join(f"{pack.folder}: {pack.refusal}" for pack in found))
    return usable if target is None else [pack for pack in usable if _serves(pack, word)]


def _serves(pack: _runtime.Pack, word: str) -> bool:
    chip, *features = word.split(":")
    processor, *built_features = pack.target.split(":")
    opposites = {feature.translate(str.maketrans("+-", "-+")) for feature in features}
    # An AMD chip's name is its family's, then one character each for minor version and stepping.
    families = {name[:-2] for name in pack.runs_on if name.startswith("gfx")}
    return chip in (processor, *pack.runs_on, *families) and opposites.isdisjoint(built_features)


@functools.cache
def _instances_of(pack_address: int) -> tuple[Instance, ...]:
    pack = _abi.Pack.from_address(pack_address)
    handles, count = _abi.InstanceList(), ctypes.c_size_t()
    _runtime.check(_runtime.library().ck_pack_instances(pack, handles, count))
    target = _runtime.text(pack.target)
    axes = {form: each.axes for each in _runtime.declarations().values() for form in each.forms}
    return tuple(_read_instance(handles[i].contents, target, axes) for i in range(count.value))


def _read_instance(instance: _abi.Instance, target: str, axes: Mapping[str, list[str]]) -> Instance:
    record = fields_of(_runtime.text(instance.record))
    values: dict[str, int | str] = {
        key: int(value) if value.removeprefix("-").isdecimal() else value
        for key, value in record.items()
    }
    return Instance(
        **{name: _runtime.text(getattr(instance, name)) for name in _NAMED_FIELDS},
        dtypes=tuple(_runtime.text(instance.inputs).split(",")),
        target=target,
        parameters={key: values[key] for key in values if key not in (*_NAMED_FIELDS, "inputs")},
        axes={key: values[key] for key in axes.get(record["op"], ()) if key in values},
    )

"""Finds and calls the reference.py of an installed op."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import ck_kernels as ck
from buildcfg.base.errors import BuildError, InputError, quote, suggest_or_list
from buildcfg.verify import library
from buildcfg.verify.bounds import widened
from buildcfg.verify.declared import Op, installed_ops
from ck_kernels import _runtime

_FILE = "reference.py"
_LIBRARY = Path(library.__path__[0])


def call_by_name(
    function: Callable[..., Any], arguments: Mapping[str, Any], **lazy: Callable[[], Any]
) -> Any:
    """Passes the `arguments` that `function` takes, and of `lazy` only those that it names."""
    names, takes_all = _signature(function)
    given = {name: value for name, value in arguments.items() if takes_all or name in names}
    return function(**{name: lazy[name]() for name in names & lazy.keys() - given.keys()}, **given)


@functools.cache
def _signature(function: Callable[..., Any]) -> tuple[set[str], bool]:
    parameters = inspect.signature(function).parameters
    return set(parameters), any(each.kind is each.VAR_KEYWORD for each in parameters.values())


@functools.cache
def reference_folder(op: str, target: str = "") -> Path:
    """A pack's copy comes before the library's, and that of a pack of `target` first."""
    packs = sorted((p for p in _runtime.packs() if not p.refusal), key=lambda p: p.target != target)
    for root in (*(Path(pack.folder) for pack in packs), _LIBRARY):
        if Path(root, "ops", op, _FILE).is_file():
            return Path(root, "ops", op)
    hint = "add it to the op's folder, with a function `reference`, and build its packs again"
    raise BuildError(f"{op} has no {_FILE}", hint)


@functools.cache
def reference_module(op: str, target: str = "") -> ModuleType:
    folder = reference_folder(op, target)
    package = f"{library.__name__}.ops.{op}"
    if not folder.is_relative_to(_LIBRARY / "ops"):
        # As a package, so that the file can import its neighbours.
        package = f"_ck_op_{op}_{zlib.crc32(bytes(folder)):08x}"
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
    module = importlib.import_module(f"{package}.reference")
    if not callable(getattr(module, "reference", None)):
        raise BuildError(f"the {_FILE} of {op} has no function `reference`")
    return module


@functools.cache
def kind_module(kind: str) -> ModuleType | None:
    """The problems of one of the runtime's kinds."""
    if not (_LIBRARY / "kinds" / kind / "problems.py").is_file():
        return None
    return importlib.import_module(f"{library.__name__}.kinds.{kind}.problems")


def results_of(function: Callable[..., Any], arguments: Mapping[str, Any]) -> list[Any]:
    results = call_by_name(function, arguments)
    if results is None:
        raise BuildError("`reference` returns nothing", "it must return the op's results")
    listed = results if isinstance(results, tuple) else (results,)
    return [np.asarray(each, np.float64) for each in listed]


def reference(op: str) -> Callable[..., Any]:
    """Returns an installed op in float64 NumPy, which takes the arguments of `ck.ops.NAME`."""
    by_name = {name: each for each in installed_ops().values() for name in (each.name, *each.forms)}
    if op not in by_name:
        raise InputError(f"unknown op {quote(op)}", hint=suggest_or_list(op, by_name))
    declared = by_name[op]
    module, signature = reference_module(declared.name), inspect.signature(getattr(ck.ops, op))
    inputs = [name for name, each in declared.operands.items() if not each.writes]
    taken = {*inputs, *declared.parameters, declared.operands["out"].shape_from}
    signature = inspect.Signature([p for name, p in signature.parameters.items() if name in taken])

    def evaluate(*positional: Any, **keywords: Any) -> Any:
        bound = signature.bind(*positional, **keywords)
        bound.apply_defaults()
        arguments = bound.arguments
        arguments |= {n: widened(arguments[n]) for n in inputs if arguments[n] is not None}
        for name, parameter in declared.parameters.items():
            is_chosen = parameter.type == "choice" and not parameter.hidden
            if is_chosen and arguments.get(name, "") is None:
                arguments[name] = _first_that_fits(declared, name, arguments)
        results = results_of(module.reference, arguments)
        if hasattr(module, "further_results"):
            results += module.further_results(results[0])
        return tuple(results) if len(results) > 1 else results[0]

    return evaluate


def _first_that_fits(op: Op, chooser: str, arguments: Mapping[str, Any]) -> str:
    """The choice that a call gets if it names none."""
    choices = op.parameters[chooser].choices
    for name, operand in op.operands.items():
        if operand.chooser == chooser:
            choices = [
                c for c in choices if (c in operand.only_for) == (arguments[name] is not None)
            ]
    for name, parameter in op.parameters.items():
        if parameter.chooser == chooser and arguments[name] != parameter.default:
            choices = [choice for choice in choices if choice in parameter.only_for]
    if not choices:
        raise InputError(f"no {chooser} of {op.name} goes with these arguments")
    return choices[0]

"""A typed Python function for each op, and the manual's tables of ops and epilogues."""

import importlib.util
from types import ModuleType
from typing import Any

import tomli

from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from buildcfg.outputs.emit.op_records import declaration_records
from derive import NOTICE, ROOT, filled, table

_LOADER = "library/python/ck_kernels"
# Those of _functions/matmul.py, as the manual shows them.
_BY_HAND = dict.fromkeys(("gemm", "batched_gemm"), "a, b, out=None, *, out_dtype=None")


def _alone(path: str) -> ModuleType:
    """A module of the loader without its package, which imports the file that is to be replaced."""
    spec = importlib.util.spec_from_file_location("alone", ROOT / _LOADER / path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _short_signature(function: Any) -> str:
    positional, keywords = (
        [each.name + (each.default and f"={each.default}") for each in part]
        for part in function.arguments()
    )
    return ", ".join([*positional, *["*"] * bool(keywords), *keywords]).replace("'", '"')


def _summary(op: Declaration) -> str:
    listed = (each.choices for each in op.file.parameters.values() if each.type == "choice")
    summary = op.file.summary.replace("a {dims}", "an N").replace("{dims}", "N")
    return "; ".join([summary, *(f"`{' '.join(choices)}`" for choices in listed)])


def _ops(functions: dict[str, Any]) -> str:
    rows = (
        (
            f"`{name}({_BY_HAND.get(name) or _short_signature(functions[name])})`",
            _summary(op),
            ", ".join(f"`{form}`" for form in sorted(op.forms) if form != name),
        )
        for name, op in load_catalog().declarations.items()
    )
    return table(("Function", "Computes", "Selected as, if not by its name"), rows)


def _epilogues() -> str:
    epilogues = tomli.loads((ROOT / "library/epilogues.toml").read_text(encoding="utf-8"))
    rows = (
        (f'`"{name}"`', row["result"].replace("*", r"\*"), ", ".join(row.get("not_for", ())))
        for name, row in epilogues["epilogues"].items()
    )
    return table(("`epilogue=`", "Result, for c = a @ b", "Not for"), rows)


def files() -> dict[str, str]:
    records = "\n".join(declaration_records(load_catalog().declarations.values(), ()))
    writer, declarations = _alone("_functions/writer.py"), _alone("_declarations.py").read(records)
    functions = {name: writer.Function(each) for name, each in declarations.items()}
    written = [name for name in functions if name not in _BY_HAND]
    names = "[\n" + "".join(f'    "{name}",\n' for name in written) + "]\n"
    head = f'"""{NOTICE}"""\n\n# fmt: off\n# ruff: noqa: E501\n{writer.IMPORTS}'
    sources = "\n\n".join(functions[name].source() for name in written)
    return {
        f"{_LOADER}/_functions/generated.py": f"{head}\n__all__ = {names}\n{sources}",
        **filled(f"{_LOADER}/__init__.py", functions=f"__all__ += {names}"),
        **filled("docs/python.md", ops=_ops(functions), epilogues=_epilogues()),
    }

"""The manual's tables of op.toml's keys, and of the ops' types and layouts."""

from pydantic import BaseModel

from buildcfg.inputs.catalog import load_catalog
from buildcfg.inputs.catalog.op_folders import op_file
from buildcfg.inputs.catalog.op_folders.declaration import Declaration
from derive import filled, table


def _keys(model: type[BaseModel]) -> str:
    rows = ((f"`{name}`", field.description or "") for name, field in model.model_fields.items())
    return table(("Key", "Meaning"), rows)


def _inputs(op: Declaration) -> str:
    return ", ".join(dict.fromkeys(" x ".join(dict.fromkeys(types)) for types, _ in op.signatures))


def _ops() -> str:
    rows = (
        (
            ", ".join(f"`{form}`" for form in sorted(op.forms)),
            _inputs(op) or "those of " + " and ".join(f"`{step.op}`" for step in op.steps),
            " ".join(f"`{layout}`" for layout in op.layouts),
        )
        for op in load_catalog().declarations.values()
    )
    return table(("Ops", "Inputs", "Layouts"), rows)


def files() -> dict[str, str]:
    return filled("docs/targets.md", ops=_ops()) | filled(
        "docs/extending.md",
        op=_keys(op_file.OpFolderFile),
        operand=_keys(op_file.OperandTable),
        parameter=_keys(op_file.ParameterTable),
        step=_keys(op_file.StepTable),
    )

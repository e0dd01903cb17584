"""The JSON Schema of ck.toml and its option reference, both made from the model."""

from __future__ import annotations

import json
from collections.abc import Iterable
from inspect import cleandoc
from typing import Any

from buildcfg.inputs.catalog import Catalog
from buildcfg.inputs.catalog.axes import axis_value
from buildcfg.inputs.config.environment import VARIABLES
from buildcfg.inputs.config.model import (
    LISTS,
    AxesTable,
    Budget,
    Ci,
    ConfigFile,
    Preset,
    RuleTable,
    SelectionTable,
)
from buildcfg.inputs.config.values import NATIVE
from buildcfg.inputs.reading import Model
from buildcfg.inputs.targets import ALIASES

_AXIS_WORD = {"type": ["string", "integer"]}


def _completions(catalog: Catalog) -> dict[str, list[str]]:
    return {
        "dtype": ["all", *catalog.dtypes],
        "target": [*catalog.targets, *ALIASES, NATIVE],
        "op": ["all", *catalog.ops, *catalog.groups],
        "layout": sorted(filter(None, catalog.by_layout)),
        "family": sorted(filter(None, catalog.families)),
    }


def schema(catalog: Catalog) -> str:
    """Editors offer the known names, but accept any text, for globs and other spellings."""
    document: dict[str, Any] = ConfigFile.model_json_schema()
    definitions = document["$defs"]
    completions = _completions(catalog)
    for table in (document, *definitions.values()):
        for key, field in table["properties"].items():
            field.pop("title", None)
            if field.get("default") in (None, []):
                field.pop("default", None)
            if "anyOf" in field:  # TOML has no null
                field["anyOf"] = [kind for kind in field["anyOf"] if kind != {"type": "null"}]
            if (kind := LISTS.get(key, key)) in completions:
                word = {"$ref": f"#/$defs/{kind}"}
                field["anyOf"] = [word, {"type": "array", "items": word}]
    for name, values in catalog.by_axis.items():
        word = {"$ref": f"#/$defs/axis_{name}"}
        definitions[f"axis_{name}"] = {
            "anyOf": [{"enum": list(map(axis_value, values))}, _AXIS_WORD]
        }
        for model in (AxesTable, RuleTable):
            properties = definitions[model.__name__]["properties"]
            properties[name] = {"anyOf": [word, {"type": "array", "items": word}]}
    definitions[RuleTable.__name__]["additionalProperties"] = False
    definitions[AxesTable.__name__]["additionalProperties"] = {
        "anyOf": [_AXIS_WORD, {"type": "array", "items": _AXIS_WORD}]
    }
    for kind, names in completions.items():
        definitions[kind] = {"anyOf": [*([{"enum": names}] if names else []), {"type": "string"}]}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps({**dialect, **document, "title": "ck.toml"}, indent=2) + "\n"


def _section(title: str, model: type[Model], keys: Iterable[str] | None = None) -> list[str]:
    lines = ["", f"## {title}", "", cleandoc(model.__doc__ or "")]
    if model.model_fields:
        lines += ["", "| Key | Meaning | Example |", "|---|---|---|"]
    for key in keys or model.model_fields:
        field = model.model_fields[key]
        meaning = field.description or ""
        if model is ConfigFile and key in (*LISTS, "exclude", "include", "catalog"):
            meaning += f" Flag: `--{key.replace('_', '-')}`."
            meaning += f" Variable: `{VARIABLES[key]}`." if key in VARIABLES else ""
        example = f"`{json.dumps(field.examples[0])}`" if field.examples else "see below"
        lines.append(f"| `{key}` | {meaning} | {example} |")
    return lines


def option_reference() -> str:
    """docs/options.md."""
    shared = ", ".join(f"`{key}`" for key in SelectionTable.model_fields)
    return "\n".join(
        [
            "<!-- Made by `buildcfg schema --markdown > docs/options.md`. Do not edit. -->",
            "# Options of ck.toml",
            "",
            "Every key is optional. A list may be an array or one string.",
            "[configuration.md](configuration.md) explains how they work together.",
            *_section("Top level", ConfigFile),
            *_section("`[axes]`", AxesTable),
            *_section("`[[exclude]]` and `[[include]]`", RuleTable),
            *_section("`[budget]`", Budget),
            *_section("`[presets.NAME]`", Preset, ["extends"]),
            "",
            f"A preset also takes {shared}.",
            *_section("`[ci]`", Ci),
            "",
        ]
    )

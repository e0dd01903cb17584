"""One entry of `[[files]]` in the rules file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool

from buildcfg.base import limits
from buildcfg.base.errors import quote
from buildcfg.foreign.scan.chips import capability_of, nvidia_targets
from buildcfg.foreign.scan.tokens import NameReader, Reading, op_name, tokens_of
from buildcfg.inputs.catalog.axes import RULE_SPELLINGS, TAG, axis_value
from buildcfg.inputs.catalog.declarations import AxisValues, Identifier, Texts
from buildcfg.inputs.reading import Model

FIELDS = ("op", "dtypes", "layout", "family", "axes", "tags", "targets")

_EXAMPLE = "one is like '_h(?P<head_dim>\\d+)_'; in single quotes, TOML keeps its backslashes"


def _expression(text: str) -> str:
    if len(text) > 4 * limits.NAME_LENGTH:
        raise ValueError(f"the pattern is too long: the limit is {4 * limits.NAME_LENGTH}")
    python = re.sub(r"\(\?<(?=\w)", "(?P<", text)  # as most other languages name a group
    try:
        re.compile(python)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{quote(text)} is no regular expression: {error}\n{_EXAMPLE}") from None
    return python


def clean(name: str) -> str:
    return name.strip().lower()


def _field_of(group: str) -> str:
    """The field that a named group sets. Any name that is no field's is that of an axis."""
    name = RULE_SPELLINGS.get(group, group)
    if name == TAG or name.startswith("tag_"):
        return "tags"
    if name == "dtype" or name.startswith("dtype_"):
        return "dtypes"
    return "targets" if name == "target" else name if name in ("op", "layout", "family") else "axes"


def _captured(groups: Mapping[str, str], reader: NameReader) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for group, text in groups.items():
        field, value = _field_of(group), "_".join(tokens_of(text))
        if field == "axes":
            found.setdefault(field, {})[group] = (axis_value(value),)
        elif field == "tags":
            found[field] = (*found.get(field, ()), value)
        elif field == "dtypes":
            found[field] = f"{found.get(field, '')} {reader.meaning(value)}".strip()
        elif field == "targets":
            chip = capability_of(value) or capability_of(f"sm{value}")
            found[field] = tuple(nvidia_targets([chip], ())) if chip else (value,)
        else:
            found[field] = op_name(value) if field == "op" else reader.meaning(value)
    return found


class Correction(Model):
    match: Texts | None = None
    pattern: Annotated[str, AfterValidator(_expression)] | None = None
    op: str | None = None
    dtypes: Texts | None = None
    layout: str | None = None
    family: str | None = None
    axes: dict[Identifier, AxisValues] = Field(default_factory=dict)
    tags: AxisValues = ()
    targets: Texts | None = None
    reviewed: StrictBool = False

    @property
    def expression(self) -> re.Pattern[str]:
        return re.compile(self.pattern or "", re.IGNORECASE)

    def setters(self) -> Iterator[tuple[str, str]]:
        """Each field that it may set, with the key that does so."""
        yield from ((field, field) for field in FIELDS if field in self.model_fields_set)
        yield from ((_field_of(group.lower()), "pattern") for group in self.expression.groupindex)

    def applied_to(self, old: Reading, reader: NameReader) -> Reading:
        found = self.expression.search(old.source)
        groups = found.groupdict("").items() if found else ()
        values = _captured({name.lower(): text for name, text in groups if tokens_of(text)}, reader)
        for field in ("op", "dtypes", "layout", "family"):
            if (given := getattr(self, field)) is not None:
                values[field] = clean(given if isinstance(given, str) else " ".join(given))
        if self.targets is not None:
            values["targets"] = tuple(filter(None, map(clean, self.targets)))
        axes = {**old.axes, **values.pop("axes", {}), **self.axes}
        tags = (*old.tags, *values.pop("tags", ()), *map(str, self.tags))
        settled = old.doubts if self.reviewed else values
        return replace(
            old,
            **values,
            axes={name: held for name, held in axes.items() if held},
            tags=tuple(dict.fromkeys(tags)),
            doubts={key: text for key, text in old.doubts.items() if key not in settled},
        )

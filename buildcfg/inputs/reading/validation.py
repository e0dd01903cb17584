"""Checks a document against a pydantic model, and reports each fault at its place."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Protocol, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from buildcfg.base.errors import InputError, Place, Problems, printable, quote, suggest_or_list
from buildcfg.base.version import VERSION
from buildcfg.inputs.reading.document import Document
from buildcfg.inputs.reading.spans import KeyPath
from buildcfg.inputs.reading.text import INVISIBLE


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def unknown_key(cls, key: str, path: KeyPath) -> tuple[str, str]:
        """The message and hint for a key that the table at `path` does not have."""
        return f"unknown key {quote(key)}", suggest_or_list(key, cls.model_fields)


ModelType = TypeVar("ModelType", bound=Model)

_EXPECTED = {
    "string_type": "text, in quotes",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "tuple_type": "a list",
    "dict_type": "a table",
}


def clean_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.translate(INVISIBLE).strip().lower())


@cache
def _inner_tables(model: type[Model]) -> dict[str, tuple[object, type[Model]]]:
    """The fields that hold models: each one's container (tuple, dict or None) and model."""
    found: dict[str, tuple[object, type[Model]]] = {}
    for name, field in model.model_fields.items():
        origin = get_origin(field.annotation)
        for kind in (field.annotation, *get_args(field.annotation)):
            if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Model):
                found[name] = (origin if origin in (tuple, dict) else None, kind)
    return found


class Locator(Protocol):
    def __call__(self, path: KeyPath, /, key: bool = False) -> Place: ...


@dataclass(frozen=True)
class Validated(Generic[ModelType]):
    """A model, and the way back from its clean keys to the text."""

    value: ModelType
    place: Locator
    faulty: frozenset[KeyPath]  # the tables that lost a key to an error


class _Cleaner:
    """Forgives the spelling of keys, and [table] for [[table]]. Drops and reports unknown keys."""

    def __init__(self, document: Document, problems: Problems) -> None:
        self.document = document
        self.problems = problems
        self.typed: dict[KeyPath, KeyPath] = {}  # only where the two differ
        self.faulty: set[KeyPath] = set()

    def place(self, path: KeyPath, key: bool = False) -> Place:
        for length in range(len(path), 0, -1):
            if path[:length] in self.typed:
                return self.document.place(self.typed[path[:length]] + path[length:], key)
        return self.document.place(path, key)

    def table(self, model: type[Model], data: Any, path: KeyPath, typed: KeyPath) -> Any:
        if path != typed:
            self.typed[path] = typed
        if not isinstance(data, dict):
            return data
        fields, inner = model.model_fields, _inner_tables(model)
        clean: dict[str, Any] = {}
        spelling: dict[str, str] = {}
        for key, value in data.items():
            name = key if key in fields else clean_key(key)
            if name not in fields and model.model_config.get("extra") == "forbid":
                message, hint = model.unknown_key(name, path)
            elif spelling.setdefault(name, key) != key:
                message = f"{quote(key)} and {quote(spelling[name])} are one key, spelt two ways"
                hint = f"keep one {name}"
            else:
                if name != key:
                    self.typed[(*path, name)] = (*typed, key)
                if name in inner:
                    value = self.nested(*inner[name], value, (*path, name), (*typed, key))
                clean[name] = value
                continue
            self.problems.add(message, self.document.place((*typed, key), key=True), hint)
            self.faulty.add(path)
        return clean

    def nested(
        self, container: object, model: type[Model], data: Any, path: KeyPath, typed: KeyPath
    ) -> Any:
        if container is None:
            return self.table(model, data, path, typed)
        if container is tuple and not isinstance(data, list):
            return [self.table(model, data, (*path, 0), typed)]
        if container is tuple:
            return [self.table(model, v, (*path, i), (*typed, i)) for i, v in enumerate(data)]
        if container is dict and isinstance(data, dict):
            return {k: self.table(model, v, (*path, k), (*typed, k)) for k, v in data.items()}
        return data


def _describe(error: Mapping[str, Any]) -> tuple[str, str]:
    key = next(
        (part for part in error["loc"][::-1] if isinstance(part, str) and part != "[key]"), ""
    )
    if error["type"] == "missing":
        return f"the key {quote(key)} is missing", ""
    if error["type"] == "value_error":
        message, _, hint = str(error["ctx"]["error"]).partition("\n")
        return message, hint
    if error["type"] == "model_type":
        name = printable(".".join(part for part in error["loc"] if isinstance(part, str)))
        header = f"[[{name}]]" if isinstance(error["loc"][-1], int) else f"[{name}]"
        message = f"{quote(key)} takes a table, not {kind_of(error['input'])}"
        return message, f'write the header {header}, and below it lines of key = "value"'
    if error["type"] in _EXPECTED:
        return f"{quote(key)} takes {_EXPECTED[error['type']]}, not {kind_of(error['input'])}", ""
    return f"bad value for {quote(key)}: {error['msg'].removeprefix('Input ')}", ""


def kind_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return quote(value)


def _discard(data: Any, path: KeyPath) -> KeyPath:
    """Removes the value at `path`, so that the rest can be checked. Gives its table."""
    parent, key, table = data, path[0], path[:0]
    for depth, part in enumerate(path):
        if isinstance(data, dict) and part in data:
            parent, key, table = data, part, path[:depth]
        elif not (isinstance(data, list) and isinstance(part, int) and part < len(data)):
            break
        data = data[part]
    parent.pop(key, None)
    return table


def validate(
    model: type[ModelType], document: Document, problems: Problems
) -> Validated[ModelType]:
    """The document as `model`, less its faults, which go to `problems`."""
    cleaner = _Cleaner(document, problems)
    data = cleaner.table(model, document.data, (), ())
    try:
        value = model.model_validate(data)
    except ValidationError as failure:
        for error in failure.errors():
            message, hint = _describe(error)
            problems.add(message, cleaner.place(error["loc"]), hint)
            cleaner.faulty.add(_discard(data, error["loc"]))
        try:
            value = model.model_validate(data)
        except ValidationError:  # what was discarded cannot be done without
            problems.raise_any()
            raise
    return Validated(value, cleaner.place, frozenset(cleaner.faulty))


def check_format(document: Document, newest: int) -> None:
    """Refuses a newer format before its unknown keys are reported one by one."""
    for key, value in document.data.items():
        if clean_key(key) == "format" and isinstance(value, int) and value > newest:
            raise InputError(
                f"the file has format {value}, and buildcfg {VERSION} reads only format {newest}",
                document.place((key,)),
                "upgrade ck-kernels",
            )

"""Reads the records that an op.toml becomes. It imports nothing of the package."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

Fields = defaultdict[str, str]  # a key that the record lacks is empty


class Declaration(NamedTuple):
    op: Fields
    operands: dict[str, Fields]  # `out`, the inputs, and then the other results
    parameters: dict[str, Fields]
    steps: list[Fields]

    @property
    def forms(self) -> list[str]:
        """The names that it is selected by."""
        return sorted(listed(self.op["forms"])) or [self.op["name"]]

    @property
    def axes(self) -> list[str]:
        """The parameters that its instances differ by, but the one that its forms spell."""
        selecting = (name for name, each in self.parameters.items() if each["selects"])
        return [name for name in selecting if f"{{{name}}}" not in self.op["pattern"]]


def listed(text: str) -> list[str]:
    return text.split(",") if text else []


def fields_of(record: str) -> Fields:
    return defaultdict(str, (word.partition("=")[::2] for word in record.split()[1:]))


def read(records: str) -> dict[str, Declaration]:
    found: list[Declaration] = []
    for record in records.splitlines():
        kind, fields = record.partition(" ")[0], fields_of(record)
        if kind == "op":
            found.append(Declaration(fields, {}, {}, []))
        elif kind == "operand":
            found[-1].operands[fields["name"]] = fields
        elif kind == "parameter":
            found[-1].parameters[fields["name"]] = fields
        elif kind == "step":
            found[-1].steps.append(fields)
    return {each.op["name"]: each for each in found}

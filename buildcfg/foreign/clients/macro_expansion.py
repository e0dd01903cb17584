"""Expands the macros by which a source defines its functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from buildcfg.foreign.clients.code_file import Macro
from buildcfg.foreign.clients.lexing import Tokens, inside, split, token_at

_MOST_TOKENS = 1_000_000
_DEEPEST = 64


class TooLongError(Exception):
    """The macros multiply without end."""


class MacroExpander:
    def __init__(self, macros: Callable[[str], Sequence[Macro]]) -> None:
        self._macros = macros
        self._room = _MOST_TOKENS

    def expand(self, tokens: Tokens, active: tuple[str, ...] = ()) -> list[str]:
        """A macro with several definitions gives them all, as statements of their own."""
        self._room -= len(tokens) + 1
        if self._room < 0 or len(active) > _DEEPEST:
            raise TooLongError
        result: list[str] = []
        at = 0
        while at < len(tokens):
            name = tokens[at]
            macros = self._macros(name) if name.isidentifier() and name not in active else ()
            listed = inside(tokens, at + 1, "(") if macros else None
            usable = [
                m for m in dict.fromkeys(macros) if m.parameters is None or listed is not None
            ]
            if not usable:
                result.append(name)
            for index, macro in enumerate(usable):
                body = self._substituted(macro, listed or (), active)
                result += [";"] * bool(index) + self.expand(body, (*active, name))
            called = listed is not None and any(m.parameters is not None for m in usable)
            at += len(listed or ()) + 3 if called else 1
        return result

    def _substituted(self, macro: Macro, listed: Tokens, active: tuple[str, ...]) -> list[str]:
        names, given = macro.parameters or (), split(listed, ",", angles=False)
        values: dict[str, Tokens] = dict.fromkeys(names, ()) | dict(zip(names, given, strict=False))
        if "..." in values:
            rest = given[names.index("...") :]
            values["__VA_ARGS__"] = [token for one in rest for token in (",", *one)][1:]
            del values["..."]
        result: list[str] = []
        for at, token in enumerate(macro.body):
            before, after = token_at(macro.body, at - 1), token_at(macro.body, at + 1)
            if token in ("#", "##"):
                continue
            value = ['"0"'] if before == "#" else list(values.get(token, [token]))
            if token in values and "##" not in (before, after):
                value = self.expand(value, (*active, ""))
            if before == "##" and result and value and result[-1] != ",":
                result[-1] += value.pop(0)
            result += value
        return result

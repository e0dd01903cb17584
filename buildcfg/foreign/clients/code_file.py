"""What one file declares. It is read only as far as it is asked about."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from buildcfg.foreign.clients.lexing import (
    BRANCH,
    Tokens,
    closing,
    declared_at,
    inside,
    lex,
    outermost,
    split,
    token_at,
)
from buildcfg.foreign.scan.includes import INCLUDE, source_text
from buildcfg.foreign.symbols.definitions import Declaration, declarations
from buildcfg.foreign.symbols.statements import PARENTHESES, Literals

WORD = re.compile(r"\w+")
_CALL = re.compile(r"\s*(?:\w+\s*\(|[A-Z][A-Z0-9_]+\s*;)")
_DEFINE = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?(.*)")
_NAMESPACE = re.compile(r"\bnamespace\s+([\w:]+)")
_CONDITION = re.compile(r"(?m)^[ \t]*#[ \t]*(?:(el)(?:se|if)|if|endif)(?=.*)")
# A macro on lines of its own, with no semicolon, before what surely starts a statement.
_LONE_MACRO = re.compile(
    rf"(?m)^[ \t]*[A-Z][A-Z0-9_]+(?:\s*{PARENTHESES})?(?=\s*\n\s*(?:[A-Z][A-Z0-9_]+\s*\("
    r"|(?:namespace|using|typedef|template|struct|class|enum|extern)\b))"
)
_IF, _ELSE = "\x01", "\x02"
_CUT = re.compile(rf"([(,&|<])\s*{_IF}|([(,&|<){{])\s*{_ELSE}|[{_IF}{_ELSE}](?=\s*[&|,)>])")


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: tuple[str, ...]


class Parameter(NamedTuple):
    """Of a template."""

    name: str
    default: Tokens
    pack: bool


def _parameter(tokens: Tokens) -> Parameter:
    declarator, *default = split(tokens, "=") or [tokens]
    name = declarator[-1] if len(declarator) > 1 and declarator[-2] != "::" else ""
    return Parameter(name, default[0] if default else (), "..." in declarator)


class Entity:
    """One statement of a namespace."""

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.name, self.kind = declaration.name, declaration.kind

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(WORD.findall(self.declaration.text))

    @cached_property
    def tokens(self) -> Tokens:
        return lex(self.declaration.text)

    @cached_property
    def position(self) -> int:
        """Of its own name."""
        return declared_at(self.tokens, self.name)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """A member that is defined outside its class has none that a use of its name would bind."""
        first = declared_at(self.tokens, "template")
        listed = inside(self.tokens, first + 1, "<") if first >= 0 else None
        after_class = token_at(self.tokens, self.position - 2) == ">" and self.declaration.owner
        return [] if after_class else list(map(_parameter, split(listed or (), ",")))

    @cached_property
    def pattern(self) -> Tokens | None:
        """The template arguments after its name, if it is a specialisation or an instantiation."""
        return inside(self.tokens, self.position + 1, "<") if self.position >= 0 else None

    @property
    def value(self) -> Tokens:
        """What an alias or a constant stands for."""
        tokens, at = self.tokens, self.position
        if "typedef" in self.declaration.words:
            return tokens[1:at] if tokens[0] == "typedef" and tokens[at + 1 :] == [";"] else ()
        return tokens[at + 2 : -1] if token_at(tokens, at + 1) == "=" else ()

    @cached_property
    def is_macro_call(self) -> bool:
        """Or a constructor, but those have a class before them."""
        return self.kind != "other" and _CALL.match(self.declaration.text) is not None

    @property
    def only_declares(self) -> bool:
        own = self.declaration
        if own.is_instantiation or self.kind == "variable":
            return "extern" in own.words and not own.initialized
        return self.kind == "function" and not own.body and not self.is_macro_call

    @cached_property
    def local_names(self) -> Mapping[str, list[Tokens]]:
        """The names that it gives a meaning within itself. An empty meaning is unknown."""
        found: dict[str, list[Tokens]] = defaultdict(list)
        for name, value in self._local_names():
            found[name].append(value)
        return dict(found)

    def _local_names(self) -> Iterator[tuple[str, Tokens]]:
        tokens = self.tokens
        for at, token in enumerate(tokens):
            if token == "<" and token_at(tokens, at - 1) in ("template", "]"):
                listed = split(inside(tokens, at, "<") or (), ",")
                yield from ((_parameter(one).name, ()) for one in listed)
            elif at <= self.position:
                continue
            elif token == "=" and token_at(tokens, at - 1).isidentifier():
                end = next((n for n in outermost(tokens, at) if tokens[n] in (";", ")")), at)
                plain = token_at(tokens, at - 2) == "using" and token_at(tokens, at - 3) != ">"
                constant = "constexpr" in tokens[max(0, at - 5) : at]
                yield tokens[at - 1], tokens[at + 1 : end] if plain or constant else ()
            elif token == "typedef":
                end = next((n for n in outermost(tokens, at) if tokens[n] == ";"), at + 1)
                yield tokens[end - 1], tokens[at + 1 : end - 1]
            elif token == "enum":
                start = next((n for n in outermost(tokens, at) if tokens[n] in "{;"), at)
                yield from ((word, ()) for word in tokens[start : closing(tokens, start)])


class CodeFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = source_text(path).replace("\\\n", "")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(WORD.findall(self.text))

    @cached_property
    def includes(self) -> list[str]:
        return INCLUDE.findall(self.text)

    @cached_property
    def namespaces(self) -> frozenset[str]:
        return frozenset(WORD.findall(" ".join(_NAMESPACE.findall(self.text))))

    @cached_property
    def macros(self) -> Mapping[str, list[Macro]]:
        found: dict[str, list[Macro]] = {}
        for match in _DEFINE.finditer(self.text):
            name, listed, body = match.groups()
            names = None if listed is None else tuple(re.findall(r"\w+|\.\.\.", listed))
            # Here a # is an operator, and starts no directive.
            body = Literals().hide(body.replace("#", _IF)).replace(_IF, "#")
            found.setdefault(name, []).append(Macro(name, names, tuple(lex(body))))
        return found

    @cached_property
    def code(self) -> str:
        """Without comments, literals and directives. Every branch of an #if is there."""
        marked = _CONDITION.sub(lambda match: f"{_ELSE if match[1] else _IF}#", self.text)
        hidden = _CUT.sub(rf"\1\2 {BRANCH} ", Literals().hide(marked))
        return hidden.replace(_IF, " ").replace(_ELSE, " ")

    @cached_property
    def entities(self) -> list[Entity]:
        return entities_of(self.code)

    @cached_property
    def by_name(self) -> Mapping[str, list[Entity]]:
        found: dict[str, list[Entity]] = {}
        for entity in self.entities:
            for name in entity.declaration.names:
                found.setdefault(name, []).append(entity)
        return found


def entities_of(code: str) -> list[Entity]:
    found = declarations(_LONE_MACRO.sub(r"\g<0>;", code) + ";")
    return [Entity(one) for one in found if one.kind != "frame" and WORD.search(one.text)]
